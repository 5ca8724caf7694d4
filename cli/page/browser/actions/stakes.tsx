import type { TaskDetail } from '../../../../shared/api/views.ts';
import { openBlockers, openFindings } from '../../../../shared/review/findings/open.ts';
import { listHolds } from '../../../describe/holds.ts';
import { Diff } from '../parts/diff.tsx';
import { Problem } from '../parts/states.tsx';
import { OutLink, Prose, Sentences } from '../parts/text.tsx';
import { FindingCard } from '../task/finding.tsx';
import type { Decision } from './table.ts';

/** A release is for the tree or the wait that its button stood beside, and the task may have another by now. */
export function showsStakes({ item, action }: Decision, { held_change, wait_id }: TaskDetail): boolean {
  if (action.action !== 'release') return true;
  return action.tree ? Boolean(held_change?.tree.startsWith(action.tree)) : wait_id === item.wait_id;
}

function Released({ task }: { task: TaskDetail }) {
  const { held_change, reason } = task;
  const holds = listHolds(task);
  if (held_change)
    return (
      <>
        <Sentences items={held_change.files} />
        <Diff text={held_change.diff} />
      </>
    );
  if (holds.length === 0) return <Sentences items={[reason ?? '']} />;
  return (
    <ul className="sentences">
      {holds.map(({ text, url }) => (
        <li key={text}>
          <OutLink url={url}>{text}</OutLink>
        </li>
      ))}
    </ul>
  );
}

/** What a person should have read before deciding: the plan, the question, the finding, what is held, or what a pass overrides. */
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
    const title = action.tree ? 'This change no longer waits' : 'That wait is over';
    if (!showsStakes({ item, action }, task))
      return <Problem title={title} text="Close this, and look at the task again." />;
    return (
      <section className="stack" aria-labelledby="released">
        <h3 id="released">What this releases</h3>
        <Released task={task} />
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
