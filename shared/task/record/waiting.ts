/** What a task waits for now. A step stores a wait that only it can know of, and the others follow from the task. */

import type { ActionName, NextAction } from '../../base/actions.ts';
import { digest } from '../../base/ids.ts';
import type { ReviewResult } from '../../review/findings/result.ts';
import { describeOtherPulls } from '../../waits/table.ts';
import { actionsFor, describeWait, foremost, needsPerson, type Wait } from '../../waits/wait.ts';
import { describePause } from '../../worker/pauses.ts';
import { actionsOn, standingOf } from './actions.ts';
import { authorName, authorTraits } from './author.ts';
import { importedWait } from './imported.ts';
import { isMergeOnly, wantsPullRequest } from './parts/run.ts';
import { shownPause } from './parts/status.ts';
import { openQuestion } from './question.ts';
import { isQueued } from './queue.ts';
import type { Task } from './task.ts';

function waitOfStatus(task: Task): Wait | undefined {
  const { policy, session } = task;
  const [agent, head, capped] = [authorName(task), task.pull?.head ?? '', openQuestion(task)?.capped ?? false];
  switch (task.status) {
    case 'awaiting_plan_approval':
      return { kind: 'plan', capped };
    case 'awaiting_user_feedback':
      return authorTraits(task).writesToGitHub
        ? { kind: 'question', agent, capped }
        : { kind: 'no_change', agent, said: session?.said?.text, capped };
    case 'awaiting_release':
      return { kind: 'release', files: task.held?.files ?? [] };
    case 'paused':
      return { kind: 'stalled', detail: 'The session is paused. Send it a message, or retry with a fresh one.' };
    case 'completed':
      return wantsPullRequest(task) ? { kind: 'no_pull_request', agent } : undefined;
    case 'pr_created':
      return policy.skip_review && !policy.auto_merge ? { kind: 'your_merge', head, skips_review: true } : undefined;
    case 'review_passed':
      return policy.auto_merge || isMergeOnly(task) ? undefined : { kind: 'your_merge', head, skips_review: false };
    case 'waiting_human_review':
      return { kind: 'your_review' };
    case 'failed':
      return { kind: 'failed', detail: 'The session failed.' };
    case 'pr_closed':
      return { kind: 'closed' };
  }
}

/** The agent has answered a message about a conflict. Neither a review nor a person is needed before we know how that went. */
export const awaitsConflictCheck = ({ conflictAsked, status }: Task) =>
  conflictAsked === true && (status === 'pr_created' || status === 'waiting_human_review');

/** The wait apart from a failed call and a pause. */
export function ownWait(task: Task): Wait | undefined {
  if (task.cancelledBy) return { kind: 'cancelling' };
  if (isQueued(task)) return { kind: 'merge_queue' };
  if (awaitsConflictCheck(task)) return { kind: 'conflict_check' };
  return foremost(task.wait, importedWait(task) ?? waitOfStatus(task));
}

export function currentWait(task: Task): Wait | undefined {
  const [open, pause] = [openQuestion(task), shownPause(task)];
  // The call that failed may be the one that answers in a person's place.
  const own = task.trouble && open?.automatic && !open.capped ? undefined : ownWait(task);
  return foremost(task.trouble, own) ?? (pause && { kind: 'pause', ...pause });
}

export const waitsForPerson = (task: Task) => needsPerson(currentWait(task));

/** Why the task waits, apart from a pause, or how it ended. */
export function ownReason(task: Task): string | undefined {
  const wait = currentWait(task);
  if (!wait || wait.kind === 'pause') return task.ending;
  const otherPulls = needsPerson(wait) && wait.kind !== 'other_pulls' && task.session?.otherPulls;
  const trouble = task.trouble !== wait && task.trouble;
  return [describeWait(wait), otherPulls && describeOtherPulls(otherPulls), trouble && describeWait(trouble)]
    .filter(Boolean)
    .join(' ');
}

export function reasonOf(task: Task): string | null {
  const pause = shownPause(task);
  return [pause && describePause(pause), ownReason(task)].filter(Boolean).join(' ') || null;
}

/** There are some only while it waits for a person. With its review's `result`, a dismissal names a finding. */
export function nextActionsOf(task: Task, result?: ReviewResult | null): NextAction<ActionName>[] {
  const wait = currentWait(task);
  if (!wait || !needsPerson(wait)) return [];
  const standing = standingOf(task, { finding: result?.findings.find(({ blocks }) => blocks)?.id });
  const actions = actionsOn(task, actionsFor(wait, standing), standing);
  return actions.length > 0 ? actions : actionsOn(task, ['show']);
}

/** Differs once the task has moved on, even if it then waits in the same words again. */
export const waitIdOf = ({ status, updatedAt, wait }: Task) => digest(status, updatedAt, needsPerson(wait) && wait);
