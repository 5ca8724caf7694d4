import { shortSha } from '../../base/text.ts';
import type { Review, Thread } from '../../review/records.ts';
import type { Task } from '../record/task.ts';

export const passOverride = (by: string, head: string) => `${by} passed ${shortSha(head)}`;

const callsThatMerged = (task: Task | undefined) =>
  Object.values(task?.mergeOverrides ?? {}).filter(({ head }) => task?.status === 'merged' && head === task.pull?.head);

/** What the receipt says of CI that did not run or was flaky, and of a method that took the place of the one that was wanted. */
export function notesOnMerge(task: Task | undefined): { ciNote?: string; methodNote?: string } {
  const { ciNote, methodNote } = callsThatMerged(task).at(-1) ?? {};
  return { ciNote, methodNote };
}

/** Each time that a person went past a gate, for the receipt and for `show`. */
export function listOverrides(task: Task | undefined, thread: Thread | undefined, review?: Review): string[] {
  const ofTheMerge = callsThatMerged(task).flatMap(({ overrides }) => overrides);
  const dismissals = Object.entries(thread?.dismissals ?? {}).map(
    ([id, { by, reason }]) => `${by} dismissed ${id}: ${reason}`,
  );
  const standing = Object.entries(thread?.standing ?? {}).map(
    ([id, { by, reason }]) => `${by} dismissed ${id} for as long as its file is unchanged: ${reason}`,
  );
  const globs = review?.hidingGlobs?.map((glob) => JSON.stringify(glob)).join(', ');
  const hiding = globs ? [`${review?.owner} hid files from the review with review_ignore = [${globs}]`] : [];
  return [...new Set([...(task?.overrides ?? []), ...hiding, ...dismissals, ...standing, ...ofTheMerge])];
}
