import type { Commit, Entry, Git, Tree } from './git.ts';

function ancestors(tip: Commit): Set<Commit> {
  const found = new Set([tip]);
  for (const commit of found) for (const parent of commit.parents) found.add(parent);
  return found;
}

/** `base..head`, oldest first. */
export function commitsBetween(base: Commit, head: Commit): Commit[] {
  const known = ancestors(base);
  return [...ancestors(head)].filter((commit) => !known.has(commit)).sort((a, b) => a.order - b.order);
}

/** There always is one, because every commit descends from the repository's first. */
export function mergeBase(a: Commit, b: Commit): Commit {
  const known = ancestors(a);
  const common = [...ancestors(b)].filter((commit) => known.has(commit));
  return common.reduce((newest, commit) => (commit.order > newest.order ? commit : newest));
}

const same = (a?: Entry, b?: Entry) => a?.sha === b?.sha && a?.mode === b?.mode;

export const changedPaths = (from: Tree, to: Tree): string[] => [
  ...[...to.keys()].filter((path) => !same(from.get(path), to.get(path))),
  ...[...from.keys()].filter((path) => !to.has(path)),
];

/** After a conflict, a file that both sides changed stays as `ours` has it. */
export function mergeTrees(git: Git, ours: Commit, theirs: Commit): { tree: Tree; conflict: boolean } {
  const base = mergeBase(ours, theirs).tree;
  const tree = new Map(ours.tree);
  let overlap = false;
  for (const path of changedPaths(base, theirs.tree)) {
    const entry = theirs.tree.get(path);
    if (!same(tree.get(path), base.get(path))) overlap ||= !same(tree.get(path), entry);
    else if (entry) tree.set(path, entry);
    else tree.delete(path);
  }
  if (!overlap) return { tree, conflict: false };

  const { status, stdout } = git.run('merge-tree', '--write-tree', ours.sha, theirs.sha);
  if (status !== 0) return { tree, conflict: true };
  return { tree: git.listFiles(stdout.toString().trim()), conflict: false };
}
