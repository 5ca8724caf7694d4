import type { ReviewStatus } from '../github/github.ts';
import { summaryComment } from '../review/format/comment.ts';
import type { Review, Thread } from '../review/records.ts';
import type { ReviewResult } from '../review/result.ts';
import { hasPassed, sameRevision, type Task } from '../task/task.ts';
import { waitOf } from '../task/waiting.ts';
import { cut } from '../text.ts';

export interface Known {
  thread: Thread;
  /** Only while this is its pull request. */
  task?: Task;
  review?: Review;
  result?: ReviewResult;
}

export interface Summary {
  commit: string;
  body: string;
  status?: ReviewStatus;
  /** The review whose findings may be shown beside the code. */
  judged?: Review;
}

const NEXT_FOR_TASK: Partial<Record<Task['status'], string>> = {
  pr_created: 'It is about to be reviewed.',
  reviewing: 'The lanes are at work.',
  needs_fix: 'Jules is fixing it. The next commit gets every lane again.',
  review_passed: 'It merges once CI allows.',
  merged: 'Nothing: it is merged.',
};
const NEXT_FOR_VERDICT = {
  PASS: 'Nothing: a standalone review never merges.',
  FAIL: 'Push a fix, or dismiss a finding that is wrong.',
  INCONCLUSIVE: 'A person decides: review it again, or pass it by hand.',
};

/** What the pull request should show. Undefined when we have had no part in it. */
export function summarise({ thread, task, ...known }: Known): Summary | undefined {
  const commit = task?.pull?.head ?? thread.passed?.head ?? known.review?.target.head;
  const merged = task?.status === 'merged';
  if (!commit || (!known.review && !task?.passed && !thread.passed && !task?.overrides.length)) return;

  const review =
    known.review && (task ? sameRevision(known.review.target, task.pull) : known.review.target.head === commit)
      ? known.review
      : undefined;
  const result = review?.status === 'done' ? known.result : undefined;
  const passed = task
    ? hasPassed(task)
      ? task.passed
      : undefined
    : thread.passed && { ...thread.passed, byPerson: true };
  const passedBy = passed?.byPerson ? passed.by : undefined;
  const dismissals = Object.entries(thread.dismissals).map(
    ([id, { by, reason }]) => `${by} dismissed ${id}: ${reason}`,
  );
  const receipt = merged
    ? { merged: commit, passedBy: passed?.by ?? null, overrides: [...task.overrides, ...dismissals] }
    : undefined;
  const next = task
    ? nextForTask(task)
    : passedBy
      ? NEXT_FOR_VERDICT.PASS
      : result
        ? NEXT_FOR_VERDICT[result.verdict]
        : (review?.reason ?? 'The lanes are at work.');
  const body = summaryComment({ commit, lanes: review?.lanes ?? [], result, next, passedBy, receipt });

  // A task's own record decides, so that the check never says more than the merge gate would.
  const green = task ? passed !== undefined : passedBy !== undefined || result?.verdict === 'PASS';
  const red = result !== undefined && result.verdict !== 'PASS';
  const title = green
    ? `Passed${passedBy ? ` by ${passedBy}` : ''}`
    : red
      ? cut(`${result.verdict}: ${result.reasons[0] ?? ''}`, 140)
      : 'Not reviewed yet';
  const status: ReviewStatus = { state: green ? 'success' : red ? 'failure' : 'pending', title, summary: body };
  return { commit, body, status: merged ? undefined : status, judged: result && !merged ? review : undefined };
}

function nextForTask(task: Task): string {
  const { reason, command } = waitOf({ ...task, trouble: undefined });
  return [reason ?? NEXT_FOR_TASK[task.status] ?? 'Jules is working on it.', command && `To move it on: ${command}`]
    .filter(Boolean)
    .join(' ');
}
