import type { RunView, TaskView } from '../../shared/api/views.ts';
import { type Context, listRuns } from '../context.ts';
import { refOf, runLine, taskLabel } from '../describe.ts';
import { select } from '../terminal.ts';

/** `purpose` completes "Which task …?". */
export async function pickTask(ctx: Context, purpose: string, eligible: (task: TaskView) => boolean): Promise<string> {
  return pick(ctx, 'task', purpose, (runs) =>
    runs.flatMap((run) => run.tasks.filter(eligible)).map((task) => ({ value: refOf(task), label: taskLabel(task) })),
  );
}

export async function pickRun(ctx: Context, purpose: string, eligible: (run: RunView) => boolean): Promise<string> {
  return pick(ctx, 'run', purpose, (runs) =>
    runs.filter(eligible).map((run) => ({ value: run.id, label: runLine(run) })),
  );
}

async function pick(
  ctx: Context,
  noun: string,
  purpose: string,
  optionsOf: (runs: RunView[]) => { value: string; label: string }[],
): Promise<string> {
  if (!ctx.ui.interactive) {
    throw new Error(`Name the ${noun} ${purpose}: there is no terminal to pick it on. See jules-agent status --all.`);
  }
  const options = optionsOf(await listRuns(ctx, true));
  if (options.length === 0) throw new Error(`There is no ${noun} ${purpose}. See jules-agent status --all.`);
  return select(`Which ${noun} ${purpose}?`, options);
}

export const hasOpenPullRequest = ({ pull_request, status }: TaskView): boolean =>
  pull_request !== null && !['merged', 'pr_closed', 'cancelled'].includes(status);
