const SESSION = [
  'dispatched',
  'planning',
  'awaiting_plan_approval',
  'plan_approved',
  'in_progress',
  'awaiting_user_feedback',
  'awaiting_release',
  'paused',
] as const;
const PULL_REQUEST = ['pr_created', 'reviewing', 'review_passed', 'needs_fix', 'waiting_human_review'] as const;
const ENDED = ['merged', 'pr_closed', 'failed', 'cancelled'] as const;

export const TASK_STATUSES = ['planned', 'dispatching', ...SESSION, 'completed', ...PULL_REQUEST, ...ENDED] as const;
export type TaskStatus = (typeof TASK_STATUSES)[number];

export const RUN_STATUSES = ['planned', 'running', 'completed', 'failed', 'cancelled'] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];

const CLOSED = ['merged', 'pr_closed', 'cancelled'] as const;
/** An agent may skip or repeat any state, and may be woken again after it has opened a pull request. */
const FROM_SESSION = [
  ...SESSION,
  ...ENDED,
  'completed',
  'pr_created',
  'review_passed',
  'needs_fix',
  'waiting_human_review',
  'dispatching',
] as const;
const FROM_PULL_REQUEST = [
  ...CLOSED,
  'pr_created',
  'review_passed',
  'needs_fix',
  'waiting_human_review',
  'in_progress',
  'dispatching',
] as const;

const TRANSITIONS: Record<TaskStatus, readonly TaskStatus[]> = {
  planned: ['dispatching', 'cancelled'],
  dispatching: ['dispatched', 'pr_created', 'failed', 'cancelled'],
  dispatched: FROM_SESSION,
  planning: FROM_SESSION,
  awaiting_plan_approval: FROM_SESSION,
  plan_approved: FROM_SESSION,
  in_progress: FROM_SESSION,
  awaiting_user_feedback: FROM_SESSION,
  awaiting_release: FROM_SESSION,
  paused: FROM_SESSION,
  completed: FROM_SESSION,
  pr_created: [...FROM_PULL_REQUEST, 'reviewing'],
  reviewing: FROM_PULL_REQUEST,
  review_passed: FROM_PULL_REQUEST,
  needs_fix: FROM_SESSION,
  waiting_human_review: FROM_PULL_REQUEST,
  merged: [],
  pr_closed: ['dispatching', 'pr_created', 'merged', 'cancelled'],
  failed: ['dispatching', 'in_progress', 'pr_created', 'review_passed', ...CLOSED],
  cancelled: [],
};

const among = (statuses: readonly TaskStatus[]) => (status: TaskStatus) => statuses.includes(status);

export const mayBecome = (from: TaskStatus, to: TaskStatus) => from === to || TRANSITIONS[from].includes(to);
export const followsSession = among([...SESSION, 'needs_fix', 'completed']);
export const hasEnded = among(ENDED);
/** `completed` is a patch with no pull request. It has not ended, since one may still turn up. */
export const hasSucceeded = among(['completed', 'merged']);
export const hasFailed = among(['failed', 'pr_closed']);
/** The statuses in which the coding session counts against `max_sessions`. */
export const isWorking = among(['dispatching', 'dispatched', 'planning', 'plan_approved', 'in_progress', 'needs_fix']);
