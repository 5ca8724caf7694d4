/** The usage as a person asks about it: the budget, and each agent's part in it. */

import { roundUsd } from '../../base/money.ts';
import { DAY } from '../../base/time.ts';
import { JULES, listNamedAgents, tableOf } from '../../settings/agents.ts';
import type { Settings } from '../../settings/settings.ts';
import { blockOf } from './blocks.ts';
import { leftOf, spentInLastDay, sumOf } from './budget.ts';
import type { Run, Spent, Usage } from './record.ts';

const totalsOf = (spent: Spent[], running: Run[]) => ({
  spentUsd: sumOf(spent),
  estimatedUsd: roundUsd(spent.reduce((sum, { estimatedUsd }) => sum + estimatedUsd, 0)),
  reservedUsd: sumOf(running),
});

/** It lists the agents that the settings name, and any other that has been used lately. */
export function summariseUsage(usage: Usage, settings: Settings) {
  const spent = spentInLastDay(usage);
  const blocked = usage.blocks.filter(({ agent }) => blockOf(usage, agent));
  const used = [...usage.running, ...spent, ...blocked].map(({ agent }) => agent);
  const names = new Set([...listNamedAgents(settings).map(([, name]) => name), ...used.sort()]);
  names.delete(JULES);
  const agents = [...names].map((name) => {
    const own = spent.filter(({ agent }) => agent === name);
    const running = usage.running.filter(({ agent }) => agent === name);
    return {
      name,
      ...totalsOf(own, running),
      jobs: own.reduce((sum, { jobs }) => sum + jobs, 0),
      running: running.length,
      maxSessions: tableOf(settings, name).max_sessions,
      block: blockOf(usage, name),
    };
  });
  return {
    budgetUsd: settings.daily_budget_usd,
    ...totalsOf(spent, usage.running),
    leftUsd: leftOf(usage, settings),
    nextFreeAt: spent[0] && spent[0].at + DAY,
    agents,
  };
}

export type UsageSummary = ReturnType<typeof summariseUsage>;
