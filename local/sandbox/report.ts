import { fence } from '../../shared/base/text.ts';

/** A reviewer may add any field, or leave one out by giving it as undefined. */
export interface Report {
  findings?: { severity?: string; [field: string]: unknown }[];
  [field: string]: unknown;
}

export const commitAskedAbout = (prompt: string) => [...prompt.matchAll(/"commit": "(\w{40})"/g)].at(-1)?.[1];

/** Unless told otherwise, it names the commit that the prompt asks about, and gives the verdict that fits its findings. */
export function writeReport(asked: { prompt: string; commit: string }, report: Report = {}): string {
  const commit = commitAskedAbout(asked.prompt) ?? asked.commit;
  const blocks = report.findings?.some(({ severity = '' }) => !['medium', 'low', 'info'].includes(severity));
  const whole = { commit, verdict: blocks ? 'request_changes' : 'approve', findings: [], fixed: [], ...report };
  return fence(JSON.stringify(whole, null, 2), 'json');
}
