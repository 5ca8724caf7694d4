import { count, placeOf, shortSha } from '../../base/text.ts';
import { agentOfLane, isAgentLane } from '../../settings/lane-kinds.ts';
import type { LesserFindings } from '../findings/lesser.ts';
import { findingsInChange, isOutsideChange } from '../findings/open.ts';
import type { Finding, LaneSummary, ReviewResult } from '../findings/result.ts';
import { isBlocking, SEVERITIES } from '../findings/severity.ts';

/** Says how a finding bears on the verdict, in the same words in every format. */
export function describeEffect(finding: Finding): string {
  const { dismissed } = finding;
  if (dismissed)
    return `dismissed${dismissed.always ? ` always (${dismissed.always.id})` : ''} by ${dismissed.by}: ${dismissed.reason}`;
  if (finding.verification === 'unverified') return 'not found in the code';
  if (finding.blocks) return 'blocks';
  if (!isBlocking(finding) && !finding.outside_change) return 'does not block';
  return finding.suppressed ? 'suppressed, so it does not block' : 'outside the change, so it does not block';
}

const percent = (share: number) => `${Math.round(share * 100)}%`;

export function describeOrigin({ lanes, verification, rule, scores }: Finding): string {
  const jev = scores && `Jev: ${percent(scores.real)} real, ${percent(scores.serious)} serious`;
  return [`${count(lanes.length, 'lane')}: ${lanes.join(', ')}`, verification, rule, jev].filter(Boolean).join(' · ');
}

/** What the other lanes said of a finding, without the words that were already shown. */
export function otherAccounts(finding: Finding, { inCodeOnly = false } = {}) {
  if (finding.also && !finding.others) return titlesOnly(finding.also);
  const shown = new Set([finding.title, finding.detail, finding.fix]);
  const ifNew = (text: string | undefined) => (shown.has(text) ? undefined : shown.add(text) && text);
  return (finding.others ?? []).flatMap((member) => {
    const isInCode = member.verification !== 'unverified';
    if (inCodeOnly && !isInCode) return [];
    const [title, detail, fix] = [member.title, member.detail, member.fix].map(ifNew);
    const heading = `Also reported by ${member.lane}${isInCode ? '' : ' (not found in the code)'}: ${member.title}`;
    return title || detail || fix ? [{ heading, detail, fix }] : [];
  });
}

/** For a result of release 1.0.0, which kept only the titles of the other claims. */
const titlesOnly = (also: string[]) => [
  { heading: `Also reported as: ${also.join('; ')}`, detail: undefined, fix: undefined },
];

export function countBySeverity(result: ReviewResult): string {
  const findings = findingsInChange(result);
  const outside = result.findings.length - findings.length;
  const parts = SEVERITIES.flatMap((severity) => {
    const { length } = findings.filter((finding) => finding.severity === severity);
    return length ? [`${length} ${severity}`] : [];
  });
  const inside = parts.length ? `${count(findings.length, 'finding')}: ${parts.join(', ')}` : 'No findings';
  return outside > 0 ? `${inside}, and ${outside} outside the change` : inside;
}

/** What a merged task's row says of its lesser findings. `more` is how many of them `named` leaves out. */
export function describeLesser({ counts, first }: LesserFindings) {
  const total = Object.values(counts).reduce((sum, some) => sum + some, 0);
  const parts = SEVERITIES.flatMap((severity) => (counts[severity] ? [`${counts[severity]} ${severity}`] : []));
  return {
    heading: `${count(total, 'finding')} left open: ${parts.join(', ')}`,
    named: first.map((one) => `[${one.severity}] ${one.title}${one.file && ` (${placeOf(one)})`}`),
    more: total - first.length,
  };
}

export const outcomeOf = (lane: LaneSummary): string => (lane.not_started ? 'NOT STARTED' : lane.outcome);

/** For a list with no column headings, where "clean" would read as "found nothing". */
export const describeOutcome = (lane: LaneSummary): string =>
  outcomeOf(lane) + (lane.compliance && lane.compliance !== 'clean' ? `, compliance ${lane.compliance}` : '');

/** Who read an agent's lane, where its name does not say. */
export const readerOf = ({ name, by }: { name: string; by?: string | null }): string | undefined =>
  by && isAgentLane(name) && by !== agentOfLane(name) ? by : undefined;

export function laneNote({ carried_from, by, reason, uncovered = [], confidence, clear }: LaneSummary): string {
  return [
    carried_from && `read ${shortSha(carried_from)}`,
    by,
    reason,
    uncovered.length > 0 && `${count(uncovered.length, 'file')} not covered`,
    confidence !== undefined && `${percent(confidence)} confident`,
    clear && `found sound: ${clear.join('; ')}`,
  ]
    .filter(Boolean)
    .join(' · ');
}

/** What has a line each, below the findings. */
export const listLeftOut = ({ findings, unseen, skipped }: ReviewResult) =>
  [
    {
      heading: 'Outside the change',
      files: findings
        .filter(isOutsideChange)
        .map((one) => ({ file: placeOf(one), why: `${one.title} (${one.severity}, ${one.id})` })),
    },
    { heading: 'Went unseen', files: unseen },
    { heading: 'Skipped, and not counted', files: skipped },
  ].filter(({ files }) => files.length > 0);

/** The lines of a finding's code, each with its number, padded to one width. */
export function numberLines({ code, line }: Finding): [string, string][] {
  if (!code || !line) return [];
  const lines = code.split('\n');
  const width = String(line + lines.length - 1).length;
  return lines.map((text, n) => [String(line + n).padStart(width), text]);
}

export type Answered = Pick<Finding, 'answer' | 'answered_by'>;

export const answerLead = ({ answered_by = 'Jules' }: Answered) => `${answered_by} answered: `;

export const describeAnswer = (about: Answered) => about.answer && answerLead(about) + about.answer;

/** An earlier finding's answer, unless it was raised again and the answer is shown there. */
export const describeEarlierAnswer = (old: Finding, { findings }: ReviewResult): string =>
  old.answer && !findings.some(({ id }) => id === old.id) ? ` · ${describeAnswer(old)}` : '';
