/** Adds up tasks into a page of stats, and pages into the whole. A browser loads this, so it needs neither zod nor Node. */
import { roundUsd } from '../base/money.ts';
import { allPages } from './pages.ts';
import type { Effort, Figures, StatsView } from './stats-view.ts';

export const USUAL_STATS_DAYS = 30;
export const NO_EFFORT: Effort = { rounds: 0, seconds: 0, cost_usd: 0, cost_is_estimate: false };

type Cost = Pick<Effort, 'cost_usd' | 'cost_is_estimate'>;

const total = <T>(items: T[], of: (item: T) => number) => items.reduce((sum, item) => sum + of(item), 0);
const tidy = (value: number) => Number(value.toFixed(3));

const addCosts = (costs: Cost[], sharedBy = 1): Cost => ({
  cost_usd: roundUsd(total(costs, (one) => one.cost_usd) / sharedBy),
  cost_is_estimate: costs.some((one) => one.cost_is_estimate),
});

const addEfforts = (efforts: Effort[], sharedBy = 1): Effort => ({
  rounds: tidy(total(efforts, (one) => one.rounds) / sharedBy),
  seconds: tidy(total(efforts, (one) => one.seconds) / sharedBy),
  ...addCosts(efforts, sharedBy),
});

type Sums = Omit<Figures, 'per_merge'>;

function addFigures(parts: Sums[]): Figures {
  const merged = total(parts, (one) => one.merged);
  const efforts = parts.map((one) => one.all_merges);
  return {
    tasks: total(parts, (one) => one.tasks),
    merged,
    unattended: total(parts, (one) => one.unattended),
    unrecorded: total(parts, (one) => one.unrecorded),
    reverted: total(parts, (one) => one.reverted),
    ...addCosts(parts),
    all_merges: addEfforts(efforts),
    per_merge: merged > 0 ? addEfforts(efforts, merged) : null,
  };
}

/** In the order of the keys, so that ties always fall the same way. */
function groupsOf<T>(items: T[], keyOf: (item: T) => string): [string, T[]][] {
  return [...new Set(items.map(keyOf))].sort().map((key) => [key, items.filter((item) => keyOf(item) === key)]);
}

/** One task's share, or one page's. */
export type StatsPart = { agents: (Sums & { agent: string })[]; waits: StatsView['waits'] };

export function addStats(since: string, parts: StatsPart[]): StatsView {
  const [agents, waits] = [parts.flatMap((part) => part.agents), parts.flatMap((part) => part.waits)];
  return {
    since,
    ...addFigures(agents),
    agents: groupsOf(agents, (one) => one.agent)
      .map(([agent, rows]) => ({ agent, ...addFigures(rows) }))
      .sort((a, b) => b.tasks - a.tasks),
    waits: groupsOf(waits, (one) => one.kind)
      .map(([kind, rows]) => ({
        kind,
        needs_person: rows.some((one) => one.needs_person),
        tasks: total(rows, (one) => one.tasks),
        seconds: tidy(total(rows, (one) => one.seconds)),
      }))
      .sort((a, b) => b.seconds - a.seconds),
  };
}

export async function readAllStats(read: (cursor?: string) => Promise<StatsView & { cursor: string | null }>) {
  const pages = await allPages(read);
  return addStats(pages[0]?.since ?? '', pages);
}
