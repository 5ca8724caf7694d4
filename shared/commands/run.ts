import { UserError } from '../base/errors.ts';
import { digest } from '../base/ids.ts';
import { iso, SECOND } from '../base/time.ts';
import { withAgents } from '../services/agents.ts';
import type { Services } from '../services/services.ts';
import type { Policy } from '../settings/policy.ts';
import { authorOf } from '../settings/policy.ts';
import { requireTaskFits, sessionsOfFirstReview } from '../settings/session-limits.ts';
import { type RunRef, runs } from '../task/record/task.ts';
import { addPlanned, addRun, draftTasks } from '../task/run/add.ts';
import { requireSoundPlan } from '../task/run/dependencies.ts';
import { runIdFor } from '../task/run/ids.ts';
import { type Plan, singleTask } from '../task/run/plan.ts';
import { planRequest } from '../task/run/plan-questions.ts';
import { preflight } from '../task/run/preflight.ts';
import { startReadyTasks } from '../task/run/start-next.ts';

interface RunRequest {
  repo: string;
  by: string;
  key: string;
  request: string;
  base?: string;
  plan?: Plan | 'model';
  policy: Policy;
  priority?: number;
  issue?: number;
  /** Shown in place of the plan's, and no part of the prompt. */
  title?: string;
}

/** API Gateway allows 30 s. */
const PREVIEW_MS = 25 * SECOND;

type Proposal = Pick<RunRequest, 'request' | 'plan' | 'policy'>;

function requireRunnable({ settings }: Services, { plan, policy }: Omit<Proposal, 'request'>): void {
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
  { repo, by, key, request, plan, priority, issue, title, ...asked }: RunRequest,
): Promise<RunRef> {
  const policy = await withAgents(services, asked.policy);
  requireRunnable(services, { plan, policy });
  const base = await preflight(services, repo, policy, asked.base);
  const run = {
    repo,
    runId: await runIdFor(services, repo, key, issue ? '' : digest(request, plan, asked.policy, asked.base)),
  };
  if (!(await runs.read(services, run))) {
    const { strategy, tasks: planned } = typeof plan === 'object' ? plan : singleTask(request);
    await addPlanned(
      services,
      draftTasks({ ...run, owner: by, base, policy, priority, issue, title, needsPlan: plan === 'model' }, planned),
    );
    await addRun(services, { repo, id: run.runId, owner: by, strategy, createdAt: iso() }, request);
  }
  await startReadyTasks(services, run, { by });
  return run;
}
