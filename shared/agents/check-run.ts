import { z } from 'zod';
import { LIMITS } from '../base/limits.ts';

/** One run of the repository's `check`. */
export const CheckRun = z.object({
  kind: z
    .enum(['head', 'base', 'new_tests', 'old_tests'])
    .describe("`new_tests` is the base's code with the head's tests, and `old_tests` the head's code with the base's"),
  code: z.string().max(64).describe('The commit that gave the code'),
  tests: z.string().max(64).describe('The commit that gave the tests'),
  ending: z.enum(['passed', 'failed', 'hung', 'flooded', 'not_set_up']),
  seconds: z.number().min(0),
  unreached: z.array(z.string().max(260)).max(200).optional().describe('What it asked of the network in vain'),
  log: z
    .string()
    .max(2 * LIMITS.messageChars)
    .optional()
    .describe('The end of its output, unless it passed'),
});
export type CheckRun = z.infer<typeof CheckRun>;
