import { listRunsAction } from '../base/actions.ts';
import { UserError } from '../base/errors.ts';
import { digest } from '../base/ids.ts';
import { iso, SECOND } from '../base/time.ts';
import { withAgents } from '../services/agents.ts';
import type { Services } from '../services/services.ts';
import { authorOf, type Policy } from '../settings/policy.ts';
import { requireTaskFits, sessionsOfFirstReview } from '../settings/session-limits.ts';
import { retryOnConflict } from '../store/doc.ts';
import { taskRefusal } from '../task/record/actions.ts';
import { dependantsOf, isUnfinished, upstreamOf } from '../task/record/graph.ts';
import type { Origin } from '../task/record/parts/run.ts';
import { saveTask } from '../task/record/save.ts';
import { type RunRef, runs, type Task } from '../task/record/task.ts';
import { addPlanned, addRun, draftTasks, runIdFor } from '../task/run/add.ts';
import { requireSoundPlan } from '../task/run/dependencies.ts';
import { readWholeRun } from '../task/run/pending-edit.ts';
import { type Plan, singleTask } from '../task/run/plan.ts';
import { planRequest } from '../task/run/plan-questions.ts';
import { preflight } from '../task/run/preflight.ts';
import { startReadyTasks, startTask } from '../task/run/start-next.ts';
import { requireOverrideToSteer } from './act-on-task.ts';

interface RunRequest {
  repo: string;
  by: string;
  key: string;
  request: string;
  base?: string;
  plan?: Plan | 'model';
  policy: Policy;
  priority?: number;
  origin?: Origin;
  /** Shown in place of the plan's, and no part of the prompt. */
  title?: string;
}

/** API Gateway allows 30 s. */
const PREVIEW_MS = 25 * SECOND;

type Proposal = Pick<RunRequest, 'request' | 'plan' | 'policy'>;

export function requireRunnable({ settings }: Services, { plan, policy }: Omit<Proposal, 'request'>): void {
  if (plan === 'model' && !settings.model)
    throw new UserError('bad_request', 'The service has no `model` to plan with. Set one, or send a plan.');
  if (typeof plan === 'object') requireSoundPlan(plan.tasks);
  requireTaskFits(settings, policy);
}

/** `run --dry-run`. */
export async function previewPlan(services: Services, { request, ...asked }: Proposal) {
  const proposal = { ...asked, policy: await withAgents(services, asked.policy) };
  requireRunnable(services, proposal);
  const plan =
    proposal.plan === 'model'
      ? await planRequest(await services.model(), request, { signal: AbortSignal.timeout(PREVIEW_MS) })
      : (proposal.plan ?? singleTask(request));
  return {
    plan,
    agent: authorOf(proposal.policy),
    sessions: plan.tasks.length * (1 + sessionsOfFirstReview(proposal.policy, services.settings)),
  };
}

/** `run`. Every write here can be repeated. The run's own item comes last, so a run is either whole or not there. */
export async function startRun(
  services: Services,
  { repo, by, key, request, plan, priority, origin, title, ...asked }: RunRequest,
): Promise<RunRef> {
  const policy = await withAgents(services, asked.policy);
  requireRunnable(services, { plan, policy });
  const base = await preflight(services, repo, policy, asked.base);
  const requestDigest = origin ? '' : digest(request, plan, asked.policy, asked.base);
  const run = { repo, runId: await runIdFor(services, repo, key, requestDigest) };
  if (!(await runs.read(services, run))) {
    const { strategy, tasks: planned } = typeof plan === 'object' ? plan : singleTask(request);
    const shared = { ...run, ...origin, owner: by, base, policy, priority, title, needsPlan: plan === 'model' };
    await addPlanned(services, draftTasks(shared, planned));
    await addRun(services, { repo, id: run.runId, owner: by, strategy, createdAt: iso() }, request);
  }
  await startReadyTasks(services, run, { by });
  return run;
}

/** `next`: a person may go past a task that failed or made no pull request, but not past one that is under way. */
export function startNextTask(
  services: Services,
  ref: RunRef,
  { by, override }: { by: string; override: boolean },
  mode?: Policy['automation_mode'],
): Promise<Task> {
  return retryOnConflict(services, async () => {
    const { run, docs, all } = await readWholeRun(services, ref);
    requireOverrideToSteer(all, override);
    const foremost = docs.filter(({ value }) => isUnfinished(value) && !upstreamOf(value, all).some(isUnfinished));
    const firstThatIs = (status: string) => foremost.find(({ value }) => value.status === status);
    const doc = firstThatIs('planned') ?? firstThatIs('dispatching') ?? foremost[0];
    if (!run || !doc)
      throw new UserError('conflict', `${ref.runId} has no task left to dispatch.`, [listRunsAction(ref.repo)]);
    const { status, policy } = doc.value;
    if (status !== 'planned' && status !== 'dispatching')
      throw taskRefusal(doc.value, `is still ${status}. The next task starts by itself once that one is merged.`);
    // The person has moved the run on, so the held tasks follow in their turn.
    const dependants = dependantsOf(doc.value, all);
    for (const held of docs.filter(({ value }) => value.status === 'planned' && dependants.includes(value)))
      await saveTask(services, held, { watchOnly: undefined });
    await startTask(services, run, doc, { policy: { ...policy, automation_mode: mode ?? policy.automation_mode } }, by);
    return doc.value;
  });
}
