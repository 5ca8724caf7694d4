/** Which of a label's issues are left alone, and why. */

import { count, oneLine } from '../../base/text.ts';
import type { Issue } from '../../github/github.ts';

/** The issues that are asked for together. */
export interface Batch {
  label: string;
  /** Of those with one title, only the first may start. */
  issues: { number: number; title: string }[];
  /** The logins that are not somebody else: the credential's own, and that of whoever asks. */
  ours: string[];
  openPulls: { number: number; body: string }[];
}

export const plainTitle = (title: string) => oneLine(title.normalize('NFKC').replace(/\p{Cf}/gu, '')).toLowerCase();

const CLOSING =
  /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:gh-|([\w.-]+\/[\w.-]+)?#|https?:\/\/[^\s/]+\/([\w.-]+\/[\w.-]+)\/issues\/)(\d+)\b/gi;
/** A pull request's template often shows an example in one. */
const HIDDEN_TEXT = /<!--.*?(?:-->|$)/gs;

/** GitHub links a pull request by its words only if it is for the default branch, so we read them too. */
export function pullsThatClose({ openPulls }: Batch, repo: string, number: number): string[] {
  const isThisIssue = ([, named, addressed, digits]: RegExpMatchArray) =>
    Number(digits) === number && (named ?? addressed ?? repo).toLowerCase() === repo.toLowerCase();
  return openPulls
    .filter(({ body }) => [...body.replace(HIDDEN_TEXT, '').matchAll(CLOSING)].some(isThisIssue))
    .map((pull) => `#${pull.number}`);
}

const skipped = (number: number, cause: string, cure: string) =>
  `${cause}. ${cure}, or start it anyway: jules-agent run --issue ${number}`;

export const skippedAsTwin = (number: number, twin: number) =>
  skipped(number, `#${twin} has the same title`, 'Close it if it is a duplicate, give it a title of its own');

/** `closers` are the open pull requests that close it. */
export function whySkipped(batch: Batch, number: number, issue: Issue, closers: string[]): string | undefined {
  if (issue.openSubIssues > 0)
    return skipped(number, `It has ${count(issue.openSubIssues, 'open sub-issue')}`, 'Resolve its sub-issues first');
  const ours = batch.ours.map((login) => login.toLowerCase());
  const others = issue.assignees.filter((login) => !ours.includes(login.toLowerCase()));
  if (others.length > 0) return skipped(number, `It is assigned to ${others.join(', ')}`, 'Unassign them');
  if (closers.length > 0)
    return skipped(number, `An open pull request closes it (${closers.join(', ')})`, 'Merge or close that');
  const title = plainTitle(issue.title);
  const first = batch.issues.find((other) => plainTitle(other.title) === title);
  return first && first.number !== number ? skippedAsTwin(number, first.number) : undefined;
}
