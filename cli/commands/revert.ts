import type { Context } from '../context.ts';
import { refOf } from '../describe/work.ts';
import { report } from '../terminal.ts';
import { offers, pickTask } from './pick.ts';

export async function revert(ctx: Context, named?: string, wait_id?: string): Promise<void> {
  const ref = named ?? (await pickTask(ctx, 'to revert', offers('revert')));
  const { task, url } = await ctx.call('POST /v1/repos/{owner}/{name}/tasks/{task}/revert', { task: ref }, { wait_id });
  report(ctx, { task, url }, `To undo ${refOf(task)}, merge this pull request on GitHub: ${url}`);
}
