import type { Activity } from '../../agents/agent.ts';
import { type Span, timeCovered } from '../../worker/halts.ts';

/**
 * How long a session has waited for us, in milliseconds. `calls` are the times of our messages and approvals, and each
 * ends a wait that began with the last thing to happen before it. All of a halt counts too.
 */
export function timeWaitedForUs(
  startedAt: number,
  activities: Activity[],
  calls: number[],
  halted: Span[] = [],
): number {
  const ofAgent = activities.filter(({ kind }) => kind !== 'user_message' && kind !== 'plan_approved');
  const events = [...ofAgent.map(({ time }) => Date.parse(time)), ...calls];
  const waits = calls.map((call) => ({
    from: events.reduce((latest, time) => (time < call && time > latest ? time : latest), startedAt),
    to: call,
  }));
  return timeCovered([...waits, ...halted], startedAt);
}
