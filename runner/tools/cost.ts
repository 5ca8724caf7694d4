/** What a job cost, from the running total that its tool gives. */
import type { JobResult } from '../../shared/agents/protocol.ts';

/** No job costs this much, so such a figure is a fault of the tool's. */
const MOST_USD = 10_000;

/** Zero is no figure either: it is what a tool says when it does not know its model's price. */
export const usableCost = (usd: number | undefined): number | undefined =>
  usd !== undefined && usd > 0 && usd < MOST_USD ? usd : undefined;

/** A total below the last one means that the tool began counting again, so all of it is new. */
export const costSince = (before: number, total: number | undefined): number | undefined =>
  total === undefined ? undefined : usableCost(total >= before ? total - before : total);

/** Adds one conversation's spending to whatever the result holds already. */
export function withSpending(
  result: JobResult,
  { cost_usd = 0, worked }: { cost_usd?: number; worked: boolean },
): JobResult {
  if (result.outcome === 'interrupted') return result;
  const sum = cost_usd + (result.cost_usd ?? 0);
  return { ...result, ...(sum > 0 && { cost_usd: sum }), worked: result.worked || worked };
}
