import { z } from 'zod';
import { iso } from '../base/time.ts';
import type { Quota } from '../commands/quota.ts';

const maybeTime = z.string().nullable();

export const QuotaView = z.object({
  uses_jules: z.boolean().describe('False when neither the settings nor recent work name Jules, whose quota this is'),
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

export const quotaView = (quota: Quota): QuotaView => ({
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
