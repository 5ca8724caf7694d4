import { randomUUID } from 'node:crypto';
import {
  type Coverage,
  isScanner,
  isTrusted,
  type LaneResult,
  type ReviewResult,
} from '../../shared/review/findings/result.ts';
import { isInScope } from '../../shared/review/findings/verify/scope.ts';
import type { UnpushedChange } from '../../shared/review/unpushed.ts';
import type { AgentLane } from '../../shared/settings/lane-kinds.ts';
import { followOwnReview } from '../commands/follow-review.ts';
import type { Context } from '../context.ts';
import type { Base } from './base.ts';

const failAll = (lanes: AgentLane[], reason: string): LaneResult[] =>
  lanes.map((name) => ({ name, outcome: 'FAILED', reason, findings: [], fixed: [] }));

/** The lanes' reports if the change must not leave this machine. `scanned` is the scanner's own result. */
export function holdBack(lanes: AgentLane[], scanned: ReviewResult, coverage: Coverage): LaneResult[] | undefined {
  const changes = new Map(coverage.lines?.map((lines) => [lines.file, lines]));
  const secret = scanned.findings.find((one) => one.secret && !one.dismissed && isInScope(one, changes));
  if (secret) return failAll(lanes, `Nothing was sent to Jules, because ${secret.id} looks like a secret.`);
  if (!scanned.lanes.some((lane) => isScanner(lane) && isTrusted(lane)))
    return failAll(lanes, 'Nothing was sent to Jules, because the search for secrets did not complete.');
}

/** Has the service run Jules's lanes on the diff, and returns their reports unverified. */
export async function runJulesLanes(
  ctx: Context,
  lanes: AgentLane[],
  { head, base, change }: { head: string; base: Base; change: UnpushedChange },
): Promise<LaneResult[]> {
  const earlier = change.earlier.map(({ secret: _digest, ...finding }) => finding);
  const branch = base.name.replace(/^origin\//, '');
  const starting = ctx.call(
    'POST /v1/repos/{owner}/{name}/unpushed-reviews',
    {},
    {
      idempotency_key: randomUUID(),
      snapshot: head,
      // A revision such as `HEAD~2` names no branch for Jules to start from.
      base: /[~^:{]/.test(branch) ? undefined : branch,
      merge_base: base.mergeBase,
      lanes,
      full: ctx.flags.full,
      change: { ...change, earlier },
    },
  );
  ctx.ui.note(`Reviewing with Jules: ${lanes.join(', ')}…`);
  const view = await followOwnReview(ctx, starting);
  return view.reports ?? failAll(lanes, view.reason ?? `The review is ${view.status}.`);
}
