/** Works out the tree that a coding job starts from. */
import type { JobOrder } from '../../shared/agents/protocol.ts';
import type { Fetched } from '../git/mirror.ts';
import { commitOf, isAncestor, merge, treeOf } from '../git/trees.ts';
import type { Session, Work } from './session.ts';

/** The order's start, with the session's unpushed work on top. */
async function withUnpushed({ git, state: { work } }: Session, { pushed }: JobOrder, start: string): Promise<Work> {
  if (!work || work.number <= pushed) return { tree: await treeOf(git, start), parents: [start], conflicts: [] };
  const [from, base] = work.parents;
  if (from === start) return work;

  // With `from` as a parent, commits that a forced push has taken off the branch do not come back with the work.
  const moved = await commitOf(git, `${start}^{tree}`, [from, start]);
  const { tree, conflicts } = await merge(git, moved, await commitOf(git, work.tree, work.parents), 'unpushed-work');
  return { tree, parents: base ? [start, base] : [start], conflicts: [...work.conflicts, ...conflicts] };
}

export async function findStart(session: Session, order: JobOrder, { start, base }: Fetched): Promise<Work> {
  const { git } = session;
  const work = await withUnpushed(session, order, start);
  if (await isAncestor(git, base, start)) return { ...work, parents: [start] };

  const { tree, conflicts } = await merge(git, await commitOf(git, work.tree, work.parents), base, 'base-branch');
  const merges = order.merges_base || (order.may_merge_base && conflicts.length > 0) || work.parents.length === 2;
  return merges ? { tree, parents: [start, base], conflicts: [...work.conflicts, ...conflicts] } : work;
}
