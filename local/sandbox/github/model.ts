import type { Commit } from '../git.ts';
import { Refusal } from '../http.ts';

export const LOGINS = {
  /** Owns the token. */
  operator: 'operator',
  /** Has write access, and acts wherever no login is given. */
  maintainer: 'maintainer',
  app: 'jules-agent[bot]',
  jules: 'google-labs-jules[bot]',
  ci: 'github-actions[bot]',
};

export type Permission = 'admin' | 'maintain' | 'write' | 'triage' | 'read' | 'none';

export interface Stamp {
  id: number;
  createdAt: string;
  updatedAt: string;
}

export interface Comment extends Stamp {
  number: number;
  author: string;
  body: string;
}

export interface LineComment {
  path: string;
  line: number;
  start_line?: number;
  body: string;
}

export interface InlineComment extends Comment, LineComment {
  reviewId: number;
  commit: string;
}

export interface Review extends Comment {
  state: 'COMMENTED' | 'APPROVED' | 'CHANGES_REQUESTED';
  commit: string;
}

export interface Issue extends Comment {
  title: string;
  state: 'open' | 'closed' | 'merged';
  labels: string[];
  /** The numbers of the issues that it is "blocked by". */
  blockedBy?: number[];
  subIssues?: number[];
  assignees?: string[];
  /** The pull requests that somebody has linked to it by hand. */
  linkedPulls?: number[];
  bodyEdits?: { by: string; at: string }[];
}

export interface Pull extends Issue {
  url: string;
  /** `owner:branch` for a fork's. */
  branch: string;
  base: string;
  head: Commit;
  draft: boolean;
  /** How often it was read since its head or base last moved. */
  reads: number;
  /** In the merge queue. */
  queued: boolean;
  lastQueueRemoval?: { id: string; reason: string; by: string };
  merge?: { sha: string; head: string; method: string; by: string };
}

export interface CheckRun extends Stamp {
  head_sha: string;
  name: string;
  status: string;
  conclusion?: string;
  output?: { title: string; summary: string; text?: string };
  author: string;
  /** For a job of GitHub Actions. */
  workflow?: WorkflowRun;
  annotations?: { path: string; line: number; level: 'warning' | 'failure'; message: string }[];
  log?: string;
}

/** One run of an Actions workflow, which is also a check suite. */
export interface WorkflowRun extends Stamp {
  head_sha: string;
  name: string;
  path: string;
  event: string;
  /** Set once it has been run again. */
  attempt?: number;
  status: string;
  conclusion?: string;
}

export interface Status extends Stamp {
  sha: string;
  context: string;
  state: 'pending' | 'success' | 'failure' | 'error';
  description?: string | null;
  target_url?: string | null;
  author: string;
}

export interface Analysis extends Stamp {
  commit: string;
  ref: string;
  category: string;
  error: string;
  sarif: string | object;
}

export interface Hook extends Stamp {
  active: boolean;
  events: string[];
  config: { url: string; secret?: string; content_type?: string };
}

/** GitHub's times have whole seconds. */
export const timestamp = (ms = Date.now()) => new Date(ms).toISOString().replace(/\.\d+/, '');

let lastId = 1000;
export const stamp = (): Stamp => ({ id: ++lastId, createdAt: timestamp(), updatedAt: timestamp() });

export function refuse(
  status: number,
  message: string,
  errors?: (string | object)[],
  headers?: Record<string, string>,
): never {
  const body = { message, errors, documentation_url: 'https://docs.github.com/rest', status: String(status) };
  throw new Refusal(message, { status, body, headers });
}

export const invalid = (problems: string[]): never =>
  refuse(
    422,
    'Validation Failed',
    problems.map((message) => ({ code: 'custom', message })),
  );

export const found = <T>(value: T | undefined): T => value ?? refuse(404, 'Not Found');
