import { z } from 'zod';
import type { ChangedFile, Comparison, TreeEntry } from '../base/code-source.ts';
import { ignoreFailures } from '../base/errors.ts';
import { encodePath, unlessMissing } from '../base/http.ts';
import { files } from './files.ts';
import { type Rest, Sha, Text } from './rest.ts';
import { rulesOf } from './rules.ts';

const MAX_COMPARED_FILES = 300;
const EMPTY_BLOB = 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391';

const Branches = z.array(z.object({ name: z.string() }));
const Pulls = z.array(z.object({ number: z.int(), body: Text, head: z.object({ ref: z.string() }) }));

const Folder = z
  .object({ tree: z.array(Sha.extend({ path: z.string(), type: z.string() })) })
  .transform(({ tree }) => tree);

const WireFile = z.object({
  filename: z.string(),
  previous_filename: z.string().optional(),
  status: z.enum(['added', 'removed', 'modified', 'renamed', 'copied', 'changed', 'unchanged']).catch('modified'),
  sha: z.string().nullish(),
  changes: z.int().optional(),
  additions: z.int().default(0),
  deletions: z.int().default(0),
  patch: z.string().nullish(),
});
type WireFile = z.infer<typeof WireFile>;
const WireComparison = z.object({ merge_base_commit: Sha, files: z.array(WireFile).default([]) });

const changesOf = (file: WireFile) => file.changes ?? file.additions + file.deletions;
const showsNoChange = (file: WireFile) => Boolean(file.sha) && !file.patch && changesOf(file) === 0;
const isAddedOrRemoved = ({ status }: WireFile) => status === 'added' || status === 'removed';

/**
 * No changes and no patch is how GitHub lists an empty file, a new mode and a pure rename, but also a diff too large
 * to compute. The blobs tell them apart: an empty `patch` means that there is truly nothing to read.
 */
function toChangedFile(wire: WireFile, blobsBefore?: Map<string, TreeEntry>): ChangedFile {
  const { filename: path, previous_filename: previousPath, status } = wire;
  const file = { path, previousPath, status, changes: changesOf(wire), patch: wire.patch || undefined };
  if (!showsNoChange(wire)) return file;
  if (wire.sha === (isAddedOrRemoved(wire) ? EMPTY_BLOB : blobsBefore?.get(previousPath ?? path)?.sha))
    return { ...file, patch: '' };
  return status === 'renamed' ? { ...file, status: 'modified' } : file;
}

const Protection = z.object({
  protected: z.boolean().optional(),
  protection: z.object({ enabled: z.boolean().optional() }).optional(),
});
/** These say what a name, a commit or a file must be like, and not who may push. */
const RULES_FOR_ANY_BRANCH = /_pattern$|^(max_)?file_|^(creation|required_signatures|copilot_code_review)$/;

export function commits(rest: Rest) {
  const blobsIfListed = (commit: string, paths: string[]) =>
    files(rest).blobs(commit, paths).catch(ignoreFailures('too_large', 'not_found'));

  return {
    async branchHead(branch: string) {
      const ask = async () => rest.get(`/branches/${encodePath(branch)}`, z.object({ commit: Sha }));
      return (await unlessMissing(ask()))?.commit.sha;
    },

    /** By a classic rule, or by a ruleset that guards the branch itself. */
    async isProtected(branch: string) {
      const wire = await unlessMissing(rest.get(`/branches/${encodePath(branch)}`, Protection));
      if (wire?.protection?.enabled) return true;
      const rules = await rulesOf(rest, branch);
      // `protected` is also true under any ruleset, even one that an organisation has for the names of all its branches.
      return rules.length > 0 ? rules.some((type) => !RULES_FOR_ANY_BRANCH.test(type)) : wire?.protected === true;
    },

    /** Its first parent, which for a merge is the branch that was merged into. */
    parentOf: async (commit: string) =>
      (await rest.get(`/git/commits/${encodePath(commit)}`, z.object({ parents: z.array(Sha) }))).parents[0]?.sha,

    /** The names in a folder, each with its SHA. A folder that is not there is empty, and costs no 404. */
    async listFolder(commit: string, path: string[] = []): Promise<Map<string, string>> {
      const list = (sha: string) => rest.get(`/git/trees/${encodePath(sha)}`, Folder);
      let entries = await list(commit);
      for (const name of path) {
        const inner = entries.find((entry) => entry.path === name && entry.type === 'tree');
        entries = inner ? await list(inner.sha) : [];
      }
      return new Map(entries.map((entry) => [entry.path, entry.sha]));
    },

    /** The full SHA of a commit named by a short one. */
    async resolveCommit(sha: string) {
      const ask = async () => rest.get(`/commits/${encodePath(sha)}`, Sha);
      const found = await unlessMissing(ask(), 422);
      // The endpoint also takes the name of a branch, which can look like a SHA.
      return found?.sha.startsWith(sha.toLowerCase()) ? found.sha : undefined;
    },

    async branchesAt(sha: string) {
      const branches = await unlessMissing(rest.get(`/commits/${encodePath(sha)}/branches-where-head`, Branches), 422);
      return (branches ?? []).map(({ name }) => name);
    },

    /** A branch or pull request that carries this Jules session's id, described in a few words. */
    async traceOfSession(sessionId: string) {
      const [branches, newestPulls] = await Promise.all([
        rest.list('/branches', Branches),
        rest.get('/pulls?state=all&per_page=100', Pulls),
      ]);
      const pull = newestPulls.find(({ head, body }) => head.ref.includes(sessionId) || body.includes(sessionId));
      const branch = branches.find(({ name }) => name.includes(sessionId));
      return pull ? `pull request #${pull.number}` : branch && `branch ${branch.name}`;
    },

    async compare(base: string, head: string): Promise<Comparison> {
      const wire = await rest.get(`/compare/${encodePath(base)}...${encodePath(head)}`, WireComparison);
      const mergeBase = wire.merge_base_commit.sha;
      const unclear = wire.files.filter((file) => showsNoChange(file) && !isAddedOrRemoved(file));
      const paths = unclear.map((file) => file.previous_filename ?? file.filename);
      const blobsBefore = paths.length > 0 ? await blobsIfListed(mergeBase, paths) : undefined;
      return {
        mergeBase,
        files: wire.files.map((file) => toChangedFile(file, blobsBefore)),
        truncated: wire.files.length >= MAX_COMPARED_FILES,
      };
    },
  };
}
