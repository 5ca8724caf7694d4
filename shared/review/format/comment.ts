import { cut, fence, oneLine, placeOf } from '../../base/text.ts';
import { findingsInChange } from '../findings/open.ts';
import type { Coverage, Finding, ReviewResult } from '../findings/result.ts';
import { checkOf, holdsLog, listRuns, type ShownRun, shortLog } from './check.ts';
import { inert, inertCode } from './inert.ts';
import {
  countBySeverity,
  describeAnswer,
  describeEarlierAnswer,
  describeEffect,
  describeOrigin,
  laneNote,
  listLeftOut,
  otherAccounts,
  outcomeOf,
} from './wording.ts';

export const SUMMARY_MARKER = '<!-- jules-agent:summary -->';

interface Summary {
  commit: string;
  /** Empty when no review is running. */
  lanes: string[];
  /** Absent while the review runs. */
  result?: ReviewResult;
  /** What happens next. */
  next: string;
  /** The person who passed the commit. */
  passedBy?: string;
  receipt?: { merged: string; passedBy: string | null; overrides: string[]; notes?: string[] };
}

/**
 * Characters for each part. With the headings they stay under 60,000; GitHub refuses 65,536.
 * The check and the notices take theirs from the findings'.
 */
const ROOM = { findings: 25_000, log: 4500, others: 8000, list: 4000 };
const FOLDED_LOG = { lines: 200, chars: 3500 };
const BADGES = { PASS: '✅', FAIL: '❌', INCONCLUSIVE: '⚠️' };

/** Escaping makes text at most five times as long. */
const line = (text: string, most = 500) => inert(cut(oneLine(text), most));

export function summaryComment(summary: Summary): string {
  const { commit, lanes, result, next, passedBy, receipt } = summary;
  return [
    SUMMARY_MARKER,
    `## ${headline(summary)}`,
    `Commit ${line(commit, 64)}${result ? ` · Review: **${result.verdict}** · ${countBySeverity(result)}` : ''}`,
    receipt && `Merged as ${line(receipt.merged, 64)}. ${whoPassed(receipt.passedBy ?? passedBy, result)}`,
    ...(receipt?.notes ?? []).map((note) => line(note, 600)),
    receipt && bullets(receipt.overrides.map((override) => `Override: ${override}`)),
    ...(result ? details(result) : [!passedBy && !receipt && lanes.length > 0 && `Lanes: ${line(lanes.join(', '))}`]),
    next && `**Next:** ${line(next, 800)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function headline({ lanes, result, passedBy, receipt }: Summary): string {
  if (receipt) return 'Merged';
  if (passedBy) return `${BADGES.PASS} Passed by ${line(passedBy, 200)}`;
  if (result) return `${BADGES[result.verdict]} ${result.verdict}`;
  return lanes.length > 0 ? '⏳ Review in progress' : 'Not reviewed';
}

function whoPassed(by: string | undefined, result: ReviewResult | undefined): string {
  if (by) return `Passed by ${line(by, 200)}.`;
  return result?.verdict === 'PASS' ? 'Passed by the review.' : 'No review passed it.';
}

function details(result: ReviewResult): string[] {
  const rows = result.lanes.map(
    (lane) =>
      `| ${line(lane.name, 60)} | ${outcomeOf(lane)} | ${lane.compliance ?? ''} | ${line(laneNote(lane), 300)} |`,
  );
  const findings = findingsInChange(result);
  const earlier = result.earlier.map(
    (old) => `${old.id} is ${old.state}: ${old.title}${describeEarlierAnswer(old, result)}`,
  );
  const proof = describeProof(result, findings);
  return [
    bullets(result.reasons),
    rows.length
      ? `| Lane | Outcome | Compliance | Notes |\n| --- | --- | --- | --- |\n${fitted(rows, String, ROOM.list, '\n')}`
      : '',
    proof,
    findings.length ? `### Findings\n\n${fitted(findings, describe, ROOM.findings - proof.length, '\n\n')}` : '',
    line(describeAnswer(result) ?? '', 600),
    earlier.length ? `### Earlier findings\n\n${bullets(earlier)}` : '',
    ...listLeftOut(result).map(
      ({ heading, files }) => `### ${heading}\n\n${bullets(files.map(({ file, why }) => `${file}: ${why}`))}`,
    ),
  ];
}

function describeProof(result: ReviewResult, findings: Finding[]): string {
  const check = checkOf(result);
  const runs = check && listRuns(check, findings).map(describeRun).join('\n\n');
  return [
    check && `### Check\n\n${fence(inertCode(cut(check.command, 500)))}\n\n${runs}`,
    result.notices?.length && `### Notices\n\n${bullets(result.notices)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function describeRun({ text, asExpected, log }: ShownRun): string {
  const sentence = `${asExpected ? BADGES.PASS : BADGES.INCONCLUSIVE} ${line(text, 600)}`;
  if (!log) return sentence;
  const fenced = fitted([shortLog(log, FOLDED_LOG)], (text) => fence(inertCode(text)), ROOM.log, '');
  return `${sentence}\n\n<details><summary>The end of its log</summary>\n\n${fenced}\n\n</details>`;
}

const bullets = (items: string[]) => fitted(items, (item) => `- ${line(item, 750)}`, ROOM.list, '\n');

/** Leaves out whole items, so that a cut never falls inside a fence or an escape. */
function fitted<T>(items: T[], show: (item: T) => string, room: number, gap: string): string {
  const shown: string[] = [];
  let used = 0;
  for (const item of items) {
    const text = show(item);
    used += text.length + gap.length;
    if (used > room) return `${shown.join(gap)}\n\n… and ${items.length - shown.length} more, in the full result.`;
    shown.push(text);
  }
  return shown.join(gap);
}

function describe(finding: Finding): string {
  const { id, severity, title, code, detail, fix } = finding;
  return [
    `**${severity}: ${line(title, 300)}**`,
    `${line(placeOf(finding), 300)} · \`${id}\` · ${line(`${describeEffect(finding)} · ${describeOrigin(finding)}`)}`,
    code && fence(inertCode(code)),
    detail && (holdsLog(finding) ? fence(inertCode(detail)) : line(detail, 1000)),
    fix && `Fix: ${line(fix, 1000)}`,
    fitted(otherAccounts(finding), describeOther, ROOM.others, '\n\n'),
    line(describeAnswer(finding) ?? '', 1000),
  ]
    .filter(Boolean)
    .join('\n\n');
}

const describeOther = ({ heading, detail, fix }: ReturnType<typeof otherAccounts>[number]) =>
  [`**${line(heading, 400)}**`, detail && line(detail, 1000), fix && `Fix: ${line(fix, 1000)}`]
    .filter(Boolean)
    .join('\n\n');

/** One comment outside the diff's hunks makes GitHub refuse the whole review, so the rest stay in the summary. */
export function inlineComments(result: ReviewResult, coverage: Coverage) {
  const hunks = new Map(coverage.lines?.map(({ file, shown }) => [file, shown]));
  return findingsInChange(result).flatMap((finding) => {
    const { id, file, line: at, verification, dismissed, removed } = finding;
    const quoted = !removed && (verification === 'verified' || verification === 'relocated');
    if (!at || !quoted || dismissed || !hunks.get(file)?.some(([first, last]) => first <= at && at <= last)) return [];
    const body = `${describe({ ...finding, code: undefined })}\n\n<!-- jules-agent:finding ${id} -->`;
    return [{ id, path: file, line: at, body }];
  });
}

export const inlineIdOf = (body: string): string | undefined =>
  /<!-- jules-agent:finding ([\w-]+) -->\s*$/.exec(body)?.[1];
