import { failedWith, ServiceError } from '../../base/errors.ts';
import { agentNamed, requireReviewersReady } from '../../services/agents.ts';
import type { Services } from '../../services/services.ts';
import { authorsOf, type Policy } from '../../settings/policy.ts';
import { reviewersOfFirstReview } from '../../settings/session-limits.ts';

export async function requireAgentsReady(services: Services, repo: string, policy: Policy): Promise<void> {
  await agentNamed(services, authorsOf(policy)).requireReady(repo, 'code');
  await requireReviewersReady(services, repo, reviewersOfFirstReview(policy, services.settings));
}

/** The base branch, once the agents and GitHub have all confirmed that a run could start. */
async function checkRepository(services: Services, repo: string, policy: Policy, base?: string): Promise<string> {
  const { github } = services;
  await requireAgentsReady(services, repo, policy);
  const branch = base ?? (await github(repo).describe()).defaultBranch;
  if (await github(repo).branchHead(branch)) return branch;
  // A repository that GitHub hides has no branches either, and this call says so.
  await github(repo).describe();
  const missing = `${repo} has no branch ${branch} on GitHub. Push it, or name another`;
  throw new ServiceError('not_found', `${missing} with --base.`, { plain: `${missing} base branch.` });
}

/** Only a mistake refuses a request. Through an outage, or until a deployment has its keys, the task waits instead. */
export async function preflight(services: Services, repo: string, policy: Policy, base?: string) {
  try {
    return await checkRepository(services, repo, policy, base);
  } catch (error) {
    if (failedWith(error, 'unavailable', 'rate_limit') || (failedWith(error, 'no_key') && !services.embedded))
      return base;
    throw error;
  }
}
