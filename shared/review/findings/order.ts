import { type Claim, SEVERITIES } from './result.ts';

/** Unlike `localeCompare`, the same on every machine. */
export const compareText = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);

export const bySeverity = (a: Pick<Claim, 'severity'>, b: Pick<Claim, 'severity'>): number =>
  SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);

export const byPlace = (a: Claim, b: Claim): number => compareText(a.file, b.file) || (a.line ?? 0) - (b.line ?? 0);

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
