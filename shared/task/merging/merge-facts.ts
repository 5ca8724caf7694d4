import { ignoreFailures } from '../../base/errors.ts';
import type { PullRequest } from '../../github/github.ts';
import type { Services } from '../../services/services.ts';
import { readPullFacts } from '../coding/repair.ts';
import { pullFrom } from '../pull/pull.ts';
import type { Task } from '../record/task.ts';
import type { MergeFacts } from './merge-rules.ts';

export async function readMergeFacts(services: Services, task: Task, pull: PullRequest): Promise<MergeFacts> {
  const github = services.github(task.repo);
  const [shown, otherPulls, baseHead] = await Promise.all([
    readPullFacts(services, task, pull),
    listOpenSiblings(services, task),
    task.policy.merge_fresh ? github.branchHead(pull.baseBranch) : undefined,
  ]);
  const facts = { ...shown, otherPulls, lacksBaseHead: baseHead !== undefined && baseHead !== task.pull?.mergeBase };
  if (pull.mergeState !== 'blocked' || !(await github.hasMergeQueue(pull.baseBranch))) return facts;
  return { ...facts, blockedQueue: { approvals: await github.approvals(pull.number) } };
}

async function listOpenSiblings(services: Services, { repo, session }: Task): Promise<string[]> {
  const urls = session?.otherPulls ?? [];
  const pulls = await Promise.all(
    urls.map((url) => services.github(repo).pull(pullFrom({ url }).number).catch(ignoreFailures('not_found'))),
  );
  return urls.filter((_, index) => pulls[index]?.state === 'open');
}
