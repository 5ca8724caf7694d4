export type { GitHub, Repository } from './client.ts';
export type { Comment, Issue } from './comments.ts';
export type { PullCommit, PullRequest } from './pulls.ts';

/** A check run, a commit status, or an Actions workflow whose jobs do not tell all. */
export interface Check {
  name: string;
  /** Only a person can move a `stalled` one on. An `unreadable` one is named for a permission that the credential lacks. */
  state: 'success' | 'failure' | 'pending' | 'stalled' | 'unreadable';
  /** The check's own title, summary and text, a status's description, or why it is stalled. */
  output: string;
  url?: string;
  source?: CheckSource;
  /** It counts as a success, but tested nothing. */
  wasSkipped?: true;
  /** Set for a check of GitHub Actions. It is empty if the credential cannot read the workflow's run. */
  workflow?: { file?: string; event?: string; run?: WorkflowRun };
}

export interface WorkflowRun {
  id: number;
  /** 1, until somebody runs it again. */
  attempt: number;
  isRunning: boolean;
}

/** Where a failure can be read up: a workflow run, one of its jobs, or another App's check run. */
export interface CheckSource {
  kind: 'workflow' | 'job' | 'check';
  id: number;
}

export interface ChangeRequest {
  id: number;
  author: string;
  byApp?: boolean;
  /** The review's body, followed by its inline comments. */
  text: string;
}

export type MergeResult =
  | { kind: 'merged' }
  | { kind: 'head_moved' }
  /** The base branch takes merges only through its queue. */
  | { kind: 'needs_queue' }
  | { kind: 'refused'; message: string };

/** `outdated`: the head or the base is no longer what we read. */
export type UpdateResult = { kind: 'accepted' } | { kind: 'outdated' | 'refused'; message: string };

export interface Analysis {
  /** Its category and the variables of its job's matrix. GitHub names the language nowhere else. */
  setup: string;
  sarif: string;
}

export interface OurCheck {
  state: 'pending' | 'success' | 'failure';
  title: string;
  summary: string;
}

/** Where `docs/review-workflow.yml` is installed. */
export const REVIEW_WORKFLOW = '.github/workflows/jules-review.yml';

/** The name of the check run or commit status that we publish. */
export const STATUS_NAME = 'jules-agent/review';
