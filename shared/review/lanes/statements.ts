import type { Activity } from '../../agents/agent.ts';
import { LIMITS } from '../../base/limits.ts';
import { readStatement, type Statement } from '../findings/reports/report.ts';
import { type Claim, isBlocking } from '../findings/result.ts';
import { citesCode, objectsInProse, readsAsEnglish } from './phrases.ts';

/** Room for "The review is done.". Longer prose may take an approval back in words that no pattern here knows. */
const LEAD_IN_CHARS = 80;

/** A message or progress update of a lane. `index` is its place among the activities. */
export type LaneStatement = Statement & { index: number; isMessage: boolean };

export function statementsIn(activities: Activity[], commit: string): LaneStatement[] {
  return activities.flatMap(({ kind, text, detail }, index) => {
    if (kind !== 'agent_message' && kind !== 'progress') return [];
    // A title may be the start of the detail, cut off in the middle of the report.
    const words = detail ? `${text.split(/```|\{/, 1)[0]}\n${detail}` : text;
    return { ...readStatement(words, commit), index, isMessage: kind === 'agent_message' };
  });
}

export const attemptsReport = ({ fault, verdicts }: Statement) => fault?.kind !== 'none' || verdicts.length > 0;

/** Each finding once. Past the limit, the lesser ones give way. */
export function joinFindings(said: Statement[]): Claim[] {
  const findings = new Map(said.flatMap(({ findings }) => findings).map((one) => [JSON.stringify(one), one]));
  return [...findings.values()]
    .sort((a, b) => Number(isBlocking(b)) - Number(isBlocking(a)))
    .slice(0, LIMITS.findingsPerLane);
}

/** Why the latest words hold no well-formed report. */
export function findFault(latest: LaneStatement[]): string | undefined {
  const unusable = latest.find(({ fault }) => fault?.kind === 'unusable');
  if (unusable) return unusable.fault?.why;
  if (latest.every(({ fault }) => fault)) return 'The message holds no JSON report.';
}

/**
 * Why a lane that listed no blocker has not clearly approved. `earlier` is what it said before we asked for the block
 * alone, and is undefined until then. Its answer settles what was unclear, but takes no objection back.
 */
export function findDoubt(latest: LaneStatement[], earlier: LaneStatement[] | undefined): string | undefined {
  const objection = [...(earlier ?? []), ...latest].find((one) => one.objection)?.objection;
  if (objection) return `No blocker is listed, yet the reviewer said ${objection}.`;
  if (contradicts(latest) || contradicts(earlier ?? [])) return 'The reviewer both approved and did not.';
  if (latest.some(({ verdicts }) => verdicts.includes('request_changes')))
    return 'The verdict is no approval, yet no finding is critical or high.';
  if (!latest.some(({ approvesCommit }) => approvesCommit))
    return 'The report must state both its "verdict" and the "commit".';
  const unknown = latest.find((one) => one.unknownField)?.unknownField;
  if (unknown) return `The format has no field "${unknown}".`;

  const listsFindings = latest.some(({ findings }) => findings.length > 0);
  if (latest.some(({ prose }) => objectsInProse(prose, listsFindings)))
    return 'The text beside the approval declines the review or names a defect.';
  if (!earlier && saysMore(latest)) return 'There is more text than the report.';
}

function contradicts(said: LaneStatement[]): boolean {
  const verdicts = new Set(said.flatMap((one) => one.verdicts));
  return verdicts.has('approve') && (verdicts.has('request_changes') || verdicts.has('not_reviewed'));
}

function saysMore(said: LaneStatement[]): boolean {
  const first = said.findIndex(attemptsReport);
  return said.some(({ prose, isMessage, fault }, at) => {
    const mayObject = citesCode(prose) || !readsAsEnglish(prose);
    if (!fault) return prose.length > LEAD_IN_CHARS || mayObject;
    return isMessage && (at > first || mayObject);
  });
}
