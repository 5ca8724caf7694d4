/** The budget's sums. It counts over a rolling 24 hours. */

import { roundUsd } from '../../base/money.ts';
import { DAY, MINUTE } from '../../base/time.ts';
import { tableOf } from '../../settings/agents.ts';
import type { Settings } from '../../settings/settings.ts';
import type { Charge, Spent, Usage } from './record.ts';

const DEFAULT_JOB_COST_USD = 0.5;
/** Charges this close are kept as one, so that the item stays small however many jobs a day has. */
const JOINED_MS = 10 * MINUTE;

export const jobCostOf = (settings: Settings, agent: string) =>
  tableOf(settings, agent).job_cost_usd ?? DEFAULT_JOB_COST_USD;

export const sumOf = (items: { usd: number }[]) => roundUsd(items.reduce((sum, { usd }) => sum + usd, 0));

/** Oldest first. */
export const spentInLastDay = ({ spent }: Usage) => spent.filter(({ at }) => at + DAY > Date.now());

/** What is neither spent nor reserved. */
export const leftOf = (usage: Usage, { daily_budget_usd }: Settings) =>
  Math.max(0, roundUsd(daily_budget_usd - sumOf(spentInLastDay(usage)) - sumOf(usage.running)));

/** When enough has come back to leave that much. Undefined if it takes only the end of what runs. */
export function whenLeft(usage: Usage, { daily_budget_usd }: Settings, usd: number): number | undefined {
  const spent = spentInLastDay(usage);
  const last = spent.findLast((_, place) => roundUsd(daily_budget_usd - sumOf(spent.slice(place))) < usd);
  return last && last.at + DAY;
}

export function withCharge(usage: Usage, { agent, usd, isEstimate }: Charge): Spent[] {
  const [at, spent] = [Date.now(), spentInLastDay(usage)];
  const near = spent.find(
    (one) => one.agent === agent && Math.floor(one.at / JOINED_MS) === Math.floor(at / JOINED_MS),
  );
  const before = near ?? { usd: 0, estimatedUsd: 0, jobs: 0 };
  const estimatedUsd = before.estimatedUsd + (isEstimate ? usd : 0);
  return [
    ...spent.filter((one) => one !== near),
    { agent, at, usd: before.usd + usd, estimatedUsd, jobs: before.jobs + 1 },
  ];
}
