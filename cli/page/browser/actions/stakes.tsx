import type { TaskDetail } from '../../../../shared/api/views.ts';
import { openBlockers, openFindings } from '../../../../shared/review/findings/open.ts';
import { Prose, Sentences } from '../parts/text.tsx';
import { FindingCard } from '../task/finding.tsx';
import type { Decision } from './table.ts';

/** What a person should have read before deciding: the plan, the question, the finding, or what a pass overrides. */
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
