import { UserError } from '../base/errors.ts';
import { endReview } from '../review/end.ts';
import { stopAttempt } from '../review/lanes/abandon.ts';
import { readLanes } from '../review/lanes/lane.ts';
import { type Review, type ReviewRef, reviews } from '../review/records.ts';
import type { Services } from '../services/services.ts';
import { hasSession } from '../settings/lane-kinds.ts';
import type { Doc } from '../store/doc.ts';
import { requireSameWait, type Seen } from '../task/pull/seen.ts';
import { taskRefusal } from '../task/record/actions.ts';
import { dependantsOf } from '../task/record/graph.ts';
import { saveTask } from '../task/record/save.ts';
import type { Task } from '../task/record/task.ts';
import { readWholeRun } from '../task/run/pending-edit.ts';
import { actOnTask } from './act-on-task.ts';

/** `cancel`: marks the task, so that no new call to the agent can start, and cancels the planned tasks that depend on it. The Cancel step does the rest. */
export function cancelTask(services: Services, doc: Doc<Task>, by: string, seen: Seen = {}): Promise<void> {
  return actOnTask(services, doc, async () => {
    const task = doc.value;
    if (task.status === 'merged') throw taskRefusal(task, 'is merged already.', ['revert']);
    if (task.status === 'cancelled' || task.cancelledBy) return;
    requireSameWait(task, seen);
    const { docs, all } = await readWholeRun(services, task);
    const dependants = dependantsOf(task, all);
    const ending = `${task.id} was cancelled.`;
    for (const planned of docs.filter(({ value }) => value.status === 'planned' && dependants.includes(value))) {
      await saveTask(services, planned, { status: 'cancelled', ending }, { text: 'Cancelled.', by });
    }
    await saveTask(services, doc, { cancelledBy: by }, { text: 'Asked to cancel.', by });
  });
}

/** Cancels a review that is named by its id, which may be a task's. */
export async function cancelStandaloneReview(services: Services, { id, task, target }: Review, by: string) {
  if (task)
    throw new UserError(
      'conflict',
      `That review belongs to ${task}, which would only start it again. Cancel the task, or pass it by hand.`,
    );
  await cancelReview(services, { repo: target.repo, id }, by);
}

/** Archives the sessions before it returns, because a CI job that is being cancelled takes the embedded host with it. */
export async function cancelReview(services: Services, ref: ReviewRef, by: string): Promise<void> {
  await endReview(services, ref, 'cancelled', `Cancelled by ${by}.`);
  const review = (await reviews.read(services, ref))?.value;
  if (review?.status !== 'cancelled') return;
  const ours = (await readLanes(services, review)).filter(
    ({ value }) => value.review === review.id && !value.end && hasSession(value.name),
  );
  // The worker does the same, and finishes whatever fails or loses a race here.
  await Promise.allSettled(ours.map((lane) => stopAttempt(services, review, lane)));
}
