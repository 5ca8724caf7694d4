import type { Finding, ReviewResult } from './result.ts';

/** This round's findings, and the earlier ones that it did not raise again but that are still open. */
export const openFindings = ({ findings, earlier }: ReviewResult): Finding[] => [
  ...findings,
  ...earlier.filter(({ id, state }) => state === 'open' && !findings.some((one) => one.id === id)),
];
