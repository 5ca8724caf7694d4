/** Two changes can each be green alone, and red together. So a head must contain what we last merged into its base. */

import { z } from 'zod';
import { ignoreFailures } from '../../base/errors.ts';
import { since } from '../../base/time.ts';
import type { PullRequest, Repository } from '../../github/github.ts';
import { collection, type Doc, type Store } from '../../store/doc.ts';
import { INTENT_TIMEOUT_MS } from '../../worker/intent.ts';

/** Only the last that merged counts. The others are calls that may have been lost. */
const MOST_CALLS = 10;

/**
 * Our latest merge calls into one branch, oldest first. GitHub says what became of each. A call is stored before it is made,
 * on condition that no other has been since its gate was checked, so two can never pass each other.
 */
const MergeCalls = z.array(z.object({ pull: z.int(), at: z.number(), call: z.string() }));
export type MergeCalls = Doc<z.infer<typeof MergeCalls>>;

const mergeCalls = collection(MergeCalls, ({ repo, base }: { repo: string; base: string }) => ({
  pk: `merges#${repo}`,
  sk: base,
}));

export const readMergeCalls = (store: Store, repo: string, base: string) =>
  mergeCalls.readOr(store, { repo, base }, []);

/** Throws `Conflict` if another call has been noted since `calls` was read. */
export const noteMergeCall = (calls: MergeCalls, pull: number, call: string) =>
  calls.save(
    [...calls.value.filter((other) => other.pull !== pull || isRecent(other)), { pull, call, at: Date.now() }].slice(
      -MOST_CALLS,
    ),
  );

/** For a call that is known to have merged nothing. */
export const forgetMergeCall = (calls: MergeCalls, call: string) =>
  calls.update((all) => (all.some((one) => one.call === call) ? all.filter((one) => one.call !== call) : undefined));

const isRecent = ({ at }: { at: number }) => since(at) <= INTENT_TIMEOUT_MS;

/** A merge of ours that the head lacks, or a call that may yet become one. */
export async function findMissedMerge(
  github: Repository,
  calls: MergeCalls,
  { number, baseBranch }: PullRequest,
  { mergeBase, baseHead }: { mergeBase: string; baseHead: string },
): Promise<{ pull: number; hasLanded: boolean } | undefined> {
  for (const call of calls.value.filter(({ pull }) => pull !== number).toReversed()) {
    // The base's head can lag behind a merge, but not for that long.
    if (mergeBase === baseHead && !isRecent(call)) return;
    const other = await github.pull(call.pull).catch(ignoreFailures('not_found'));
    if (other?.state === 'open' && isRecent(call)) return { pull: call.pull, hasLanded: false };
    if (other?.state !== 'merged' || other.baseBranch !== baseBranch) continue;
    const commit = other.mergeCommit ?? baseHead;
    const shared = commit === mergeBase ? commit : (await github.compare(commit, mergeBase)).mergeBase;
    if (shared !== commit) return { pull: call.pull, hasLanded: true };
    if (!isRecent(call)) return;
  }
}
