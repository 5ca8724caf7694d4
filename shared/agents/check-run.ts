import { z } from 'zod';

export const CHECK_LOG_CHARS = 3500;

/** One run of the repository's `check`. */
export const CheckRun = z.object({
  kind: z
    .enum(['head', 'base', 'new_tests', 'old_tests'])
    .describe("`new_tests` is the base's code with the head's tests, and `old_tests` the head's code with the base's"),
  code: z.string().describe('The commit that gave the code'),
  tests: z.string().describe('The commit that gave the tests'),
  ending: z.enum(['passed', 'failed', 'hung', 'flooded', 'not_set_up']),
  seconds: z.number().min(0),
  unreached: z.array(z.string()).optional().describe('What it asked of the network, and the sandbox refused'),
  log: z.string().optional().describe('The end of its output, unless it passed'),
});
export type CheckRun = z.infer<typeof CheckRun>;
