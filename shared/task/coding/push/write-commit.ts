/** Makes a job's change a commit on GitHub, and moves the branch to it. Every call can be repeated. */

import { isUtf8 } from 'node:buffer';
import pMap from 'p-map';
import type { Job } from '../../../agents/jobs.ts';
import type { Change, FileChange } from '../../../agents/protocol.ts';
import { MODES } from '../../../base/code-source.ts';
import { failedWith, ServiceError } from '../../../base/errors.ts';
import { shortSha } from '../../../base/text.ts';
import type { TreeWrite } from '../../../github/git-data.ts';
import type { Repository } from '../../../github/github.ts';
import type { Doc } from '../../../store/doc.ts';

/** GitHub times out on large trees, and allows 80 writes a minute. Each batch is noted, so a limit loses little. */
const BATCH = { entries: 100, blobs: 20, bytes: 1_000_000 };
const MOST_INLINE_BYTES = 100_000;

function inlineText(file: FileChange): string | undefined {
  const bytes = 'content' in file ? Buffer.from(file.content, 'base64') : Buffer.alloc(0);
  const fits = bytes.length > 0 && bytes.length <= MOST_INLINE_BYTES;
  return fits && isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
}

/** Where a file becomes a folder or the reverse, the old one must go in an earlier call. */
function inBatches(files: FileChange[]): FileChange[][] {
  const kept = files.filter((file) => !('deleted' in file));
  const makesWay = (file: FileChange) =>
    'deleted' in file && kept.some(({ path }) => path.startsWith(`${file.path}/`) || file.path.startsWith(`${path}/`));
  const others = files.filter((file) => 'deleted' in file && !makesWay(file));
  return [files.filter(makesWay), [...kept, ...others]].flatMap((group) => {
    const batches: FileChange[][] = [];
    let used = BATCH;
    for (const file of group) {
      if (used.entries >= BATCH.entries || used.blobs >= BATCH.blobs || used.bytes >= BATCH.bytes) {
        batches.push([]);
        used = { entries: 0, blobs: 0, bytes: 0 };
      }
      const text = inlineText(file);
      const blobs = used.blobs + Number('content' in file && text === undefined);
      used = { entries: used.entries + 1, blobs, bytes: used.bytes + (text?.length ?? 0) };
      batches.at(-1)?.push(file);
    }
    return batches;
  });
}

async function asTreeWrite(github: Repository, file: FileChange): Promise<TreeWrite> {
  const { path } = file;
  if ('deleted' in file) return { path, mode: MODES.file, sha: null };
  if ('sha' in file) return file;
  const content = inlineText(file);
  return { path, mode: file.mode, ...(content ? { content } : { sha: await github.createBlob(file.content) }) };
}

/** The commit's SHA is stored before any branch moves, so that only one commit is ever pushed for a job. */
export async function writeCommit(github: Repository, job: Doc<Job>, change: Change, message: string): Promise<string> {
  if (job.value.commit) return job.value.commit;
  const { parents, files } = change;
  let { tree, batches } = job.value.written ?? { tree: await github.treeOf(parents.at(-1) ?? ''), batches: 0 };
  const all = inBatches(files);
  for (const batch of all.slice(batches)) {
    tree = await github.createTree(tree, await pMap(batch, (file) => asTreeWrite(github, file), { concurrency: 1 }));
    if (++batches < all.length) await job.save({ ...job.value, written: { tree, batches } });
  }
  if (tree !== change.tree)
    throw new ServiceError(
      'rejected',
      `GitHub made the tree ${shortSha(tree)} of the files, and the runner ${shortSha(change.tree)}.`,
    );
  const commit = await github.createCommit({ message, tree, parents });
  await job.save({ ...job.value, commit });
  return commit;
}

/** False if somebody else has moved the branch from `parent`. It is never forced, and a rewind is not undone. */
export async function moveBranch(github: Repository, branch: string, parent: string, commit: string): Promise<boolean> {
  const head = await github.branchHead(branch);
  if (head === commit) return true;
  // Our own call may have landed unanswered, with another push on top since.
  if (head && head !== parent) return (await github.compare(commit, head)).mergeBase === commit;
  try {
    await (head ? github.advanceBranch(branch, commit) : github.createBranch(branch, commit));
    return true;
  } catch (error) {
    if (!failedWith(error, 'rejected', 'unclear') || (await github.branchHead(branch)) === head) throw error;
    return moveBranch(github, branch, parent, commit);
  }
}
