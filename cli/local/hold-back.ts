import {
  type Coverage,
  isScanner,
  isTrusted,
  type LaneResult,
  type ReviewResult,
} from '../../shared/review/findings/result.ts';
import { isInScope } from '../../shared/review/findings/verify/scope.ts';
import type { AgentLane } from '../../shared/settings/lane-kinds.ts';

export const failAll = (lanes: AgentLane[], reason: string): LaneResult[] =>
  lanes.map((name) => ({ name, outcome: 'FAILED', reason, findings: [], fixed: [] }));

/** The lanes' reports if the change must not leave this machine. `scanned` is the scanner's own result. */
export function holdBack(
  agent: string,
  lanes: AgentLane[],
  scanned: ReviewResult,
  coverage: Coverage,
): LaneResult[] | undefined {
  const changes = new Map(coverage.lines?.map((lines) => [lines.file, lines]));
  const secret = scanned.findings.find((one) => one.secret && !one.dismissed && isInScope(one, changes));
  if (secret) return failAll(lanes, `Nothing was sent to ${agent}, because ${secret.id} looks like a secret.`);
  if (!scanned.lanes.some((lane) => isScanner(lane) && isTrusted(lane)))
    return failAll(lanes, `Nothing was sent to ${agent}, because the search for secrets did not complete.`);
}
