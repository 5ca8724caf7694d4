import type { Outcome } from '../base/actions.ts';
import { UserError } from '../base/errors.ts';
import type { PullRequest } from '../github/github.ts';
import type { Services } from '../services/services.ts';
import type { Doc } from '../store/doc.ts';
import { readPullFacts } from '../task/coding/repair.ts';
import { callMerge, type MergeOrder, retryBriefly } from '../task/merging/call-merge.ts';
import { decideRecovery } from '../task/merging/gate-decision.ts';
import { readMergeFacts } from '../task/merging/merge-facts.ts';
import { emptyChange, hardObstacle, presentObstacles } from '../task/merging/merge-rules.ts';
import { requireOpenPull, requireSameWait, type Seen } from '../task/pull/seen.ts';
import { actionsOn, standingOf } from '../task/record/actions.ts';
import { mustLeaveQueue } from '../task/record/queue.ts';
import { saveTask } from '../task/record/save.ts';
import { fullId, type Task } from '../task/record/task.ts';
import { applyVerdict, currentReview } from '../task/reviewing/request-review.ts';
import { describeWait } from '../waits/wait.ts';
import { actOnTask } from './act-on-task.ts';

/** `merge`: what would hold an automatic merge only warns, and becomes an override. */
export function mergeTask(
  services: Services,
  doc: Doc<Task>,
  request: Pick<MergeOrder, 'by' | 'method' | 'preferredMethod'> & { skipReview?: boolean },
  seen: Seen,
) {
  let first: PullRequest | undefined;
  /** A later try must not take a head or a base that arrived during the first. */
  async function readPull(): Promise<PullRequest> {
    const pull = await requireOpenPull(services, doc, first ? { head: first.head } : seen);
    first ??= pull;
    if (pull.baseBranch !== first.baseBranch)
      throw new UserError('conflict', `${pull.url} now goes into ${pull.baseBranch}, so it was not merged.`);
    await catchUpOnVerdict(services, doc);
    requireSameWait(doc.value, seen);
    return pull;
  }
  return actOnTask(services, doc, () =>
    mergeHead(services, doc, { ...request, skipReview: request.skipReview || doc.value.policy.skip_review }, readPull),
  );
}

async function mergeHead(
  services: Services,
  doc: Doc<Task>,
  order: MergeOrder,
  readPull: () => Promise<PullRequest>,
): Promise<{ outcome: Outcome<'merge'>; warnings: string[] }> {
  if (doc.value.status === 'merged') return { outcome: 'merged', warnings: ['It was merged already.'] };
  let warnings: string[] = [];
  const obstacle = await retryBriefly(services, async () => {
    const pull = await readPull();
    const hard = hardObstacle(doc.value, pull, order.skipReview);
    if (hard) return hard;
    // A person may go past a protection rule, so their merge is not left to the queue alone.
    const known = await readPullFacts(services, doc.value, pull);
    const facts = { ...(await readMergeFacts(services, doc.value, known)), blockedQueue: undefined };
    if (facts.isEmpty) return emptyChange(facts);
    warnings = presentObstacles(doc.value, facts, services.settings).map(describeWait);
    return callMerge(services, doc, facts, { ...order, despite: warnings });
  });
  const task = doc.value;
  if (!obstacle) return { outcome: 'merged', warnings };
  if (obstacle.kind === 'merge_queue' && !mustLeaveQueue(task))
    return { outcome: 'queued', warnings: [...warnings, describeWait(obstacle)] };
  const ordered = { ...task, policy: { ...task.policy, skip_review: order.skipReview } };
  const withAnyMethod = order.method && obstacle.kind === 'method_refused' ? actionsOn(ordered, ['merge']) : [];
  throw new UserError(
    'conflict',
    `${fullId(task)} was not merged. ${describeWait(obstacle)}`,
    standingOf(ordered).mayMerge
      ? withAnyMethod.map((next) => ({ ...next, why: 'Merge by a method that is allowed' }))
      : actionsOn(task, ['show', 'review', 'review-pass']),
  );
}

/** A person can see a pass, on GitHub or from `dismiss`, before the task's worker has taken it. */
async function catchUpOnVerdict(services: Services, doc: Doc<Task>): Promise<void> {
  const review = await currentReview(services, doc.value);
  if (review?.verdict !== 'PASS') return;
  if (doc.value.status === 'reviewing') return applyVerdict(services, doc, review);
  const changes = doc.value.status === 'waiting_human_review' && decideRecovery(doc.value, review);
  if (changes) await saveTask(services, doc, changes);
}
