/** Which agent does a piece of work, and how it is reached. */

import type { Agent } from '../agents/agent.ts';
import { runnerAgent } from '../agents/runner-agent.ts';
import { ServiceError, UserError } from '../base/errors.ts';
import {
  type AgentChoice,
  agentsIn,
  findAgentSpec,
  firstAgent,
  JULES,
  knownAgents,
  whyOnlyReviews,
} from '../settings/agents.ts';
import { describeNoAgent } from '../settings/no-agent.ts';
import type { Policy, ReviewPolicy } from '../settings/policy.ts';
import { hasAgentLanes } from '../settings/session-limits.ts';
import type { Settings } from '../settings/settings.ts';
import type { RunnerCheck } from './runtime.ts';
import type { Services } from './services.ts';

const noRunner = (name: string) =>
  `${name} needs a runner, and a deployment has none. Unset \`url\` to work on the embedded host, or use --agent ${JULES}.`;

const unknownAgent = (settings: Settings, name: string) =>
  `There is no agent "${name}". Choose from ${knownAgents(settings).join(', ')}, or describe it under [agents.${name}] in your own settings.`;

/** What an agent needs of the runner's machine: its program, its login and its confinement. */
export async function checkRunnerAgent(
  { settings, runner }: Services,
  name: string,
  work: 'code' | 'review',
): Promise<RunnerCheck[]> {
  const onlyReviews = work === 'code' && whyOnlyReviews(settings, name);
  if (onlyReviews) return [{ name: 'Agent', ok: false, detail: onlyReviews }];
  if (!runner) return [{ name: 'Runner', ok: false, detail: noRunner(name) }];
  if (!findAgentSpec(settings, name)) return [{ name: 'Agent', ok: false, detail: unknownAgent(settings, name) }];
  return runner.check(name, work);
}

/** One agent that is ready is enough, since work moves past the others. A name that can never do is a mistake wherever it stands. */
async function requireAnyReady(services: Services, names: string[], work: 'code' | 'review'): Promise<void> {
  const { settings } = services;
  for (const name of names) {
    const mistake = knownAgents(settings).includes(name)
      ? work === 'code' && whyOnlyReviews(settings, name)
      : services.runner && unknownAgent(settings, name);
    if (mistake) throw new ServiceError('rejected', mistake);
  }
  const reasons = new Set<string>();
  for (const name of names) {
    const faults = (await checkRunnerAgent(services, name, work)).filter(({ ok }) => !ok);
    if (faults.length === 0) return;
    for (const { detail } of faults) reasons.add(detail);
  }
  throw new ServiceError('rejected', [...reasons].join(' '));
}

/** With a list, each job of a session goes to one of those agents that has room. */
export function agentNamed(services: Services, choice: AgentChoice): Agent {
  if (firstAgent(choice) === JULES) return services.jules;
  const names = agentsIn(choice);
  return runnerAgent({
    names,
    store: services,
    settings: services.settings,
    github: services.github,
    wakeRunner: (news) => services.runner?.wake(news),
    requireReady: (_repo, work) => requireAnyReady(services, names, work),
  });
}

/** The agent of work that names none. A deployment has only Jules, and its work waits until it has the key. */
export async function findDefaultAgent({ settings, embedded, keys }: Services): Promise<AgentChoice | undefined> {
  return settings.agent ?? (!embedded || (await keys.read()).jules_api_key ? JULES : undefined);
}

async function requireDefaultAgent(services: Services): Promise<AgentChoice> {
  const agent = await findDefaultAgent(services);
  if (!agent) throw new UserError('bad_request', describeNoAgent());
  return agent;
}

/** The policy with its agents named, as a task stores it. */
export async function withAgents(services: Services, policy: Policy): Promise<Policy> {
  const agent = policy.agent ?? (await requireDefaultAgent(services));
  return { ...policy, agent, review_agent: policy.review_agent ?? services.settings.review_agent };
}

/** The same for a review with no task. One that has no agent's lane needs no agent. */
export async function withReviewer(services: Services, policy: ReviewPolicy): Promise<ReviewPolicy> {
  if (!hasAgentLanes(policy, services.settings)) return policy;
  const review_agent = policy.review_agent ?? services.settings.review_agent ?? (await requireDefaultAgent(services));
  return { ...policy, review_agent };
}

/** Work that Jules made is Jules's to fix, but the agent that is asked for, or set, reviews it. */
export const asWorkOfJules = ({ settings }: Services, policy: Policy): Policy => ({
  ...policy,
  agent: JULES,
  review_agent: policy.review_agent ?? settings.review_agent ?? policy.agent ?? settings.agent,
});

/** Whether work that names no agent, or triggered work, would reach Jules. */
export async function defaultsToJules(services: Services): Promise<boolean> {
  const { review_agent, triggers } = services.settings;
  const named = [await findDefaultAgent(services), review_agent, triggers.policy.agent, triggers.policy.review_agent];
  return named.flat().includes(JULES);
}
