import { z } from 'zod';
import { Block } from '../agents/usage/record.ts';
import type { UsageSummary } from '../agents/usage/summary.ts';
import { iso } from '../base/time.ts';
import type { Quota } from '../commands/quota.ts';

const maybeTime = z.string().nullable();

const money = {
  spent_usd: z.number().describe('In the last 24 hours'),
  estimated_usd: z.number().describe('The part of that which is `job_cost_usd`, for jobs that reported no cost'),
  reserved_usd: z.number().describe('The shares of the jobs that are running'),
};

const BudgetView = z.object({
  daily_budget_usd: z.number(),
  ...money,
  left_usd: z.number(),
  next_free_at: maybeTime.describe('When the oldest charge stops counting'),
});

const AgentView = z.object({
  name: z.string(),
  ...money,
  jobs: z.int().describe('Those that were charged'),
  running: z.int(),
  max_sessions: z.int().nullable().describe('Its own, if it has one'),
  limit: z
    .object({
      cause: Block.shape.cause.describe('`machine` needs a person, as an expired login does'),
      reason: z.string(),
      resets_at: maybeTime.describe('If its tool said so'),
      tried_again_at: z.string(),
    })
    .nullable()
    .describe('Why it takes no job now'),
});
export type AgentView = z.infer<typeof AgentView>;

export const QuotaView = z.object({
  budget: BudgetView,
  agents: z.array(AgentView).describe('All but Jules'),
  uses_jules: z.boolean().describe("Whether the settings or recent work name Jules. The rest is about Jules's quota"),
  limit: z.int().nullable().describe('`daily_sessions`, if it is set'),
  used: z.int().describe("The account's sessions in the last 24 hours, whoever made them"),
  reserved: z.int().describe('Set aside for work that has begun'),
  left: z.int().nullable(),
  next_free_at: maybeTime.describe('When the next session comes back'),
  tasks: z.array(
    z.object({
      repo: z.string(),
      id: z.string().describe('`RUN_ID:TASK_ID`'),
      sessions: z.int().describe('Its sessions in the last 24 hours, with those of its reviews'),
      reserved: z.int(),
      starts_at: maybeTime.describe('When it should get the sessions that it waits for'),
    }),
  ),
  session_times: z.array(z.string()).describe('When each used session was made, oldest first. It counts for 24 hours'),
  counted_at: maybeTime.describe("When Jules's list of sessions was last read"),
  warning: z.string().nullable().describe('Why the list could not be read since'),
});
export type QuotaView = z.infer<typeof QuotaView>;

const timeView = (time: number | undefined) => (time === undefined ? null : iso(time));

const moneyView = (sums: Pick<UsageSummary, 'spentUsd' | 'estimatedUsd' | 'reservedUsd'>) => ({
  spent_usd: sums.spentUsd,
  estimated_usd: sums.estimatedUsd,
  reserved_usd: sums.reservedUsd,
});

const agentView = ({
  name,
  jobs,
  running,
  maxSessions,
  block,
  ...sums
}: UsageSummary['agents'][number]): AgentView => ({
  name,
  ...moneyView(sums),
  jobs,
  running,
  max_sessions: maxSessions ?? null,
  limit: block
    ? {
        cause: block.cause,
        reason: block.reason,
        resets_at: block.isReset ? iso(block.until) : null,
        tried_again_at: iso(block.until),
      }
    : null,
});

export const quotaView = ({ usage, ...quota }: Quota): QuotaView => ({
  budget: {
    daily_budget_usd: usage.budgetUsd,
    ...moneyView(usage),
    left_usd: usage.leftUsd,
    next_free_at: timeView(usage.nextFreeAt),
  },
  agents: usage.agents.map(agentView),
  uses_jules: quota.usesJules,
  limit: quota.limit ?? null,
  used: quota.times.length,
  reserved: quota.reserved,
  left: quota.left ?? null,
  next_free_at: timeView(quota.nextFreeAt),
  tasks: quota.tasks.map(({ task: { repo, id }, sessions, reserved, startsAt }) => ({
    repo,
    id,
    sessions,
    reserved,
    starts_at: timeView(startsAt),
  })),
  session_times: quota.times.map((time) => iso(time)),
  counted_at: timeView(quota.countedAt),
  warning: quota.countFailure
    ? `Jules's sessions could not be counted, so some may be missing. ${quota.countFailure}`
    : null,
});
