/** A task's rounds and receipt as printable text, for `show` and the dashboard alike. */
import type { RoundView, StoryView } from '../../shared/api/story-view.ts';
import { count, oneLine, shortSha } from '../../shared/base/text.ts';
import { showResult } from './result.ts';
import { indent, proofLines } from './work.ts';

function changeLines({ changes }: RoundView): string[] {
  if (!changes) return [];
  const since = `Since ${shortSha(changes.from)}`;
  if (changes.lines === null) return [`${since}: too much differs to show here.`];
  if (changes.lines === 0) return [`${since}: the change is the same.`];
  return [`${since}, the patch differs in ${count(changes.lines, 'line')}:`, indent(changes.diff.trimEnd(), '  │ ')];
}

function roundText(round: RoundView, width: number): string {
  const { number, head_sha, pull_request, verdict, status, sessions, review, basis, ci, result, summary } = round;
  const heading = [
    `Round ${number}: ${verdict ?? status}`,
    `${shortSha(head_sha)}${pull_request ? ` of #${pull_request}` : ''}`,
    review && count(sessions, 'session'),
  ];
  const facts = [
    ...(basis ? [oneLine(basis)] : []),
    ...(ci?.length ? [oneLine(`CI: ${ci.map(({ name, state }) => `${name} (${state})`).join(', ')}`)] : []),
    ...changeLines(round),
  ];
  const body = [facts.join('\n'), result ? showResult(result, { color: false, width: width - 2 }) : oneLine(summary)];
  return [oneLine(heading.filter(Boolean).join(' · ')), indent(body.filter(Boolean).join('\n\n'))].join('\n').trimEnd();
}

function receiptText(receipt: NonNullable<StoryView['receipt']>) {
  const { head_sha, merged_at, passed_by, overrides, method_note, ci_note, revert_url } = receipt;
  const lines = [
    `Merged ${head_sha ? `${shortSha(head_sha)} ` : ''}at ${merged_at}, ${passed_by ? `passed by ${passed_by}` : 'with no pass on record'}.`,
    `Overrides: ${overrides.join('; ') || 'none'}`,
    method_note,
    ci_note,
    revert_url && `Revert: ${revert_url}`,
  ];
  const facts = lines.flatMap((line) => (line ? [oneLine(line)] : []));
  return `Receipt:\n${indent([...facts, ...proofLines(receipt.check, receipt.notices)].join('\n'))}`;
}

export const storyText = ({ rounds, sessions, receipt }: StoryView, width: number): string =>
  [
    ...rounds.map((round) => roundText(round, width)),
    `Sessions: ${sessions.coding} to code, ${sessions.review} to review.`,
    ...(receipt ? [receiptText(receipt)] : []),
  ].join('\n\n');
