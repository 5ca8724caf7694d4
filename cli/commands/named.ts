import type { ReviewView, TaskDetail } from '../../shared/api/views.ts';
import type { Context } from '../context.ts';
import { readReview, readTask } from '../reads.ts';
import { answeredWith } from '../service/transport.ts';

/** Reads the task or the review that a name or a commit stands for. */

export type Named = { task: TaskDetail } | { review: ReviewView };

export const namesRun = (name: string): boolean => /^run_[^:]*$/.test(name);

const reviewNamed = async (ctx: Context, review: string): Promise<Named> => ({
  review: await readReview(ctx, review),
});

export async function lookUp(ctx: Context, query: { commit: string } | { pull_request: string }): Promise<Named> {
  const found = await ctx.call('GET /v1/repos/{owner}/{name}/lookup', {}, query);
  return 'task' in found ? { task: await readTask(ctx, found.task) } : reviewNamed(ctx, found.review);
}

/** A pull request's number stands for its task or, if it has none, its latest review. */
export async function readNamed(ctx: Context, name: string): Promise<Named> {
  if (name.startsWith('rev_')) return reviewNamed(ctx, name);
  try {
    return { task: await readTask(ctx, name) };
  } catch (error) {
    const pull_request = /^#?(\d{1,9})$/.exec(name)?.[1];
    if (!pull_request || !answeredWith(error, 404)) throw error;
    return lookUp(ctx, { pull_request });
  }
}
