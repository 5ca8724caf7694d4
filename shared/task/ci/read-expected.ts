import { type Comparison, pathsOf } from '../../base/code-source.ts';
import { ignoreFailures } from '../../base/errors.ts';
import type { Check, PullRequest, Repository } from '../../github/github.ts';
import type { Task } from '../record/task.ts';
import type { History } from './base.ts';
import { inState, thatRun } from './checks.ts';
import { readCiConfig } from './config.ts';
import type { Expectations } from './expected.ts';

export const readComparison = (github: Repository, from: string, to: string) =>
  github.compare(from, to).catch(ignoreFailures('not_found', 'rejected', 'too_large'));

/** Undefined if GitHub does not list them all. */
export const pathsIn = (change?: Comparison) =>
  change && !change.truncated ? change.files.flatMap(pathsOf) : undefined;

const readChangedPaths = (github: Repository, from: string, to: string) =>
  readComparison(github, from, to).then(pathsIn);

interface Known {
  pull: PullRequest;
  checks: Check[];
  baseHead: string;
  onBase: History;
  paths?: string[];
}

export async function readExpectations(github: Repository, task: Task, known: Known): Promise<Expectations> {
  const { pull, checks, baseHead, onBase, paths } = known;
  const config = await readCiConfig(github, baseHead);
  // A pull request runs its own copy of a workflow that it changes.
  for (const file of config.workflows.keys()) if (paths?.includes(file)) config.workflows.set(file, undefined);
  const filtersPushes = [...config.workflows.values()].some((on) => on?.push?.paths ?? on?.push?.['paths-ignore']);
  const readEarlier = async (head: string) => ({
    head,
    // GitHub forgets a commit that a forced push left behind.
    checks: (await github.checks(head).catch(ignoreFailures('rejected'))) ?? [],
    pushedPaths: filtersPushes ? await readChangedPaths(github, head, pull.head) : undefined,
  });
  // GitHub calls a pull request blocked while a required check is missing. One that we cannot read would seem missing for ever.
  const mayLackRequired = pull.mergeState === 'blocked' || thatRun(checks).length === 0;
  const canTell = inState(checks, 'unreadable').length === 0;
  return {
    config,
    push: { base: pull.baseBranch, branch: pull.headBranch, paths },
    wasDraft: (task.pull?.readyAt ?? 0) > (task.pull?.seenAt ?? 0),
    onBase: onBase[0]?.checks ?? [],
    required: mayLackRequired && canTell ? await github.requiredChecks(pull.baseBranch) : [],
    earlier: await Promise.all((task.pull?.earlierHeads ?? []).filter((head) => head !== pull.head).map(readEarlier)),
  };
}
