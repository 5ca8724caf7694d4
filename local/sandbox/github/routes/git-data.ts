import { z } from 'zod';
import { type Entry, MODES, type Tree } from '../../git.ts';
import { changedPaths, commitsBetween } from '../../history.ts';
import { created, ok, Refusal, type Reply, type Routes } from '../../http.ts';
import { type Call, input } from '../call.ts';
import { found, LOGINS, refuse } from '../model.ts';
import type { Repo } from '../repo.ts';
import * as shapes from '../shapes.ts';

const Sha = z.string().regex(/^[0-9a-f]{40}$/);
const NewBlob = z.object({ content: z.string(), encoding: z.enum(['utf-8', 'base64']).default('utf-8') });
const TreeEntry = z.object({
  path: z.string(),
  mode: z.enum([MODES.file, MODES.executable, MODES.symlink, MODES.submodule]),
  type: z.enum(['blob', 'commit']),
  sha: Sha.nullish(),
  content: z.string().optional(),
});
type TreeEntry = z.infer<typeof TreeEntry>;
const NewTree = z.object({ base_tree: Sha.optional(), tree: z.array(TreeEntry) });
const NewCommit = z.object({ message: z.string(), tree: Sha, parents: z.array(Sha).default([]) });
const NewRef = z.object({ ref: z.string().startsWith('refs/heads/'), sha: Sha });
const RefUpdate = z.object({ sha: Sha, force: z.boolean().default(false) });

const MALFORMED_PATH = /(^|\/)(\.{0,2}|\.git)(\/|$)|\0/i;
const MALFORMED_BRANCH = /[\0- ~^:?*[\\]|\.\.|@\{|(^|\/)(\.|\/|$)|\.lock(\/|$)|\.$/;
const RULE_BROKEN = 'Repository rule violations found';

export const gitDataRoutes: Routes<Call> = {
  'GET /git/commits/(\\w+)': ({ repo }, sha) => ok(shapes.gitCommit(repo, found(repo.git.commits.get(sha)))),
  'POST /git/blobs': (call) => {
    const { content, encoding } = input(call, NewBlob);
    const sha = writeBlob(call.repo, Buffer.from(content, encoding));
    return created({ sha, url: shapes.api(call.repo, `/git/blobs/${sha}`) });
  },
  'POST /git/trees': createTree,
  'POST /git/commits': (call) => {
    const { repo, login } = call;
    const { message, tree, parents } = input(call, NewCommit);
    const commit = repo.git.commit(
      repo.git.trees.get(tree) ?? refuse(422, 'Tree SHA does not exist'),
      parents.map(
        (sha) => repo.git.commits.get(sha) ?? refuse(422, 'Parent SHA does not exist or is not a commit object'),
      ),
      message,
    );
    repo.authors.set(commit.sha, login);
    return created(shapes.gitCommit(repo, commit));
  },
  'POST /git/refs': (call) => {
    const { ref, sha } = input(call, NewRef);
    const branch = ref.slice('refs/heads/'.length);
    if (MALFORMED_BRANCH.test(branch)) refuse(422, `${ref} is not a valid ref name.`);
    if (call.repo.branches.has(branch)) refuse(422, 'Reference already exists');
    // Git keeps a branch as a file, so `a` and `a/b` cannot both exist.
    if (call.repo.branchNames().some((other) => other.startsWith(`${branch}/`) || branch.startsWith(`${other}/`)))
      refuse(422, 'Reference update failed');
    return created(moveBranch(call, branch, sha, 'Cannot create ref due to creations being restricted.'));
  },
  'PATCH /git/refs/heads/(.+)': (call, branch) => {
    const { sha, force } = input(call, RefUpdate);
    const tip = call.repo.branches.get(branch) ?? refuse(422, 'Reference does not exist');
    if (!force && commitsBetween(commitAt(call.repo, sha), tip).length > 0) refuse(422, 'Update is not a fast forward');
    return ok(moveBranch(call, branch, sha, 'Cannot update this protected ref.'));
  },
};

const commitAt = (repo: Repo, sha: string) => repo.git.commits.get(sha) ?? refuse(422, 'Object does not exist');

function moveBranch({ repo, login }: Call, branch: string, sha: string, rule: string) {
  const commit = commitAt(repo, sha);
  if (repo.restrictedBranches?.test(branch)) refuse(422, `${RULE_BROKEN}\n\n${rule}\n\n`);
  if (repo.branches.get(branch) !== commit) repo.moveBranch(branch, commit, login);
  return shapes.gitRef(repo, branch);
}

function writeBlob(repo: Repo, bytes: Buffer): string {
  if (!repo.protectedSecret?.test(bytes.toString())) return repo.git.writeBlob(bytes);
  const message = `${RULE_BROKEN}\n\nSecret detected in content\n\n`;
  const bypass_placeholders = [{ placeholder_id: 'sandbox', token_type: 'SANDBOX_SECRET' }];
  const metadata = { secret_scanning: { bypass_placeholders } };
  throw new Refusal(message, { status: 422, body: { message, metadata, status: '422' } });
}

function createTree(call: Call): Reply {
  const { repo } = call;
  const { base_tree, tree: entries } = input(call, NewTree);
  if (entries.length === 0) refuse(422, 'Invalid tree info');
  const base: Tree = base_tree
    ? (repo.git.trees.get(base_tree) ?? refuse(422, 'base_tree is not a valid tree oid'))
    : new Map();

  const tree = new Map(base);
  for (const entry of entries) {
    if (MALFORMED_PATH.test(entry.path)) refuse(422, 'tree.path contains a malformed path component');
    if ((entry.sha === undefined) === (entry.content === undefined))
      refuse(422, 'Must supply either tree.sha or tree.content. Request will be rejected if both are present.');
    if (entry.sha !== null) tree.set(entry.path, entryOf(repo, entry));
    else if (!tree.delete(entry.path)) refuse(422, 'GitRPC::BadObjectState');
  }
  // What GitHub makes of a path that is both a file and a folder is not known, so nothing may count on it.
  for (const path of tree.keys())
    for (let end = path.indexOf('/'); end >= 0; end = path.indexOf('/', end + 1))
      if (tree.has(path.slice(0, end))) refuse(422, 'GitRPC::BadObjectState');
  requireWorkflowPermission(call, base, tree);

  const sha = repo.git.writeTree(tree);
  const listed = [...tree].filter(([path]) => !path.includes('/'));
  const rows = listed.map(([path, entry]) => ({ path, ...entry, type: typeOf(entry.mode) }));
  return created({ sha, url: shapes.api(repo, `/git/trees/${sha}`), tree: rows, truncated: false });
}

const typeOf = (mode: string) => (mode === MODES.submodule ? 'commit' : 'blob');

function entryOf(repo: Repo, { mode, type, sha, content = '' }: TreeEntry): Entry {
  if (type !== typeOf(mode)) refuse(422, 'Must supply a valid tree.mode');
  if (!sha) return { mode, sha: writeBlob(repo, Buffer.from(content)) };
  if (type === 'blob' && !repo.git.has(sha)) refuse(422, `tree.sha ${sha} is not a valid blob`);
  return { mode, sha };
}

/** A workflow that some branch already has, byte for byte, needs no permission. */
function requireWorkflowPermission({ github, repo, login }: Call, base: Tree, tree: Tree) {
  if (!github.withheld.includes('workflows')) return;
  const isKnown = (path: string) =>
    tree.has(path) && [...repo.branches.values()].some((tip) => tip.tree.get(path)?.sha === tree.get(path)?.sha);
  if (changedPaths(base, tree).every((path) => !path.startsWith('.github/workflows/') || isKnown(path))) return;
  if (login === LOGINS.operator) refuse(404, 'Not Found');
  refuse(403, 'Resource not accessible by integration');
}
