/** When a pull request is brought up to date, marked ready or started again. The files beside this one act on it. */
import { count } from '../../base/text.ts';
import { MINUTE, SECOND, since } from '../../base/time.ts';
import type { PullCommit, PullRequest } from '../../github/github.ts';
import { INTENT_TIMEOUT_MS } from '../../worker/intent.ts';
import { reasonNotToFix } from '../coding/fix-round.ts';
import type { PullFacts } from '../coding/repair.ts';
import { hasEnded } from '../record/status.ts';
import type { Task } from '../record/task.ts';
import { currentWait, waitsForPerson } from '../record/waiting.ts';
import type { MergeFacts, Obstacle } from './merge-rules.ts';

/** How long one pull request may keep the others in its line waiting. */
export const TURN_MS = 60 * MINUTE;
/** A base that moves faster than CI runs would otherwise be chased for ever. */
const MOST_UPDATES = 3;
const BY_HAND = 'Update its branch on GitHub, or merge it yourself.';

/** We check GitHub's rule ourselves, because it would let an administrator's token merge past it. */
export function behindBase({ pull, lacksBaseHead }: MergeFacts): Obstacle | undefined {
  const isRequired = pull.mergeState === 'behind';
  if (!isRequired && !lacksBaseHead) return;
  const reason = isRequired
    ? `A protection rule on ${pull.baseBranch} holds the merge: GitHub calls it behind.`
    : `The pull request is behind ${pull.baseBranch}, and merge_fresh is set.`;
  return { reason, isBehind: true };
}

/** A task with no `auto_merge` does not queue, so nothing wakes it. */
export const waitingItsTurn = ({ policy }: Task, { baseBranch }: PullRequest): Obstacle => ({
  reason: policy.auto_merge
    ? `Waiting its turn to merge into ${baseBranch}: pull requests are brought up to date one at a time.`
    : `Another pull request has the turn to merge into ${baseBranch}. Run this again once it has merged.`,
});

export const updateUnderWay = ({ baseBranch }: PullRequest): Obstacle => ({
  reason: `Bringing it up to date with ${baseBranch}.`,
});

/** Nothing holds the merge but that nobody has asked for it, as between two rounds of `advance --auto-merge`. */
const waitsOnlyToBeMerged = (task: Task) => !task.move && currentWait(task).remedy?.startsWith('merge');

/** Whether the task's own record rules it out of a line. A conflict seldom ends in a merge of this pull request. */
export const givesUpItsPlace = (task: Task) =>
  hasEnded(task.status) ||
  Boolean(task.halt || task.conflictAsked || task.quotaRefusedAt || task.session?.delayed) ||
  (waitsForPerson(task) && !waitsOnlyToBeMerged(task));

/** An update of this head that GitHub may still be making. */
export function unfinishedUpdate({ updates }: Task, { pull }: MergeFacts): Obstacle | undefined {
  const last = updates?.at(-1);
  if (last?.from !== pull.head || last.refusal || since(last.at) > INTENT_TIMEOUT_MS) return;
  // It normally takes a second or two, so the looks start close together.
  return { ...updateUnderWay(pull), seconds: since(last.at) / SECOND };
}

/** Why a pull request that is behind gets no further update. */
export function updateObstacle({ updates = [] }: Task, { pull }: MergeFacts): Obstacle | undefined {
  const last = updates.at(-1);
  const behind = `The pull request is behind ${pull.baseBranch}`;
  if (last?.from === pull.head && last.refusal)
    return { reason: `${behind}, and was not updated. ${last.refusal} ${BY_HAND}`, needsPerson: true };
  if (updates.length >= MOST_UPDATES)
    return { reason: `${behind} after ${count(updates.length, 'update')}. ${BY_HAND}`, needsPerson: true };
}

/** The first check to pass on an updated head says nothing of those that have not started. */
export function missingChecks({ updates }: Task, { pull, checks }: MergeFacts): Obstacle | undefined {
  const last = updates?.at(-1);
  if (!last || last.from === pull.head) return;
  const missing = last.checks.filter((name) => !checks.some((check) => check.name === name)).join(', ');
  if (!missing) return;
  if (since(last.at) < TURN_MS) return { reason: `Waiting for these checks to report again: ${missing}.` };
  return {
    reason: `These checks have not reported since the branch was updated: ${missing}. Run them, or merge it yourself.`,
    needsPerson: true,
  };
}

/** Jules commits as its App, or under its own name where GitHub does not match the address. */
const isByMachine = ({ author }: PullCommit) => /\[bot\]$|^(google-labs-)?jules$/i.test(author);

/** Why a task whose conflict stands is left to a person, and not started again. */
export function reasonNotToRestart(task: Task, { requests }: PullFacts, commits?: PullCommit[]): string | undefined {
  const { restart, attempts, updates = [], pushed = [] } = task;
  if (restart) return 'The task has been started again once already.';
  const cannotFix = reasonNotToFix(task, attempts);
  if (cannotFix) return cannotFix;
  if (requests[0]) return `It is not started again, because ${requests[0].author} asked for changes on it.`;
  if (!commits) return 'It is not started again, because GitHub does not list who made its commits.';
  // With a personal token, our own commits and updates bear its owner's name.
  const isOurUpdate = ({ parents }: PullCommit) =>
    parents.length > 1 && updates.some(({ from }) => from === parents[0]);
  const byPerson = commits.find(
    (commit) => !isByMachine(commit) && !isOurUpdate(commit) && !pushed.includes(commit.sha),
  );
  if (byPerson) return `It is not started again, because it holds a commit by ${byPerson.author || 'a person'}.`;
}
