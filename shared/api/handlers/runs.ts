import { UserError } from '../../base/errors.ts';
import { deleteTasks } from '../../commands/delete.ts';
import { editPlan, readPlan } from '../../commands/edit-plan.ts';
import { importSession } from '../../commands/import-session.ts';
import { importRun } from '../../commands/import-state.ts';
import { takePull } from '../../commands/intake/pull.ts';
import { startIssues } from '../../commands/issues.ts';
import { previewPlan, startNextTask, startRun } from '../../commands/run.ts';
import type { Policy } from '../../settings/policy.ts';
import { describeRequiredLanes } from '../../settings/required-lanes.ts';
import { listAllRuns, listOpenRuns, readRun } from '../listing.ts';
import { taskView } from '../present.ts';
import { type Call, type Handlers, inEitherScope } from './call.ts';

const runInPath = ({ repo, params }: Call) => ({ repo, runId: params.run ?? '' });

/** Who asks for new work, and under which policy. Only an override may skip the review. */
function requesterOf({ repo, by, override, services: { settings } }: Call, policy: Policy) {
  if (policy.skip_review && settings.required_lanes.length > 0)
    throw new UserError('forbidden', `${describeRequiredLanes(settings)} Ask again without skip_review.`);
  if (policy.skip_review && !override)
    throw new UserError('forbidden', 'Skipping the review is an override. Use the same route under /v1/overrides.');
  return { repo, by, policy };
}

export const RUN_HANDLERS = {
  ...inEitherScope('/runs', async (call, { idempotency_key: key, policy, ...input }) =>
    readRun(call.services, await startRun(call.services, { ...input, key, ...requesterOf(call, policy) })),
  ),
  'GET /v1/repos/{owner}/{name}/runs': ({ services, repo }, { all, cursor }) =>
    (all === 'true' ? listAllRuns : listOpenRuns)(services, repo, cursor),
  'GET /v1/repos/{owner}/{name}/runs/{run}': (call) => readRun(call.services, runInPath(call)),
  'DELETE /v1/repos/{owner}/{name}/runs/{run}': async (call) => {
    await readRun(call.services, runInPath(call));
    return { deleted: await deleteTasks(call.services, runInPath(call)) };
  },
  ...inEitherScope('/runs/{run}/next', async (call, { automation_mode }) => {
    await readRun(call.services, runInPath(call));
    return taskView(await startNextTask(call.services, runInPath(call), call, automation_mode));
  }),
  ...inEitherScope('/issues', async (call, { policy, dry_run: dryRun, ...input }) =>
    startIssues(call.services, { ...input, dryRun, ...requesterOf(call, policy) }),
  ),
  ...inEitherScope('/pulls', (call, { pull_request: number, policy, dry_run: dryRun, priority }) =>
    takePull(call.services, { number, dryRun, priority, ...requesterOf(call, policy) }),
  ),
  'GET /v1/repos/{owner}/{name}/runs/{run}/plan': (call) => readPlan(call.services, runInPath(call)),
  ...inEitherScope('/runs/{run}/plan', async (call, input) => {
    const changes = await editPlan(call.services, runInPath(call), { ...input, by: call.by, override: call.override });
    return { ...changes, run: await readRun(call.services, runInPath(call)) };
  }),
  'POST /v1/repos/{owner}/{name}/plan-preview': ({ services }, input) => previewPlan(services, input),
  ...inEitherScope('/imports', async (call, { session, policy }) => {
    const { run, ...rest } = await importSession(call.services, requesterOf(call, policy), session);
    return { ...rest, run: await readRun(call.services, run) };
  }),
  'POST /v1/overrides/{owner}/{name}/state': async ({ services, repo, by }, { run, ...rest }) => ({
    created: await importRun(services, { ...rest, repo, by }, run),
  }),
} satisfies Partial<Handlers>;
