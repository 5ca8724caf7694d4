import { digest } from '../ids.ts';
import { shortSha } from '../text.ts';
import { lastActivityAt } from './conversation.ts';
import { fullId, type Task } from './task.ts';

/** What a task waits for, in words and as the command that moves it on. */

const MOST_AUTOMATIC = { replies: 3, objections: 2 };

export interface Asked {
  kind: 'plan' | 'question';
  id: string;
  text: string;
  /** The task's own policy lets an advisor answer. */
  automatic: boolean;
  capped: boolean;
}

/** The plan or question that waits for an answer. */
export function asked({ status, session, policy, automatic, undelivered, intents }: Task): Asked | undefined {
  // Asking an advisor again about what Jules has not moved on from would go on for ever.
  const answered = (id: string) => undelivered === id || `reply:${id}` in intents;
  if (status === 'awaiting_plan_approval' && session?.plan) {
    const { id, text } = session.plan;
    const capped = automatic.objections >= MOST_AUTOMATIC.objections || answered(id);
    return { kind: 'plan', id, text, automatic: policy.judge_plans || policy.auto_plan_approval, capped };
  }
  if (status === 'awaiting_user_feedback' && session) {
    const { id, text } = session.said ?? {
      id: `after-${lastActivityAt(session)}`,
      text: 'Jules waits for a message, but has asked nothing.',
    };
    return {
      kind: 'question',
      id,
      text,
      automatic: policy.auto_feedback,
      capped: automatic.replies >= MOST_AUTOMATIC.replies || answered(id),
    };
  }
}

export const wantsPullRequest = ({ policy }: Task) => policy.automation_mode === 'AUTO_CREATE_PR';

interface Wait {
  reason?: string;
  move?: string;
}

function usualWait(task: Task): Wait {
  const head = shortSha(task.pull?.head ?? '');
  const usedUp = asked(task)?.capped ? ' Its automatic answers are used up.' : '';
  const imported = { reason: 'Imported, and only watched so far.', move: 'advance' };
  switch (task.status) {
    case 'planned':
      return task.watchOnly
        ? { reason: 'Not started, and held until you advance the run.', move: 'advance' }
        : { reason: 'Waiting for the tasks before it.' };
    case 'dispatching':
    case 'reviewing':
      return task.watchOnly ? imported : {};
    case 'needs_fix':
      return task.watchOnly ? { reason: 'Imported while waiting for a fix, and none has come yet.', move: 'send' } : {};
    case 'awaiting_plan_approval':
      return { reason: `The plan waits for approval.${usedUp}`, move: 'approve' };
    case 'awaiting_user_feedback':
      return { reason: `Jules has asked a question.${usedUp}`, move: 'send' };
    case 'paused':
      return { reason: 'The session is paused. Send it a message, or retry with a fresh one.', move: 'retry' };
    case 'completed':
      return wantsPullRequest(task)
        ? {
            reason: 'Jules made a patch but no pull request. Publish it from the session, or ask for one.',
            move: 'send',
          }
        : {};
    case 'pr_created':
      if (task.watchOnly) return imported;
      if (task.reviewOnRequest)
        return { reason: 'No review starts while it is advanced with --skip-review.', move: 'review' };
      return task.policy.skip_review && !task.policy.auto_merge
        ? { reason: 'The review is skipped, and the merge waits for you.', move: 'merge --skip-review' }
        : {};
    case 'review_passed':
      if (task.watchOnly) return imported;
      return task.policy.auto_merge ? {} : { reason: `${head} passed, and the merge waits for you.`, move: 'merge' };
    case 'waiting_human_review':
      return { reason: 'The pull request waits for your review.', move: 'review-pass' };
    case 'failed':
      return { reason: 'The session failed.', move: 'retry' };
    case 'pr_closed':
      return { reason: 'The pull request was closed without a merge.', move: 'retry' };
    default:
      return {};
  }
}

export function waitOf(task: Task): { reason: string | null; command: string | null } {
  if (task.trouble)
    return { reason: task.trouble.reason, command: task.trouble.needsPerson ? 'jules-agent advance' : null };
  if (task.cancelledBy) return { reason: 'Being cancelled.', command: null };
  const usual = usualWait(task);
  const move = task.move ?? usual.move;
  const target = move === 'advance' ? '' : ` ${fullId(task)}${move === 'send' ? ' "MESSAGE"' : ''}`;
  return { reason: task.reason ?? usual.reason ?? null, command: move ? `jules-agent ${move}${target}` : null };
}

/** Names the occasion that people should hear of once: a merge, a failure, or a need for them. */
export function occasionOf(task: Task): string | undefined {
  const { command } = waitOf(task);
  if (task.watchOnly || (!command && task.status !== 'merged')) return;
  return digest(
    task.status,
    task.trouble?.reason ?? command,
    task.retries,
    task.pull?.head,
    task.review?.id,
    asked(task)?.id,
    task.round,
  );
}

/** Changes whenever the summary on the pull request should. */
export const summaryFingerprint = ({ status, reason, move, pull, review, passed }: Task) =>
  digest(status, reason, move, pull?.head, pull?.baseBranch, review?.id, review?.verdict, passed?.head, passed?.by);
