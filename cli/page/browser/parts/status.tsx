import { STATUS_WORDS } from '../../../../shared/api/inbox-sections.ts';
import { hasFailed, hasSucceeded, type TaskStatus } from '../../../../shared/task/record/status.ts';

type ShownTask = { status: TaskStatus; next_command: string | null };

/** The class that gives a task its colour. */
export function toneOf({ status, next_command }: ShownTask): string {
  if (hasFailed(status)) return 'bad';
  if (next_command) return 'needs_you';
  if (hasSucceeded(status)) return 'merged';
  return status === 'planned' || status === 'cancelled' ? 'queued' : 'working';
}

export const Status = ({ task }: { task: ShownTask }) => (
  <span className={`pill ${toneOf(task)}`}>{STATUS_WORDS[task.status]}</span>
);
