import { z } from 'zod';

/** What a verdict is bound to. An imported task lacks the fields that the Python tool did not record. */
export const Revision = z.object({
  head: z.string().optional(),
  baseBranch: z.string().optional(),
  mergeBase: z.string().optional(),
});
export type Revision = z.infer<typeof Revision>;

/** The task's pull request, as we last read it. A retry starts this afresh. */
export const PullPart = z.object({
  pull: Revision.extend({
    number: z.int(),
    url: z.string(),
    title: z.string().optional(),
    description: z.string().optional(),
    headBranch: z.string().optional(),
    /** When we first saw this head on this base branch. */
    seenAt: z.number().optional(),
    /** The heads before this one, oldest first. Their checks must report again. */
    earlierHeads: z.array(z.string()).optional(),
    /** `opened`: it has been a draft since we first saw it. `held`: it is a draft that we leave alone. */
    draft: z.enum(['opened', 'held']).optional(),
    /** When it stopped being a draft. */
    readyAt: z.number().optional(),
  }).optional(),
  /** The commits that the service made of the agent's changes. */
  pushed: z.array(z.string()).optional(),
  summaryComment: z.object({ id: z.int(), url: z.string().optional() }).optional(),
});
export type PullPart = z.infer<typeof PullPart>;
