import { z } from 'zod';
import { cut } from '../../base/text.ts';
import { isOutsideChange, openBlockers, openFindings } from './open.ts';
import { bySeverity, groupBy } from './order.ts';
import { Finding, type ReviewResult, Severity } from './result.ts';

/** A task stores this, and the inbox reads every task that it lists, so it stays small. */
const MOST_NAMED = 3;
const NAME_CHARS = 200;

/** The findings about a change that are open, and neither block nor were dismissed. */
export const LesserFindings = z.object({
  counts: z.partialRecord(Severity, z.int()).describe('How many there are of each severity'),
  first: z
    .array(Finding.pick({ id: true, severity: true, title: true, file: true, line: true }))
    .describe(`The worst ${MOST_NAMED}`),
});
export type LesserFindings = z.infer<typeof LesserFindings>;

/** Undefined if there are none. */
export function summariseLesser(result: ReviewResult): LesserFindings | undefined {
  const blockers = new Set(openBlockers(result).map(({ id }) => id));
  const lesser = openFindings(result)
    .filter((one) => !blockers.has(one.id) && !one.dismissed && !isOutsideChange(one))
    .sort(bySeverity);
  if (lesser.length === 0) return;
  const groups = [...groupBy(lesser, ({ severity }) => severity)];
  return {
    counts: Object.fromEntries(groups.map(([severity, { length }]) => [severity, length])),
    first: lesser.slice(0, MOST_NAMED).map(({ id, severity, title, file, line }) => {
      return { id, severity, title: cut(title, NAME_CHARS), file: cut(file, NAME_CHARS), line };
    }),
  };
}
