import { z } from 'zod';
import { Verdict } from '../review/findings/result.ts';
import { TASK_STATUSES } from '../task/record/status.ts';
import { LesserView } from './lesser-view.ts';
import { PauseView } from './pause-view.ts';
import { QuotaView } from './quota-view.ts';
import { WaitView } from './wait-view.ts';

const text = z.string();
const maybeText = text.nullable();

export const InboxItem = z.object({
  repo: text,
  id: text.describe('`RUN_ID:TASK_ID`'),
  run_id: text,
  run_size: z.int().describe('How many tasks its run has'),
  title: text,
  status: z.enum(TASK_STATUSES),
  agent: text,
  since: text.describe('When it got that status'),
  created_at: text,
  ...WaitView.shape,
  asked: z
    .object({ kind: z.enum(['plan', 'question']), id: text, text: text.describe('Cut to 500 characters') })
    .nullable(),
  pull_request: z.object({ number: z.int(), url: text, head_sha: maybeText }).nullable(),
  session_url: maybeText,
  lesser_findings: LesserView.optional(),
});
export type InboxItem = z.infer<typeof InboxItem>;

export const FailedReview = z.object({
  repo: text,
  id: text.describe("The review's id"),
  title: text.describe("The pull request's title, or else the branch or commit"),
  verdict: Verdict.nullable().describe('Null for a review that is stuck'),
  since: text.describe('When it got the verdict or, if it is stuck, began'),
  reason: text,
  next_command: text,
  pull_request: z.object({ number: z.int() }).nullable(),
  branch: maybeText,
  head_sha: text,
});
export type FailedReview = z.infer<typeof FailedReview>;

export const InboxView = z.object({
  needs_you: z.array(InboxItem).describe('Oldest first'),
  failed_reviews: z.array(FailedReview).describe('Reviews with no task that need a person too, oldest first'),
  working: z.array(InboxItem),
  queued: z.array(InboxItem),
  merged: z.array(InboxItem).describe('Newest first, with the tasks that completed and were to open no pull request'),
  since: text.describe('Where `merged` begins'),
  quota: QuotaView,
  pauses: z.array(PauseView),
});
export type InboxView = z.infer<typeof InboxView>;
