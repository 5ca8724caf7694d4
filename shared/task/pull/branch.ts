/** Whether we may write to the branch of somebody else's pull request. That is asked when it is taken, and again before each write. */

import type { PullRequest, Repository } from '../../github/github.ts';

const MOST_NAMED = 5;
const named = (numbers: number[]) =>
  numbers
    .slice(0, MOST_NAMED)
    .map((number) => `#${number}`)
    .join(', ');

/** Why we may not, if so. A repair or an update would reach whoever else depends on the branch, with no review. */
export async function whyBranchIsNotOurs(github: Repository, pull: PullRequest): Promise<string | undefined> {
  const { number, headBranch: branch } = pull;
  if (pull.fromFork) return "Its branch is a fork's, so nothing is pushed to it.";
  const [{ defaultBranch }, isProtected, { into, from }] = await Promise.all([
    github.describe(),
    github.isProtected(branch),
    github.pullsOfBranch(branch),
  ]);
  const because = (fact: string) => `Its branch ${branch} ${fact}, so nothing is pushed to it.`;
  if (branch === defaultBranch) return because('is the default branch');
  if (isProtected) return because('is protected');
  if (into.length > 0) return because(`is the base of ${named(into)}`);
  const others = from.filter((other) => other !== number);
  if (others.length > 0) return because(`is also the head of ${named(others)}`);
}
