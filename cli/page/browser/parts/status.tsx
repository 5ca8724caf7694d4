import { stateOfTask } from '../../../../shared/api/inbox-sections.ts';
import type { WaitView } from '../../../../shared/api/wait-view.ts';
import { hasFailed, hasSucceeded, type TaskStatus } from '../../../../shared/task/record/status.ts';
import { At } from './time.tsx';

type ShownTask = WaitView & { status: TaskStatus };

export const isDone = ({ status, wait }: ShownTask) => hasSucceeded(status) && !wait?.needs_person;

/** The class that gives a task its colour. */
export function toneOf({ status, wait }: ShownTask): string {
  if (hasFailed(status)) return 'bad';
  if (wait?.needs_person) return 'needs_you';
  if (hasSucceeded(status)) return 'merged';
  return wait?.is_queued || status === 'cancelled' ? 'queued' : 'working';
}

export const Status = ({ task }: { task: ShownTask }) => (
  <span className={`pill ${toneOf(task)}`}>{stateOfTask(task)}</span>
);

export const StartsAt = ({ task: { starts_at } }: { task: ShownTask }) =>
  starts_at && (
    <span>
      Starts about <At time={starts_at} />
    </span>
  );
