import { z } from 'zod';

/** What one run of a job cost. */
export const Charge = z.object({
  run: z.string(),
  agent: z.string(),
  /** Set if it reviewed. */
  lane: z.string().optional(),
  usd: z.number(),
  /** It reported no cost, so this is its agent's `job_cost_usd`. */
  isEstimate: z.boolean(),
});
export type Charge = z.infer<typeof Charge>;
