import { z } from 'zod';
import { Halt } from '../../../worker/halts.ts';
import { hasEnded, hasSucceeded, TASK_STATUSES } from '../status.ts';

/** Where a task stands, and why it waits there. `waitOf` turns this into words and next actions. */
export const StatusPart = z.object({
  status: z.enum(TASK_STATUSES),
  createdAt: z.string(),
  /** When the status last changed. */
  updatedAt: z.string(),
  reason: z.string().optional(),
  /** The `Remedy` for this wait, where it is not the usual one for the status. */
  move: z.enum(['merge', 'review', 'send', 'advance']).optional(),
  /** A failure of the agent, GitHub or the model that holds the task up. */
  trouble: z.object({ reason: z.string(), needsPerson: z.boolean() }).optional(),
  /** A copy of the halt that covers it, for whatever shows the task. */
  halt: Halt.optional(),
  /** Who asked to cancel. It is set from the request until the Cancel step has finished. */
  cancelledBy: z.string().optional(),
});
export type StatusPart = z.infer<typeof StatusPart>;

/** A halt makes no difference to a task that is over. */
export const canBeHalted = ({ status }: StatusPart) => !hasEnded(status) && !hasSucceeded(status);

export const shownHalt = (task: StatusPart) => (canBeHalted(task) ? task.halt : undefined);
