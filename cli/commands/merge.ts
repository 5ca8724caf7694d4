import type { TaskView } from '../../shared/api/views.ts';
import type { WaitView } from '../../shared/api/wait-view.ts';
import { ACTIONS } from '../../shared/base/actions.ts';
import { messageOf } from '../../shared/base/errors.ts';
import { type Context, scopeOf } from '../context.ts';
import { refOf } from '../describe/work.ts';
import { isCheckoutOf } from '../git.ts';
import { report } from '../terminal.ts';
import { deleteBranch, pullBase } from '../tidy-checkout.ts';
import { pickHead, type Shown } from './pick.ts';
import { sync, syncAllPages } from './sync.ts';

/** `--skip-review` lets a person merge whatever they could pass. */
export const mayMerge = ({ offered }: WaitView, { values }: Pick<Context, 'values'>) =>
  offered.includes('merge') || (values.skip_review === true && offered.includes('review-pass'));

export async function merge(ctx: Context, named?: string, given: Shown = {}): Promise<void> {
  if (!named && ctx.ui.interactive) await (ctx.flags.json ? syncAllPages : sync)(ctx);
  const { ref, shown } = named ? { ref: named } : await pickHead(ctx, 'to merge', (task) => mayMerge(task, ctx));
  const { task, outcome } = await mergeTask(ctx, ref, given.head_sha ? given : shown);
  report(ctx, { task, outcome }, `${ACTIONS.merge.outcomes[outcome]} ${refOf(task)}: ${task.pull_request?.url}`);
}

export async function mergeTask(ctx: Context, ref: string, shown?: Shown) {
  // A flag is an order. The setting gives way to what the repository allows.
  const method = ctx.flags.merge_method;
  const input = { ...(method ? { method } : { preferred_method: ctx.values.merge_method }), ...shown };
  const route = `POST /v1/${scopeOf(ctx)}/{owner}/{name}/tasks/{task}/merge` as const;
  const { task, outcome, warnings, own_branch } = await ctx.call(route, { task: ref }, input);
  for (const warning of [...warnings, ...(await tidyCheckout(ctx, task, own_branch))])
    ctx.ui.note(`warning: ${warning}`);
  return { task, outcome };
}

async function tidyCheckout(ctx: Context, task: TaskView, isOwnBranch: boolean): Promise<string[]> {
  const { values, repo } = ctx;
  const pulling = values.pull ?? values.merge_pull;
  // Somebody else's branch goes only by the flag, and never by a standing setting.
  const deleting = isOwnBranch ? (values.delete_branch ?? values.merge_delete_branch) : ctx.flags.delete_branch;
  if (!pulling && !deleting) return [];
  const { base_branch, head_branch, head_sha } = task.pull_request ?? {};
  if (!isCheckoutOf(repo)) return [`Nothing was pulled or deleted, because this is not a checkout of ${repo}.`];
  if (task.status !== 'merged' || !base_branch || !head_branch || !head_sha) {
    return ['Nothing was pulled or deleted, because GitHub has not confirmed the merge and its branches.'];
  }
  return [
    ...(pulling ? pullBase(base_branch) : []),
    ...(deleting && head_branch !== base_branch ? await deleteIfUnused(ctx, head_branch, head_sha) : []),
  ];
}

async function deleteIfUnused(ctx: Context, branch: string, merged: string): Promise<string[]> {
  const { uses } = await ctx
    .call('GET /v1/repos/{owner}/{name}/branch-uses', {}, { branch })
    .catch((error: unknown) => ({ uses: [`what else needs it is not known (${messageOf(error)})`] }));
  return uses.length > 0 ? [`The branch ${branch} was kept: ${uses.join(', and ')}.`] : deleteBranch(branch, merged);
}
