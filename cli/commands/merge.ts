import type { TaskView } from '../../shared/api/views.ts';
import { type Context, scopeOf } from '../context.ts';
import { refOf } from '../describe/work.ts';
import { isCheckoutOf } from '../git.ts';
import { report } from '../terminal.ts';
import { deleteBranch, pullBase } from '../tidy-checkout.ts';
import { hasOpenPullRequest, pickHead } from './pick.ts';
import { sync, syncAllPages } from './sync.ts';

export async function merge(ctx: Context, named?: string, commit?: string): Promise<void> {
  if (!named && ctx.ui.interactive) await (ctx.flags.json ? syncAllPages : sync)(ctx);
  const mergeable = (task: TaskView) =>
    ctx.values.skip_review ? hasOpenPullRequest(task) : task.status === 'review_passed';
  const { ref, head } = named ? { ref: named } : await pickHead(ctx, 'to merge', mergeable);
  const task = await mergeTask(ctx, ref, commit ?? head);
  report(ctx, { task }, `Merged ${refOf(task)}: ${task.pull_request?.url}`);
}

/** `head_sha` is the commit that the person was shown, if any. */
export async function mergeTask(ctx: Context, ref: string, head_sha?: string): Promise<TaskView> {
  const { task, warnings } = await ctx.call(
    `POST /v1/${scopeOf(ctx)}/{owner}/{name}/tasks/{task}/merge`,
    { task: ref },
    // A flag is an order. The setting gives way to what the repository allows.
    {
      ...(ctx.flags.merge_method ? { method: ctx.flags.merge_method } : { preferred_method: ctx.values.merge_method }),
      head_sha,
    },
  );
  for (const warning of [...warnings, ...tidyCheckout(ctx, task)]) ctx.ui.note(`warning: ${warning}`);
  return task;
}

function tidyCheckout({ values, repo }: Context, task: TaskView): string[] {
  const pulling = values.pull ?? values.merge_pull;
  const deleting = values.delete_branch ?? values.merge_delete_branch;
  if (!pulling && !deleting) return [];
  const { base_branch, head_branch, head_sha } = task.pull_request ?? {};
  if (!isCheckoutOf(repo)) return [`Nothing was pulled or deleted, because this is not a checkout of ${repo}.`];
  if (task.status !== 'merged' || !base_branch || !head_branch || !head_sha) {
    return ['Nothing was pulled or deleted, because GitHub has not confirmed the merge and its branches.'];
  }
  return [
    ...(pulling ? pullBase(base_branch) : []),
    ...(deleting && head_branch !== base_branch ? deleteBranch(head_branch, head_sha) : []),
  ];
}
