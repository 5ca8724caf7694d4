import { z } from 'zod';
import { cut } from '../../../base/text.ts';
import { Verdict } from '../../../review/findings/result.ts';
import { LaneName, ReviewChoice } from '../../../settings/policy.ts';
import { Revision } from './pull.ts';

const text = z.string();

export const ReviewAttempt = z.object({
  head_sha: text,
  created_at: text,
  status: text.describe('`pass`, `changes_requested` or `inconclusive`'),
  summary: text,
  next_steps: text,
});
export type ReviewAttempt = z.infer<typeof ReviewAttempt>;

/** What a person's last `review` asked for. It holds while the pull request is at that revision, whoever starts the review. */
export const ReviewAsked = Revision.extend({
  key: text,
  choice: z.object({ ...ReviewChoice.shape, full: z.boolean().optional() }),
});

export const FailedChecks = z.array(z.object({ name: text, output: text }));

/** The loop of reviews and fixes. A retry starts this afresh. */
export const ReviewingPart = z.object({
  /** The review of the current head. */
  review: z.object({ id: z.string(), verdict: Verdict.optional() }).optional(),
  reviewAsked: ReviewAsked.optional(),
  history: z.array(ReviewAttempt).default([]),
  /**
   * The latest pass. It counts only while the pull request is at that revision: ask `hasPassed`.
   * Only a person's is kept when the pull request moves on.
   */
  passed: Revision.extend({
    by: z.string(),
    byPerson: z.boolean(),
    wasChecked: z.boolean().optional(),
    required: z.array(LaneName).optional(),
  }).optional(),
  /** How often a review or a check has failed, counted against `max_attempts`. */
  attempts: z.int().default(0),
  /** The causes of those failures. Each cause gets one fix round. */
  failures: z.array(z.string()).default([]),
  /** Set during a fix round: the head that it began at. */
  fixing: z.object({ head: z.string().optional() }).optional(),
  /** What people and advisors have asked of the author since the request, and the fault that it was last asked to mend. */
  laterRequests: z.array(text).optional(),
  fixReason: text.optional(),
  /** The last head whose CI was red, the names of those checks, and a large value with their `FailedChecks`. */
  redCi: z.object({ head: text, names: z.array(text), output: text }).optional(),
});
export type ReviewingPart = z.infer<typeof ReviewingPart>;

/** They must fit in the task's item, and in its review's. */
const [MOST_REQUESTS, REQUEST_CHARS] = [12, 2000];

export const withRequests = ({ laterRequests = [] }: ReviewingPart, ...texts: string[]) =>
  [...laterRequests, ...texts.map((one) => cut(one, REQUEST_CHARS))].slice(-MOST_REQUESTS);

const MOST_ROUNDS = 100;

/** This outlasts a retry, so that a task's story is whole. */
export const RoundsPart = z.object({
  /** The ids of the reviews before `review`, oldest first. */
  pastReviews: z.array(text).optional(),
});
export type RoundsPart = z.infer<typeof RoundsPart>;

/** Oldest first. A review that was taken up again stands where it was last. */
export function reviewIdsOf({ pastReviews = [], review }: RoundsPart & ReviewingPart): string[] {
  return (review ? [...pastReviews.filter((id) => id !== review.id), review.id] : pastReviews).slice(-MOST_ROUNDS);
}
