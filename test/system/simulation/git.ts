import { hash } from 'node:crypto';

const linesOf = (text) => text?.split('\n') ?? [];
const pathsOf = (...trees) => [...new Set(trees.flatMap((tree) => Object.keys(tree)))].sort();
const withoutDeleted = (entries) => Object.fromEntries(entries.filter(([, text]) => text !== undefined));

/** One hunk, with all of the file as its context. */
function diffFile(path, oldText, newText) {
  const [before, after] = [linesOf(oldText), linesOf(newText)];
  const rows = [];
  let kept = 0;
  for (const line of before) {
    const at = after.indexOf(line, kept);
    if (at < 0) {
      rows.push(`-${line}`);
      continue;
    }
    rows.push(...after.slice(kept, at).map((added) => `+${added}`), ` ${line}`);
    kept = at + 1;
  }
  rows.push(...after.slice(kept).map((added) => `+${added}`));
  const range = ({ length }) => `${Math.min(length, 1)},${length}`;
  return {
    path,
    status: oldText === undefined ? 'added' : newText === undefined ? 'removed' : 'modified',
    changes: rows.filter((row) => !row.startsWith(' ')).length,
    patch: [`@@ -${range(before)} +${range(after)} @@`, ...rows].join('\n'),
  };
}

/** A repository of small trees, each from path to text. Blobs, merge bases, diffs and conflicts all follow from them. */
export function simulatedGit() {
  const commits = new Map();
  const branches = new Map();
  /** Texts and trees, by their names. */
  const objects = new Map();
  const resolve = (ref) => branches.get(ref) ?? ref;
  const treeOf = (ref) => commits.get(resolve(ref)).tree;

  /** `history` is a commit and its ancestors. Names count up, so the greatest one in common is the merge base. */
  function mergeBase(one, other) {
    const { history } = commits.get(resolve(other));
    return commits.get(resolve(one)).history.findLast((sha) => history.includes(sha));
  }

  /** Merges by whole files. Where both sides changed one, the tree has `ours`, and `conflicts` names it. */
  function mergeTrees(ours, theirs) {
    const [base, mine, other] = [mergeBase(ours, theirs), ours, theirs].map(treeOf);
    const paths = pathsOf(base, mine, other);
    return {
      tree: withoutDeleted(paths.map((path) => [path, mine[path] === base[path] ? other[path] : mine[path]])),
      conflicts: paths.filter((path) => new Set([base[path], mine[path], other[path]]).size === 3),
    };
  }

  /** A commit on no branch. A path whose text is undefined is left out. */
  function write(parents, tree) {
    const sha = (commits.size + 1).toString(16).padStart(7, '0').padEnd(40, 'c');
    const ancestors = new Set(parents.flatMap((parent) => commits.get(resolve(parent)).history));
    const history = [...ancestors, sha].sort();
    commits.set(sha, { tree: withoutDeleted(Object.entries(tree)), parents: parents.map(resolve), history });
    return sha;
  }

  /** The tree of `onto`, with the lines that `tree` adds to `from` and without those that it removes. */
  function replay(from, tree, onto) {
    const [before, target] = [treeOf(from), treeOf(onto)];
    function replayFile(path) {
      if (tree[path] === before[path]) return target[path];
      if (target[path] === before[path] || tree[path] === undefined) return tree[path];
      const [old, own, theirs] = [before[path], tree[path], target[path]].map(linesOf);
      const kept = theirs.filter((line) => own.includes(line) || !old.includes(line));
      return [...new Set([...kept, ...own.filter((line) => !old.includes(line))])].join('\n');
    }
    return withoutDeleted(pathsOf(before, tree, target).map((path) => [path, replayFile(path)]));
  }

  return {
    branches,
    objects,
    write,
    replay,
    parentsOf: (ref) => commits.get(resolve(ref)).parents,
    contains: (ref, ancestor) => commits.get(resolve(ref)).history.includes(resolve(ancestor)),
    /** Gives the name of a text or a tree. */
    store(object) {
      const sha = hash('sha1', typeof object === 'string' ? object : JSON.stringify(Object.entries(object).sort()));
      objects.set(sha, object);
      return sha;
    },
    treeOf,
    mergeBase,
    mergeTrees,
    /** Moves the branch to a new commit. */
    commit: (branch, parents, tree) => branches.set(branch, write(parents, tree)).get(branch),
    blobs: (ref) =>
      new Map(Object.entries(treeOf(ref)).map(([path, text]) => [path, { mode: '100644', sha: hash('sha1', text) }])),
    compare(base, head) {
      const from = mergeBase(base, head);
      const [before, after] = [treeOf(from), treeOf(head)];
      const changed = pathsOf(before, after).filter((path) => before[path] !== after[path]);
      return {
        mergeBase: from,
        truncated: false,
        files: changed.map((path) => diffFile(path, before[path], after[path])),
      };
    },
  };
}
