import type { Job } from '../../agents/jobs.ts';
import type { JobResult } from '../../agents/protocol.ts';
import { cut } from '../../base/text.ts';
import { DAY, isoMinuteAfter, MINUTE, SECOND } from '../../base/time.ts';
import type { Settings } from '../../settings/settings.ts';

type Block = Pick<Extract<JobResult, { outcome: 'blocked' }>, 'cause' | 'reason' | 'resets_at'>;

/** With no reset time, the wait doubles from one poll up to these. What a person can put right is tried more often. */
const LONGEST_WAIT_MS = { limit: 30 * MINUTE, outage: 15 * MINUTE, machine: 5 * MINUTE, cap: 0 };
/** No plan's window is longer, so a later time is a tool's mistake. */
const LATEST_RESET_MS = 8 * DAY;

/** Why a job could not run, and when it is tried again. That is no failure, and uses no attempt. */
export function blockedBy({ cause, reason, resets_at }: Block, { blocked }: Job, { poll_seconds }: Settings) {
  const times = (blocked?.times ?? 0) + 1;
  const now = Date.now();
  const isKnown = resets_at !== undefined && resets_at > now && resets_at < now + LATEST_RESET_MS;
  const until = isKnown ? resets_at : now + Math.min(poll_seconds * SECOND * 2 ** (times - 1), LONGEST_WAIT_MS[cause]);
  const sequel = isKnown ? `It goes on after the reset, at ${isoMinuteAfter(until)}.` : 'It is tried again by itself.';
  return { reason: `${cut(reason, 1500)} ${sequel}`, needsPerson: cause === 'machine', until, times };
}
