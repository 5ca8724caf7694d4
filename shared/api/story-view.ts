import { z } from 'zod';
import { CheckRun } from '../agents/check-run.ts';
import { ReviewResult, ReviewStatus, Verdict } from '../review/findings/result.ts';
import { InboxItem } from './inbox-view.ts';

const text = z.string();
const maybeText = text.nullable();

export const RoundView = z.object({
  number: z.int(),
  review: maybeText.describe('Null where only a summary was stored, as by release 1.0.0'),
  pull_request: z.int().nullable(),
  head_sha: text,
  at: text,
  status: ReviewStatus,
  verdict: Verdict.nullable(),
  summary: text,
  basis: maybeText.describe('What was carried or followed up, and from which commit. Null for a full review'),
  result: ReviewResult.nullable().describe("With the agent's answers to this round. Null if it is too large to send"),
  changes: z
    .object({
      from: text,
      lines: z.int().nullable().describe('Null when too many differ to show'),
      diff: text.describe("A diff of the two patches: each row's first mark is the new one"),
    })
    .nullable()
    .describe('What differs from the round before'),
  ci: z
    .array(z.object({ name: text, state: text, url: maybeText }))
    .nullable()
    .describe("The commit's checks as GitHub has them now. Null if they were not read"),
  sessions: z.int(),
});
export type RoundView = z.infer<typeof RoundView>;

const TurnView = z.object({
  at: text,
  kind: z.enum(['plan', 'plan_approved', 'agent_message', 'user_message', 'fix_request', 'failed']),
  text: text.describe('The oldest are cut where the whole would be too large to send'),
});
export type TurnView = z.infer<typeof TurnView>;

export const StoryView = z.object({
  task: InboxItem,
  rounds: z.array(RoundView).describe('Oldest first'),
  conversation: z.array(TurnView).nullable().describe('Oldest first. Null if the agent could not be asked'),
  sessions: z.object({ coding: z.int(), review: z.int() }),
  receipt: z
    .object({
      head_sha: maybeText,
      merged_at: text,
      passed_by: maybeText.describe('Null if nothing passed it'),
      overrides: z.array(text),
      method_note: maybeText,
      ci_note: maybeText.describe('That no CI ran, or which jobs passed only the second time'),
      check: z
        .object({ command: text, runs: z.array(CheckRun) })
        .nullable()
        .describe('What the review of the merged head ran. The logs are in its round'),
      notices: z.array(text).describe('What that review saw, and did not block'),
      revert_url: maybeText.describe('The pull request that undoes it'),
    })
    .nullable(),
});
export type StoryView = z.infer<typeof StoryView>;
