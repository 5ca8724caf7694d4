import type { ChangeRequest, Check, PullRequest } from '../github/github.ts';
import { shortSha } from '../text.ts';
import { MINUTE, SECOND, since } from '../time.ts';
import { repairMessage } from './fix-message.ts';
import type { Failure } from './fix-round.ts';
import { fullId, hasPassed, type Task } from './task.ts';

/** CI may not have started yet, so it counts as absent only after this many polls. */
const CI_GRACE_POLLS = 4;
/** A pull request that is still open this long after it was queued may have been thrown out. */
const QUEUE_MS = 60 * MINUTE;

/** What GitHub says about a pull request now. `checks` is undefined when the credential may not read them. */
export interface Standing {
  pull: PullRequest;
  checks: Check[] | undefined;
  /** From people with write access only. */
  requests: ChangeRequest[];
}

export interface Obstacle {
  reason: string;
  /** It should clear by itself in about this many seconds. */
  seconds?: number;
  needsPerson?: boolean;
}

const names = (checks: Check[]) => checks.map(({ name }) => name).join(', ');
const failing = (checks: Check[] = []) => checks.filter(({ state }) => state === 'failure');

/** What stops any merge, a person's included. `task.pull` must be the pull request that was just read. */
export function hardObstacle(task: Task, pull: PullRequest, skipReview: boolean): Obstacle | undefined {
  if (task.cancelledBy) return { reason: 'The task is being cancelled.' };
  if (pull.state !== 'open') return { reason: `The pull request is ${pull.state}.` };
  if (!skipReview && !hasPassed(task)) {
    const id = fullId(task);
    return {
      reason: `${shortSha(pull.head)} has not passed a review. Wait for one, run \`jules-agent review ${id}\`, or pass it with \`jules-agent review-pass ${id}\`.`,
    };
  }
  if (pull.draft)
    return { reason: 'The pull request is a draft. Mark it ready for review on GitHub.', needsPerson: true };
  if (pull.mergeable === null)
    return { reason: 'GitHub is still working out whether it can merge. Try again shortly.', seconds: 1 };
  if (!pull.mergeable)
    return { reason: `The pull request conflicts with ${pull.baseBranch}. Resolve that first.`, needsPerson: true };
  if (task.queuedAt && since(task.queuedAt) < QUEUE_MS) return { reason: 'The pull request is in the merge queue.' };
}

/** What stops an automatic merge, and only warns a person. */
export function softObstacle(
  task: Task,
  { pull, checks, requests }: Standing,
  pollSeconds: number,
): Obstacle | undefined {
  const pending = (checks ?? []).filter(({ state }) => state === 'pending');
  const graceLeft = CI_GRACE_POLLS * pollSeconds - since(task.pull?.seenAt ?? Date.now()) / SECOND;
  if (failing(checks).length > 0) return { reason: `CI failed: ${names(failing(checks))}.`, needsPerson: true };
  if (pending.length > 0) return { reason: `CI is still running: ${names(pending)}.` };
  if (requests.length > 0)
    return {
      reason: `${requests.map(({ author }) => author).join(', ')} asked for changes, and has not approved since.`,
      needsPerson: true,
    };
  if (!checks?.length && graceLeft > 0) return { reason: 'No CI has reported on this commit yet.', seconds: graceLeft };
  if (!checks && pull.mergeState !== 'clean')
    return {
      reason: `The GitHub credential cannot read checks, and GitHub calls the pull request ${pull.mergeState}.`,
    };
  // An administrator's token could merge past a protection rule.
  if (pull.mergeState === 'blocked' || pull.mergeState === 'behind') {
    return {
      reason: `A protection rule on ${pull.baseBranch} holds the merge: GitHub calls it ${pull.mergeState}.`,
      // The rule may only be waiting for our own check, which GitHub has not taken yet.
      needsPerson: task.publishAfter === undefined,
    };
  }
}

/** What the coding session could put right. */
export function repairFor(task: Task, { pull, checks, requests }: Standing): Failure | undefined {
  const red = failing(checks);
  const unsent = requests.filter(({ id }) => !task.failures.includes(`changes:${id}`));
  const conflicts = pull.mergeable === false;
  const faults = [
    ...(conflicts ? [{ cause: `conflict:${pull.head}`, reason: `It conflicts with ${pull.baseBranch}.` }] : []),
    ...(red.length > 0 ? [{ cause: `ci:${pull.head}`, reason: `CI failed: ${names(red)}.` }] : []),
    ...unsent.map(({ id, author }) => ({ cause: `changes:${id}`, reason: `${author} asked for changes.` })),
  ];
  if (faults.length === 0) return;
  return {
    causes: faults.map(({ cause }) => cause),
    reason: faults.map(({ reason }) => reason).join(' '),
    message: repairMessage(conflicts ? pull.baseBranch : undefined, red, unsent),
  };
}
