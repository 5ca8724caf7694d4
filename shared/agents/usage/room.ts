/** The rule for who runs a job now, and with how much money. */

import { roundUsd } from '../../base/money.ts';
import { iso } from '../../base/time.ts';
import { tableOf } from '../../settings/agents.ts';
import { maxSessions } from '../../settings/session-limits.ts';
import type { Settings } from '../../settings/settings.ts';
import type { Wait } from '../../waits/wait.ts';
import { blockOf, lastBlockOf, waitBehind } from './blocks.ts';
import { jobCostOf, leftOf, whenLeft } from './budget.ts';
import type { Usage } from './record.ts';

export interface Ask {
  /** In the order of choice. */
  agents: string[];
  /** A smaller share than this is of no use to the job. */
  leastUsd?: number;
}

export type Room = { agent: string; usd: number };
/** With no `wait`, `max_sessions` jobs are running. With no `until`, the end of one will make room. */
export type NoRoom = { wait?: Wait; until?: number };

const ONE_CENT = 0.01;

/** One job may always have the whole budget, or a dear one would wait for ever. */
const leastShare = (settings: Settings, agent: string, leastUsd = 0) =>
  Math.min(Math.max(jobCostOf(settings, agent), leastUsd, ONE_CENT), settings.daily_budget_usd);

const mostJobsOf = (settings: Settings, agent: string) => tableOf(settings, agent).max_sessions ?? Infinity;

export function findRoom(usage: Usage, settings: Settings, { agents, leastUsd }: Ask): Room | NoRoom {
  const blocks = agents.flatMap((agent) => blockOf(usage, agent) ?? []);
  const resets = blocks.map(({ until }) => until);
  const able = agents.filter((agent) => !blockOf(usage, agent));
  if (able.length === 0) return { wait: waitBehind(blocks), until: Math.min(...resets) };

  const left = leftOf(usage, settings);
  const leastOf = (agent: string) => leastShare(settings, agent, leastUsd);
  const affordable = able.filter((agent) => leastOf(agent) <= left);
  if (affordable.length === 0) {
    const until = whenLeft(usage, settings, Math.min(...able.map(leastOf)));
    return {
      wait: {
        kind: 'budget',
        usd: settings.daily_budget_usd,
        is_reserved: !until,
        starts_at: until ? iso(until) : undefined,
      },
      until,
    };
  }

  const runs = (agent: string) => usage.running.filter((run) => run.agent === agent).length;
  const agent = affordable.find((one) => runs(one) < mostJobsOf(settings, one));
  if (!agent) return { wait: { kind: 'agent_busy', agents: affordable }, until: resets[0] && Math.min(...resets) };

  // What is left is shared among the jobs that could still start.
  const free = maxSessions(settings, 'runner') - usage.running.length;
  return free > 0 ? { agent, usd: Math.max(leastOf(agent), roundUsd(left / free)) } : {};
}

/** How many jobs these agents could run at once, if nothing else were running. */
export function capacityOf(usage: Usage, settings: Settings, agents: string[]): number {
  const left = leftOf({ ...usage, running: [] }, settings);
  const able = agents.filter((agent) => !blockOf(usage, agent) && leastShare(settings, agent) <= left);
  return able.reduce((sum, agent) => sum + mostJobsOf(settings, agent), 0);
}

/** What to show for a job that has not started. An agent that is being tried again still shows its block, so that nobody is called anew. */
export function findWait(usage: Usage, settings: Settings, ask: Ask): Wait | undefined {
  const room = findRoom(usage, settings, ask);
  if (!('agent' in room) && room.wait) return room.wait;
  const blocks = ask.agents.flatMap((agent) => lastBlockOf(usage, agent) ?? []);
  const isRetried = blocks.length === ask.agents.length && blocks.every(({ isReset }) => !isReset);
  return isRetried ? waitBehind(blocks) : undefined;
}
