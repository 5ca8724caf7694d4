import type { Repository } from '../../github/github.ts';
import type { Credential } from '../../github/setup.ts';
import { inState, namesOf } from '../../task/ci/checks.ts';
import { readCiConfig } from '../../task/ci/config.ts';
import { checksToStart } from '../../task/ci/expected.ts';
import { broken, type Diagnosis, healthy } from './diagnosis.ts';

const NO_CI = 'No CI runs on its pull requests, so an automatic merge rests on the review alone.';
const HOW_TO_ALLOW_RERUNS = 'a flaky job is not run again, and costs a fix round. That takes write access to Actions.';

/** Whether the repository has CI, and what the credential cannot see or do there. */
export async function checkCi(github: Repository, { appId, canWriteActions }: Credential): Promise<Diagnosis> {
  const { defaultBranch: base } = await github.describe();
  const head = await github.branchHead(base);
  if (!head) return healthy(`${base} has no commit yet, and so no CI.`);
  const onBase = await github.checks(head);
  const unreadable = namesOf(inState(onBase, 'unreadable'));
  // A fine-grained token cannot be given Checks.
  const toGrant = unreadable.filter((name) => appId || name !== 'Checks');
  if (toGrant.length > 0)
    return broken(`It cannot read all CI results. Give it read access to ${toGrant.join(' and ')}.`);

  const [config, required] = await Promise.all([readCiConfig(github, head), github.requiredChecks(base)]);
  const signs = checksToStart([], {
    config,
    required,
    onBase,
    earlier: [],
    push: { base, branch: 'jules-agent-task' },
  });
  const access =
    unreadable.length > 0
      ? "It can read workflow runs and commit statuses. A fine-grained token cannot read other Apps' checks, so a merge also waits until GitHub calls the pull request clean, and for you if those are the only CI."
      : 'It can read CI results.';
  if (signs.length === 0) return healthy(access, [NO_CI]);
  const advice = [
    canWriteActions === false && `It cannot write to Actions, so ${HOW_TO_ALLOW_RERUNS}`,
    canWriteActions === undefined &&
      `GitHub does not say whether it may write to Actions. If not, ${HOW_TO_ALLOW_RERUNS}`,
  ].filter((line) => line !== false);
  return healthy(
    `The repository has CI (${signs.join(', ')}), so no automatic merge goes without it. ${access}`,
    advice,
  );
}
