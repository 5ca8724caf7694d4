import { ignoreFailures } from '../../base/errors.ts';
import type { PullRequest, Repository } from '../../github/github.ts';
import type { Services } from '../../services/services.ts';
import { readBaseCi } from '../ci/base.ts';
import { thatRun } from '../ci/checks.ts';
import { pathsIn, readComparison, readExpectations } from '../ci/read-expected.ts';
import type { PullFacts } from '../coding/repair.ts';
import { pullFrom } from '../pull/pull.ts';
import type { Task } from '../record/task.ts';
import { readHolds } from './holds.ts';
import { HEAD_MOVED, lookAgain, type MergeFacts, type Obstacle } from './merge-rules.ts';
import { findMissedMerge, readMergeCalls } from './our-merges.ts';

/** Adds what only a merge needs to know. */
export async function readMergeFacts(services: Services, task: Task, known: PullFacts): Promise<MergeFacts> {
  const github = services.github(task.repo);
  const { pull, checks } = known;
  const mergeBase = task.pull?.mergeBase ?? pull.baseBranch;
  const [mergeCalls, onBase, change, otherPulls] = await Promise.all([
    readMergeCalls(services, task.repo, pull.baseBranch),
    known.onBase.length > 0 ? known.onBase : readBaseCi(github, task, pull, checks),
    readComparison(github, mergeBase, pull.head),
    listOpenSiblings(services, task),
  ]);
  const baseHead = onBase[0]?.commit ?? mergeBase;
  const paths = pathsIn(change);
  const [expected, hold, missedMerge, whyBlocked] = await Promise.all([
    readExpectations(github, task, { pull, checks, baseHead, onBase, paths }),
    readHolds(github, task, pull, { baseHead, change, paths }),
    thatRun(checks).length > 0 || task.passed?.wasChecked
      ? findMissedMerge(github, mergeCalls, pull, { mergeBase, baseHead })
      : undefined,
    pull.mergeState === 'blocked' && readWhyBlocked(github, pull, paths),
  ]);
  const isEmpty = paths?.length === 0;
  return { ...known, onBase, baseHead, isEmpty, expected, hold, mergeCalls, missedMerge, otherPulls, ...whyBlocked };
}

async function readWhyBlocked(
  github: Repository,
  pull: PullRequest,
  paths: string[] = [],
): Promise<Partial<MergeFacts>> {
  const reviews = (await github.hasMergeQueue(pull.baseBranch)) && (await github.reviews(pull.number));
  const changesWorkflow = paths.some((path) => path.startsWith('.github/workflows/'));
  return {
    ...(reviews && {
      blockedQueue: { approvals: reviews.filter(({ state }) => state === 'APPROVED').map(({ id }) => id) },
    }),
    ...(changesWorkflow && { blockedWorkflow: { canWrite: (await github.credential()).canWriteWorkflows } }),
  };
}

async function listOpenSiblings(services: Services, { repo, session }: Task): Promise<string[]> {
  const urls = session?.otherPulls ?? [];
  const pulls = await Promise.all(
    urls.map((url) => services.github(repo).pull(pullFrom({ url }).number).catch(ignoreFailures('not_found'))),
  );
  return urls.filter((_, index) => pulls[index]?.state === 'open');
}

/** GitHub's calls to merge or update name a head but no base, so the pull request is the last thing read before each. */
export async function findLastMomentChange(github: Repository, { pull }: PullFacts): Promise<Obstacle | undefined> {
  const now = await github.pull(pull.number);
  if (now.head !== pull.head) return HEAD_MOVED;
  if (now.baseBranch !== pull.baseBranch) return lookAgain(`The pull request now goes into ${now.baseBranch}.`);
  if (now.activity !== pull.activity) return lookAgain('Somebody has just written on the pull request.', 1);
  // An administrator's call would go past a rule that has only just come to hold.
  if (now.mergeState === 'blocked' && pull.mergeState !== 'blocked')
    return lookAgain('A protection rule has just come to hold the merge.', 1);
}
