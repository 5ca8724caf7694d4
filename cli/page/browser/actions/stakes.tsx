import type { TaskDetail } from '../../../../shared/api/views.ts';
import { openBlockers, openFindings } from '../../../../shared/review/findings/open.ts';
import { Diff } from '../parts/diff.tsx';
import { Problem } from '../parts/states.tsx';
import { Prose, Sentences } from '../parts/text.tsx';
import { FindingCard } from '../task/finding.tsx';
import type { Decision } from './table.ts';

/** A release is for the tree that its button named, and the task may hold another by now. */
export const showsStakes = ({ action }: Decision, { held_change }: TaskDetail): boolean =>
  action.action !== 'release' || Boolean(action.tree && held_change?.tree.startsWith(action.tree));

/** What a person should have read before deciding: the plan, the question, the finding, the held change, or what a pass overrides. */
export function Stakes({ decision: { item, action }, task }: { decision: Decision; task: TaskDetail }) {
  const result = task.latest_review?.result;

  if (action.about) {
    const asked = [task.plan, task.question, item.asked].find((one) => one?.id === action.about);
    return (
      <blockquote>
        <Prose text={asked?.text ?? ''} />
      </blockquote>
    );
  }
  if (action.finding) {
    const finding = result && openFindings(result).find(({ id }) => id === action.finding);
    return finding && <FindingCard finding={finding} />;
  }
  if (action.action === 'release') {
    if (!task.held_change || !showsStakes({ item, action }, task))
      return <Problem title="This change no longer waits" text="Close this, and look at the task again." />;
    return (
      <section className="stack" aria-labelledby="released">
        <h3 id="released">What this releases</h3>
        <Sentences items={task.held_change.files} />
        <Diff text={task.held_change.diff} />
      </section>
    );
  }
  if (action.action !== 'review-pass') return item.reason && <Sentences items={[item.reason]} />;

  const isReviewed = result && task.latest_review?.head_sha === action.commit;
  const blockers = result ? openBlockers(result) : [];
  return (
    <section className="stack" aria-labelledby="overridden">
      <h3 id="overridden">What this overrides</h3>
      <Sentences
        items={
          isReviewed ? result.reasons : ['No finished review covers this commit.', item.reason ?? ''].filter(Boolean)
        }
      />
      {blockers.map((finding) => (
        <FindingCard key={finding.id} finding={finding} />
      ))}
    </section>
  );
}
