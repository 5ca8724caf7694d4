import type { RunView, TaskView } from '../../shared/api/views.ts';
import { asCliCommand, listRunsAction } from '../../shared/base/next-actions.ts';
import { shortSha } from '../../shared/base/text.ts';
import type { Context } from '../context.ts';
import { refOf, runLine, taskLabel } from '../describe/work.ts';
import { listRuns } from '../reads.ts';
import { select } from '../terminal.ts';

/** `purpose` completes "Which task …?". */
export async function pickTask(ctx: Context, purpose: string, eligible: (task: TaskView) => boolean): Promise<string> {
  return pick(ctx, 'task', purpose, (runs) =>
    runs.flatMap((run) => run.tasks.filter(eligible)).map((task) => ({ value: refOf(task), label: taskLabel(task) })),
  );
}

/** For a decision about one commit: gives the task with the head that the list showed. */
export function pickHead(
  ctx: Context,
  purpose: string,
  eligible: (task: TaskView) => boolean,
): Promise<{ ref: string; head?: string }> {
  const optionOf = (task: TaskView) => {
    const head = task.pull_request?.head_sha ?? undefined;
    return { value: { ref: refOf(task), head }, label: `${taskLabel(task)}${head ? ` at ${shortSha(head)}` : ''}` };
  };
  return pick(ctx, 'task', purpose, (runs) => runs.flatMap((run) => run.tasks.filter(eligible)).map(optionOf));
}

export async function pickRun(ctx: Context, purpose: string, eligible: (run: RunView) => boolean): Promise<string> {
  return pick(ctx, 'run', purpose, (runs) =>
    runs.filter(eligible).map((run) => ({ value: run.id, label: runLine(run) })),
  );
}

async function pick<T>(
  ctx: Context,
  noun: string,
  purpose: string,
  optionsOf: (runs: RunView[]) => { value: T; label: string }[],
): Promise<T> {
  const hint = `See ${asCliCommand(listRunsAction(ctx.repo))}`;
  if (!ctx.ui.interactive) {
    throw new Error(`Name the ${noun} ${purpose}: there is no terminal to pick it on. ${hint}`);
  }
  const options = optionsOf(await listRuns(ctx, true));
  if (options.length === 0) throw new Error(`There is no ${noun} ${purpose}. ${hint}`);
  return select(`Which ${noun} ${purpose}?`, options);
}

export const hasOpenPullRequest = ({ pull_request, status }: TaskView): boolean =>
  pull_request !== null && !['merged', 'pr_closed', 'cancelled'].includes(status);
