import { z } from 'zod';
import { RepoName } from '../settings/settings.ts';

const Cost = {
  cost_usd: z.number(),
  cost_is_estimate: z.boolean().describe('Part of it is for jobs that reported no cost'),
};

const Effort = z.object({
  rounds: z.number(),
  seconds: z.number().describe("From a task's creation to its merge"),
  ...Cost,
});
export type Effort = z.infer<typeof Effort>;

const Figures = z.object({
  tasks: z.int().describe('Those that have started, and are unfinished or ended since `since`'),
  merged: z.int(),
  unattended: z.int().describe('The merges that needed nobody'),
  unrecorded: z.int().describe('The merges of which that is not known, because an earlier release began them'),
  reverted: z.int(),
  ...Cost,
  all_merges: Effort.describe('The sums over the merged tasks'),
  per_merge: Effort.nullable().describe('The means over the merged tasks'),
});
export type Figures = z.infer<typeof Figures>;

const StatsView = z.object({
  since: z.string(),
  ...Figures.shape,
  agents: z
    .array(z.object({ agent: z.string(), ...Figures.shape }))
    .describe('The same by the agent that had each task last, most tasks first'),
  waits: z
    .array(z.object({ kind: z.string(), needs_person: z.boolean(), tasks: z.int(), seconds: z.number() }))
    .describe('Longest first'),
});
export type StatsView = z.infer<typeof StatsView>;

export const STATS_ROUTE = {
  summary: 'Sum up the recent tasks of every repository. Each page sums its own tasks, so add the pages up',
  input: z.strictObject({
    since: z.iso.datetime({ offset: true }).optional().describe('Default: 30 days ago'),
    repo: RepoName.optional(),
    cursor: z
      .string()
      .regex(/^\d{1,15}\|[0-3]\|[ -~]{1,500}$/, 'expected the cursor of the page before')
      .optional(),
  }),
  output: StatsView.extend({ cursor: z.string().nullable().describe('Send it back for the next page') }),
};
