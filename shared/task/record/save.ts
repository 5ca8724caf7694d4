import { isDeepStrictEqual } from 'node:util';
import { iso } from '../../base/time.ts';
import { endReview } from '../../review/end.ts';
import type { Services } from '../../services/services.ts';
import { allReviewersOf, authorsOf } from '../../settings/policy.ts';
import type { Doc } from '../../store/doc.ts';
import { describeWait, fitWait, type Wait } from '../../waits/wait.ts';
import { updateBooking } from '../../worker/ledger/bookings.ts';
import { describePause, findPause } from '../../worker/pauses.ts';
import { type Holder, releaseSlots } from '../../worker/slots.ts';
import { authorTraits } from './author.ts';
import { readLesserFindings } from './lesser-findings.ts';
import { readNeed } from './need.ts';
import { SessionPart } from './parts/coding.ts';
import { LandingPart, MergingPart } from './parts/merging.ts';
import { PullPart } from './parts/pull.ts';
import { ReviewingPart, reviewIdsOf } from './parts/reviewing.ts';
import { canBePaused } from './parts/status.ts';
import { hasEnded, isWorking, mayBecome } from './status.ts';
import { listEnding } from './stored.ts';
import { tallyChange } from './tally.ts';
import { fullId, resetParts, subjectOf, type Task } from './task.ts';
import { addToTimeline, SERVICE } from './timeline.ts';
import { waitsForPerson } from './waiting.ts';

/** The task as the holder of a session slot. */
export const holderOf = (task: Task): Holder => ({
  subject: subjectOf(task),
  tenure: task.round,
  pool: authorTraits(task).pool,
  agents: authorsOf(task.policy),
  reviewers: allReviewersOf(task.policy),
  priority: task.priority,
  since: Date.parse(task.createdAt),
});

/** Storing drops what is undefined, and reading puts the keys in another order. */
const asStored = (value: unknown): unknown => JSON.parse(JSON.stringify([value]));
const changesNothing = (task: Task, changes: Partial<Task>) =>
  Object.entries(changes).every(([key, value]) => {
    const stored: unknown = Reflect.get(task, key);
    return value === stored || isDeepStrictEqual(asStored(value), asStored(stored));
  });

const storedReason = ({ trouble, wait, ending }: Task) =>
  trouble ? describeWait(trouble) : wait ? describeWait(wait) : ending;

/** These fields describe one status, so a new status clears them. */
const CLEARED_WITH_THE_STATUS = { wait: undefined, trouble: undefined, quotaRefusedAt: undefined };
const ENDS_A_FIX_ROUND = ['pr_created', 'review_passed', 'waiting_human_review'];

/** The task after the changes, with what follows from a change of status. */
function applyChanges(task: Task, changes: Partial<Task>): Task {
  const status = changes.status ?? task.status;
  if (!mayBecome(task.status, status)) throw new Error(`${fullId(task)} cannot go from ${task.status} to ${status}`);
  if (status === task.status) return { ...task, ...changes };
  const fixing = hasEnded(status) || ENDS_A_FIX_ROUND.includes(status) ? undefined : task.fixing;
  const mayHaveSession = status === 'dispatched' ? undefined : task.mayHaveSession;
  const followsBase = (status === 'merged' && !task.watchOnly) || undefined;
  const next = {
    ...task,
    ...CLEARED_WITH_THE_STATUS,
    fixing,
    mayHaveSession,
    followsBase,
    ...changes,
    updatedAt: iso(),
  };
  if (!isWorking(task.status) || isWorking(status)) return next;

  // What was still in the outbox is dropped, but may have reached the agent all the same.
  const mayWake = status !== 'cancelled' && next.outbox.some(({ cause }) => task.intents[cause]);
  return {
    ...next,
    round: task.round + 1,
    outbox: [],
    session: next.session && mayWake ? { ...next.session, overlapped: true } : next.session,
  };
}

const rememberReview = (before: Task, task: Task): Task =>
  before.review && before.review.id !== task.review?.id ? { ...task, pastReviews: reviewIdsOf(before) } : task;

/**
 * What follows a change to a task, in this order. If a crash prevents it, the sweep sees to the booking and the slot, and the
 * review runs to its end. The booking goes before the slot, so that whoever takes the slot finds the task's next review in the ledger.
 */
const EFFECTS: Record<string, (services: Services, before: Task, task: Task) => Promise<unknown> | false | undefined> =
  {
    updateBooking: (services, before, task) =>
      (task.status !== before.status || waitsForPerson(task) !== waitsForPerson(before)) &&
      updateBooking(services, subjectOf(task), readNeed),
    releaseSlot: (services, before, task) => task.round !== before.round && releaseSlots(services, [holderOf(before)]),
    cancelReview: (services, { repo, status: was, review }, { status }) =>
      was === 'reviewing' &&
      status !== was &&
      review &&
      endReview(services, { repo, id: review.id }, 'cancelled', `Its task is now ${status}.`),
  };

/** For the task's timeline. `by` is a person, unless it `isAutomatic`: an advisor, a policy or `advance` decided. */
export type Note = { text: string; by?: string; isAutomatic?: boolean };

const actorOf = (note?: Note) =>
  !note?.by ? undefined : note.by === SERVICE || note.isAutomatic ? 'service' : 'person';

/** The one way that a task's status changes. It throws `Conflict` if the task is no longer the one that the change was decided from. */
export async function saveTask(
  services: Services,
  doc: Doc<Task>,
  changes: Partial<Task>,
  note?: Note,
): Promise<undefined> {
  const before = doc.value;
  const fitted = changes.wait ? { ...changes, wait: fitWait(changes.wait) } : changes;
  if (!note && changesNothing(before, fitted)) return;
  const changed = rememberReview(before, applyChanges(before, fitted));
  const task = { ...changed, ...tallyChange(before, changed, actorOf(note), Date.now()) };
  if (task.status === 'merged' && before.status !== 'merged')
    task.lesserFindings = await readLesserFindings(services, task);
  // A task that is cancelled before its start has no place in the inbox or in the stats.
  if (task.status !== before.status && before.status !== 'planned') await listEnding(services, task);
  await doc.save(task);

  const reason = storedReason(task);
  const isNews = note || task.status !== before.status || (reason && reason !== storedReason(before));
  if (isNews) await addToTimeline(services, task, note?.text ?? reason ?? '', note?.by);
  for (const effect of Object.values(EFFECTS)) await effect(services, before, task);
}

/** Copies the pause that covers a live task onto it, or takes the copy off. The copy is only shown: it stops nothing. */
export async function copyPauseToTask(services: Services, doc: Doc<Task>): Promise<void> {
  const task = doc.value;
  const pause = canBePaused(task) ? await findPause(services, task.repo) : undefined;
  if (pause?.at === task.pause?.at && pause?.repo === task.pause?.repo) return;
  const text = pause ? describePause(pause) : 'The pause is over.';
  await saveTask(services, doc, { pause }, canBePaused(task) ? { text } : undefined);
}

/** How soon a step wants to run again, or `merge` when the merge gate is open. Undefined means the usual wait. */
export type Pace = { seconds: number } | 'merge' | undefined;

/** The work of one step. `taskStep` reads the task before it, and routes the task after it. */
export type TaskOperation = (services: Services, doc: Doc<Task>) => Promise<Pace>;

/** The changes that send a task back for a new session and a new pull request. */
export const afresh = (): Partial<Task> => ({
  ...resetParts(SessionPart, PullPart, ReviewingPart, MergingPart, LandingPart),
  status: 'dispatching',
});

/** The changes that send a task back for a new review of its pull request. */
export const BACK_TO_REVIEW = { status: 'pr_created', review: undefined, wait: undefined } as const;

export const failedBecause = (detail: string) => ({ status: 'failed', wait: { kind: 'failed', detail } }) as const;

export const leftToPerson = (wait: Wait) => ({ status: 'waiting_human_review', wait }) as const;
