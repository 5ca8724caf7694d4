import { changedPaths, commitsBetween, mergeBase, mergeTrees } from '../history.ts';
import { found, type Pull, refuse } from './model.ts';
import type { Repo } from './repo.ts';

export type MergeMethod = 'merge' | 'squash' | 'rebase';

export interface Protection {
  /** Names of check runs or statuses that must be green. */
  requiredChecks?: string[];
  requireApproval?: boolean;
  /** The head must contain the base branch's head. */
  upToDate?: boolean;
  /** The REST API shows a ruleset's queue, and not that of a `classic` protection rule. */
  mergeQueue?: boolean | 'classic';
  /** The credential may merge past the queue. */
  mayBypass?: boolean;
  /** How long a request to the queue stays pending. */
  queueAnswerMs?: number;
  /** What a pull request that is ready for the queue reads as. Users report both. */
  readyForQueue?: 'clean' | 'blocked';
  /** A rule can narrow the methods further than the repository's settings show. */
  mergeMethods?: MergeMethod[];
}

export const HEAD_MOVED = 'Head branch was modified. Review and try the merge again.';
const METHOD_NAMES = { merge: 'Merge commits', squash: 'Squash merges', rebase: 'Rebase merges' };

export function requireAllowedMethod(repo: Repo, pull: Pull, method: MergeMethod) {
  const lists = [repo.mergeMethods, repo.protection[pull.base]?.mergeMethods];
  if (lists.some((allowed) => allowed && !allowed.includes(method)))
    refuse(405, `${METHOD_NAMES[method]} are not allowed on this repository.`);
}

function results(repo: Repo, { head }: Pull) {
  return [
    ...repo
      .checks(head.sha)
      .map(({ name, conclusion = '' }) => ({ name, green: /success|neutral|skipped/.test(conclusion) })),
    ...repo.statuses(head.sha).map(({ context, state }) => ({ name: context, green: state === 'success' })),
  ];
}

/** Why GitHub would not merge an open pull request, with the `mergeable_state` that shows it. */
export function obstacle(repo: Repo, pull: Pull): { state: string; message: string } | undefined {
  const base = repo.at(pull.base);
  if (mergeTrees(repo.git, base, pull.head).conflict)
    return { state: 'dirty', message: 'Pull Request is not mergeable' };
  if (pull.draft) return { state: 'draft', message: 'Pull Request is still a draft' };

  const { requiredChecks = [], requireApproval, upToDate } = repo.protection[pull.base] ?? {};
  if (upToDate && commitsBetween(pull.head, base).length > 0)
    return { state: 'behind', message: 'Head branch is not up to date with the base branch.' };
  const missing = requiredChecks.find(
    (check) => !results(repo, pull).some(({ name, green }) => name === check && green),
  );
  if (missing) return { state: 'blocked', message: `Required status check "${missing}" is expected.` };
  if (requireApproval && !repo.reviews.some(({ number, state }) => number === pull.number && state === 'APPROVED'))
    return { state: 'blocked', message: 'At least 1 approving review is required by reviewers with write access.' };
  return undefined;
}

/** The state is that for the caller: one who may not write workflows reads a change to one as blocked. */
export function mergeability(repo: Repo, pull: Pull, mayWriteWorkflows: boolean) {
  const paths = mayWriteWorkflows ? [] : changedPaths(mergeBase(repo.at(pull.base), pull.head).tree, pull.head.tree);
  if (paths.some((path) => path.startsWith('.github/workflows/')))
    return { mergeable: true, mergeable_state: 'blocked' };
  const ready = repo.protection[pull.base]?.readyForQueue ?? (repo.hasPreReceiveHooks ? 'has_hooks' : 'clean');
  const state = obstacle(repo, pull)?.state ?? (results(repo, pull).every(({ green }) => green) ? ready : 'unstable');
  return { mergeable: state !== 'dirty', mergeable_state: state };
}

/** Puts the pull request in its merge queue, or says why not. */
export function enqueue(repo: Repo, pull: Pull, expectedHead: unknown, by: string): string | undefined {
  const problem = expectedHead === pull.head.sha ? obstacle(repo, pull)?.message : HEAD_MOVED;
  if (!problem) repo.changePull(pull, { queued: true }, 'enqueued', by);
  return problem;
}

/** GitHub makes the commit a moment after it has answered, and only if the head has not moved meanwhile. */
export function updateBranch(repo: Repo, pull: Pull, expectedHead: string, by: string) {
  const base = repo.at(pull.base);
  if (expectedHead !== pull.head.sha) refuse(422, 'expected head sha didn’t match current head ref.');
  if (commitsBetween(pull.head, base).length === 0) refuse(422, 'There are no new commits on the base branch.');
  if (mergeTrees(repo.git, base, pull.head).conflict) refuse(422, 'merge conflict between base and head');
  const message = `Merge branch '${pull.base}' into ${pull.branch}`;
  setImmediate(() => expectedHead === pull.head.sha && repo.commit(pull.branch, {}, { merge: base.sha, message, by }));
}

export function mergePull(repo: Repo, pull: Pull, method: string, by: string, worded?: string): string {
  const { git } = repo;
  const base = repo.at(pull.base);
  const { tree, conflict } = mergeTrees(git, base, pull.head);
  if (conflict || pull.state !== 'open') refuse(405, 'Pull Request is not mergeable');

  let parent = base;
  // A repository can have its squashes worded from the description.
  let message =
    worded ?? [`${pull.title} (#${pull.number})`, method === 'squash' && pull.body].filter(Boolean).join('\n\n');
  if (method === 'rebase') {
    for (const commit of commitsBetween(base, pull.head).slice(0, -1))
      parent = git.commit(mergeTrees(git, base, commit).tree, [parent], commit.message);
    message = pull.head.message;
  }
  const commit = git.commit(tree, method === 'merge' ? [base, pull.head] : [parent], message);
  const merge = { sha: commit.sha, head: pull.head.sha, method, by };
  repo.changePull(pull, { state: 'merged', queued: false, merge }, 'closed', by);
  repo.moveBranch(pull.base, commit, by);

  if (pull.base === repo.defaultBranch)
    for (const [, number] of pull.body.matchAll(/\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)/gi))
      if (repo.issues[Number(number) - 1]?.state === 'open') repo.close(Number(number), by);
  return commit.sha;
}

/** Opens the pull request that undoes a merged one, or says why not. */
export function revertPull(
  repo: Repo,
  pull: Pull,
  wording: { title: string; body: string },
  by: string,
): Pull | string {
  if (!pull.merge) return 'Pull request is not merged';
  const [merged, branch] = [repo.at(pull.merge.sha), `revert-${pull.number}-${pull.branch}`];
  const undone = repo.git.commit(found(merged.parents[0]).tree, [merged], wording.title);
  const { tree, conflict } = mergeTrees(repo.git, repo.at(pull.base), undone);
  if (conflict) return 'Sorry, this pull request couldn’t be reverted automatically.';
  repo.moveBranch(branch, repo.git.commit(tree, [repo.at(pull.base)], wording.title), by);
  return repo.openPull({ ...wording, branch, base: pull.base, author: by });
}
