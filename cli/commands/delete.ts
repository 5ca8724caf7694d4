import { count } from '../../shared/base/text.ts';
import type { Context } from '../context.ts';
import { indent, refOf, runLine, taskLabel } from '../describe/work.ts';
import { readRun, readTask } from '../reads.ts';
import { report } from '../terminal.ts';
import { confirm } from '../ui.ts';
import { pickRun, pickTask } from './pick.ts';

export async function remove(ctx: Context, kind: 'run' | 'task', named?: string): Promise<void> {
  const { flags, ui } = ctx;
  const id = named ?? (await (kind === 'run' ? pickRun : pickTask)(ctx, 'to delete', () => true));
  const task = kind === 'task' ? await readTask(ctx, id) : undefined;
  const run = await readRun(ctx, task?.run_id ?? id);
  const tasks = task ? [task] : run.tasks;
  const emptied = tasks.length === run.tasks.length;
  const what = `${emptied ? `${run.id} and its ` : ''}${count(tasks.length, 'task')}`;
  const about = [runLine(run), ...tasks.map((each) => indent(taskLabel(each)))].join('\n');

  const would_delete = [...tasks.map(refOf), ...(emptied ? [run.id] : [])];
  if (flags.dry_run) return report(ctx, { deleted: [], would_delete }, `Would delete ${what}:\n${about}`);
  if (!flags.yes && !ui.interactive)
    throw new Error(`There is no terminal to confirm on. Add --yes to delete ${what}.`);
  if (!flags.yes && !(await confirm(ui, { about, message: `Delete ${what}?` })))
    return report(ctx, { deleted: [] }, 'Nothing was deleted.');

  const { deleted } = task
    ? await ctx.call('DELETE /v1/repos/{owner}/{name}/tasks/{task}', { task: refOf(task) }, {})
    : await ctx.call('DELETE /v1/repos/{owner}/{name}/runs/{run}', { run: run.id }, {});
  report(ctx, { deleted }, `Deleted ${deleted.join(', ')}.`);
}
