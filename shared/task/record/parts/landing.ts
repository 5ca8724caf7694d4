import { z } from 'zod';

/** One request to GitHub to merge the base into the head `from`. It is stored before the call. */
const BranchUpdate = z.object({
  from: z.string(),
  at: z.number(),
  /** The checks that `from` had, which must report again. */
  checks: z.array(z.string()),
  refusal: z.string().optional(),
});
export type BranchUpdate = z.infer<typeof BranchUpdate>;

/** Keeping the pull request level with its base. A retry starts this afresh. */
export const LandingPart = z.object({
  /** The base branch whose line the task has joined. */
  line: z.string().optional(),
  updates: z.array(BranchUpdate).optional(),
  /** The agent was asked to resolve a conflict, and we have yet to see whether it did. */
  conflictAsked: z.boolean().optional(),
});
export type LandingPart = z.infer<typeof LandingPart>;

/** This outlasts a retry, so that a task starts again by itself only once. */
export const RestartPart = z.object({
  /** The pull request that a conflict made us give up, its last head, and the large value that tells the new session about it. */
  restart: z.object({ pull: z.int(), head: z.string(), hint: z.string() }).optional(),
});
