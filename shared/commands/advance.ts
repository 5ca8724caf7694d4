import type { NextAction } from '../base/actions.ts';
import type { Services } from '../services/services.ts';
import type { MergeMethod } from '../settings/policy.ts';
import type { Settings } from '../settings/settings.ts';
import type { Doc } from '../store/doc.ts';
import { retryBriefly } from '../task/merging/call-merge.ts';
import { leaveLine } from '../task/merging/line.ts';
import { mergeAutomatically } from '../task/merging/merge.ts';
import { isMergeCandidate } from '../task/merging/merge-rules.ts';
import { requireSameWait } from '../task/pull/seen.ts';
import { awaitsTakeOver } from '../task/record/imported.ts';
import { shownPause } from '../task/record/parts/status.ts';
import { openQuestion } from '../task/record/question.ts';
import { copyPauseToTask, saveTask } from '../task/record/save.ts';
import { findTask, tasks } from '../task/record/stored.ts';
import { mayStillChange, subjectOf, type Task } from '../task/record/task.ts';
import { nextActionsOf, reasonOf, waitsForPerson } from '../task/record/waiting.ts';
import { route } from '../task/route.ts';
import { startReadyTasks } from '../task/run/start-next.ts';
import { describeWait, needsPerson } from '../waits/wait.ts';
import type { Subject } from '../worker/steps.ts';
import { reviveIfDead, wake } from '../worker/workers.ts';
import { actOnTask, maySteer } from './act-on-task.ts';
import { approvePlan } from './answer.ts';
import { type Answering, chooseAnswerer } from './answerer.ts';
import { messageOrRethrow, statusChange, visitOpenWork } from './open-work.ts';

/** These hold for one call, on top of each task's policy. */
export interface AdvanceRequest {
  repo: string;
  by: string;
  /** Everybody's work, and not only the caller's. */
  all?: boolean;
  /** Only this task. */
  task?: string;
  wait_id?: string;
  cursor?: string;
  /** It came as an override. */
  skipReview: boolean;
  answering: Answering;
  auto_merge?: boolean;
  merge_method?: MergeMethod;
}

type Outcome = 'dispatched_planned' | 'feedback_provided' | 'skipped' | 'error';
type MergeOutcome = 'merged' | 'merge_failed' | 'manual_merge_required';
type Effect = { action: Outcome | MergeOutcome; reason?: string | null; retry_seconds?: number };

export type AdvanceResult = ReturnType<typeof statusChange> & Effect & { reason: string | null; actions: NextAction[] };

/** `advance`, for a page of open tasks. A task that is getting on by itself has no result. */
export async function advance(services: Services, request: AdvanceRequest) {
  if (request.task) {
    const { value } = await findTask(services, request.repo, request.task);
    requireSameWait(value, { waitId: request.wait_id });
    const result = await advanceTask(services, subjectOf(value), request);
    return { results: result ? [result] : [], cursor: null };
  }
  // GitHub refuses a merge while another into the same branch is under way, so merges take turns.
  const concurrency = request.auto_merge ? 1 : undefined;
  return visitOpenWork(services, { ...request, kind: 'task', concurrency }, (subject) =>
    advanceTask(services, subject, request),
  );
}

export const isCallersWork = ({ owner }: { owner: string }, { all, by }: AdvanceRequest) => all || owner === by;

export async function advanceTask(services: Services, subject: Subject, request: AdvanceRequest) {
  const doc = await tasks.read(services, subject);
  if (!doc || !isCallersWork(doc.value, request)) return;
  const before = doc.value;
  await doc.decide(() => copyPauseToTask(services, doc));
  const nudge = chooseNudge(doc.value, request, services.settings);
  const result = await nudgeTask(services, doc, nudge, request).catch(
    (error: unknown): Effect => ({ action: 'error', reason: messageOrRethrow(error) }),
  );
  await doc.reload();
  const [reason, actions] = [result?.reason ?? reasonOf(doc.value), nextActionsOf(doc.value)];
  return result && { ...statusChange(before, doc.value), ...result, reason, actions };
}

type Nudge = 'start' | 'merge' | 'ask-model' | 'approve' | 'take-over' | 'wake' | 'revive' | 'report-pause' | 'none';

function chooseNudge(task: Task, request: AdvanceRequest, settings: Settings): Nudge {
  const skipReview = request.skipReview || task.policy.skip_review;
  if (shownPause(task)) return 'report-pause';
  if (task.status === 'planned') return 'start';
  if (request.auto_merge && isMergeCandidate(task, skipReview)) return 'merge';
  const answerer = maySteer(task, request.skipReview) && chooseAnswerer(task, request.answering, settings.model);
  if (answerer === 'model') return 'ask-model';
  if (answerer === 'approval') return 'approve';

  if (awaitsTakeOver(task, skipReview)) return 'take-over';
  if (task.trouble) return 'wake';
  return route(task, settings) === 'done' ? 'none' : 'revive';
}

async function nudgeTask(
  services: Services,
  doc: Doc<Task>,
  nudge: Nudge,
  request: AdvanceRequest,
): Promise<Effect | undefined> {
  const { by } = request;
  const task = doc.value;
  const about = openQuestion(task)?.id;
  const skipReview = request.skipReview || task.policy.skip_review;
  switch (nudge) {
    case 'report-pause':
      return { action: 'skipped' };
    case 'start':
      await doc.update((stored) => (stored.watchOnly ? { ...stored, ...takenOver(request) } : undefined));
      return (await startReadyTasks(services, task, { only: task.id, by }))
        ? { action: 'dispatched_planned' }
        : undefined;
    case 'merge':
      return merge(services, doc, { ...request, skipReview });
    case 'ask-model':
      await actOnTask(services, doc, () => saveTask(services, doc, { adviceWanted: about }));
      return { action: 'feedback_provided', reason: `${services.settings.model} was asked to answer.` };
    case 'approve':
      await approvePlan(services, doc, { by, about, unattended: true });
      return { action: 'feedback_provided' };
    case 'take-over':
      await takeOver(services, doc, request);
      break;
    case 'wake':
      await wake(services, subjectOf(task));
      break;
    case 'revive':
      await reviveIfDead(services, subjectOf(task));
  }
  // A review that waits for a person, as after a refused key, has a worker of its own to wake.
  if (task.status === 'reviewing' && task.review && needsPerson(task.wait))
    await wake(services, { kind: 'review', repo: task.repo, id: task.review.id });
  return resultOfWaking(task, doc.value, skipReview);
}

/** The result for a task that was at most taken over or woken. */
function resultOfWaking(before: Task, now: Task, skipReview: boolean): Effect | undefined {
  if (before.watchOnly && before.status === 'dispatching') return { action: 'dispatched_planned' };
  if (isMergeCandidate(before, skipReview) && !before.policy.auto_merge) return { action: 'manual_merge_required' };
  const isOpen = mayStillChange(before) || before.followsBase;
  if (isOpen && (waitsForPerson(now) || before.trouble)) return { action: 'skipped' };
}

/** Somebody who runs an imported task with `--skip-review` wants no sessions spent on reviewing it. The gate itself stays. */
const takenOver = ({ skipReview }: AdvanceRequest) => ({
  watchOnly: undefined,
  reviewOnRequest: skipReview || undefined,
});

function takeOver(services: Services, doc: Doc<Task>, request: AdvanceRequest): Promise<void> {
  const note = { text: 'Taken over from the import.', by: request.by };
  return actOnTask(services, doc, () => saveTask(services, doc, takenOver(request), note));
}

async function merge(services: Services, doc: Doc<Task>, request: AdvanceRequest): Promise<Effect> {
  const { by, skipReview, merge_method: preferredMethod } = request;
  if (doc.value.watchOnly) await takeOver(services, doc, request);
  const lastUpdate = doc.value.updates?.at(-1)?.at;
  const obstacle = await actOnTask(services, doc, async () => {
    const found = await retryBriefly(services, () =>
      mergeAutomatically(services, doc, { by, skipReview, preferredMethod }),
    );
    if (needsPerson(found)) await leaveLine(services, doc);
    return found;
  });
  if (!obstacle) return { action: 'merged' };
  const isLanding = obstacle.kind === 'in_line' || doc.value.updates?.at(-1)?.at !== lastUpdate;
  const seconds =
    obstacle.seconds ?? (isLanding && !needsPerson(obstacle) ? services.settings.poll_seconds : undefined);
  const [reason, retry_seconds] = [describeWait(obstacle), seconds && Math.ceil(seconds)];
  return { action: needsPerson(obstacle) ? 'merge_failed' : 'skipped', reason, retry_seconds };
}
