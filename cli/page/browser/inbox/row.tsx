import { causeOf, lesserOf, stateOf } from '../../../../shared/api/inbox-sections.ts';
import type { FailedReview, InboxItem } from '../../../../shared/api/inbox-view.ts';
import type { ActionName } from '../../../../shared/base/actions.ts';
import { ActionButtons, actionsOf } from '../actions/buttons.tsx';
import { taskAddress } from '../data/address.ts';
import { StartsAt, Status, toneOf } from '../parts/status.tsx';
import { TaskLinks } from '../parts/task-links.tsx';
import { Prose, Sentences } from '../parts/text.tsx';
import { Ago } from '../parts/time.tsx';

/** What a row offers beside its next actions. The task's own screen has both. */
const ALSO: Record<string, ActionName[]> = { working: ['send'], bad: ['cancel'] };

function LesserFindings({ item }: { item: InboxItem }) {
  const lesser = lesserOf(item);
  if (!lesser) return null;
  return (
    <div className="lesser muted">
      <p>{lesser.heading}</p>
      <Sentences items={lesser.named} />
      {lesser.more > 0 && <a href={taskAddress(item)}>And {lesser.more} more</a>}
    </div>
  );
}

export function InboxRow({ item }: { item: InboxItem }) {
  const cause = causeOf(item);
  return (
    <li className="row">
      <div>
        <Status task={item} />
      </div>
      <div className="row-text">
        <h3>
          <a href={taskAddress(item)}>{item.title}</a>
        </h3>
        {cause && (
          <p className="clamped">
            <Prose text={cause} />
          </p>
        )}
        <LesserFindings item={item} />
        <p className="facts">
          <span>{item.repo}</span>
          <Ago time={item.since} />
          <StartsAt task={item} />
          <TaskLinks item={item} />
        </p>
      </div>
      <ActionButtons item={item} actions={actionsOf(item, ALSO[toneOf(item)] ?? [])} />
    </li>
  );
}

/** A review with no task has no screen, so its row gives the command that shows it. */
export const ReviewRow = ({ review }: { review: FailedReview }) => (
  <li className="row">
    <div>
      <span className={`pill ${review.verdict === 'FAIL' ? 'bad' : 'needs_you'}`}>{stateOf(review)}</span>
    </div>
    <div className="row-text">
      <h3 tabIndex={-1}>{review.title}</h3>
      <Prose text={review.reason} />
      <p className="facts">
        <span>{review.repo}</span>
        <Ago time={review.since} />
        {review.pull_request && <span>Pull request #{review.pull_request.number}</span>}
        <code>{review.next_command}</code>
      </p>
    </div>
  </li>
);
