import type { RouteOutput } from '../../shared/api/routes.ts';
import type { TaskView } from '../../shared/api/views.ts';
import { messageOf } from '../../shared/base/errors.ts';
import { oneLine } from '../../shared/base/text.ts';
import { SECOND } from '../../shared/base/time.ts';
import type { Context } from '../context.ts';
import { indent, refOf, taskSummary } from '../describe/work.ts';
import { readTask } from '../reads.ts';
import { answeredWith } from '../service/transport.ts';
import { printJson } from '../terminal.ts';
import { pickTask } from './pick.ts';
import { repeat } from './repeat.ts';

const ROUTE = 'GET /v1/repos/{owner}/{name}/tasks/{task}/logs';
type Line = RouteOutput<typeof ROUTE>['lines'][number];

/** Each reading of a Jules session's log is a call to Jules. */
const JULES_POLL_MS = 10 * SECOND;

/** An agent's further lines are indented, so that none can pose as another's. */
const lineText = ({ at, source, text }: Line): string =>
  `${oneLine(`${at.slice(0, 19)}Z ${source}`)}: ${indent(text).replace(/^ {2}/, '')}`.trimEnd();

/** Returns a function that hands over the lines that are new since its last call, and says whether the task has ended. */
function logReader(ctx: Context, task: string, onLine: (line: Line) => void): () => Promise<boolean> {
  let cursor: string | undefined;
  return async () => {
    for (;;) {
      const page = await ctx.call(ROUTE, { task }, { cursor });
      for (const line of page.lines) onLine(line);
      cursor = page.cursor;
      if (!page.more) return page.ended;
    }
  };
}

export async function logs(ctx: Context, named?: string): Promise<void> {
  const { flags, ui } = ctx;
  const task = await readTask(ctx, named ?? (await pickTask(ctx, 'to read the log of', () => true)));
  if (flags.follow) return follow(ctx, task);
  const lines: Line[] = [];
  const ended = await logReader(ctx, refOf(task), (line) => lines.push(line))();
  if (flags.json) printJson({ lines, ended });
  else if (lines.length > 0) ui.say(lines.map(lineText).join('\n'));
  else ui.note(`Nothing is logged.\n${taskSummary(task)}`);
}

async function follow(ctx: Context, task: TaskView): Promise<void> {
  const { flags, ui } = ctx;
  const ref = refOf(task);
  const readNew = logReader(ctx, ref, flags.json ? printJson : (line) => ui.say(lineText(line)));
  let shown = '';

  async function round(): Promise<'done' | undefined> {
    const ended = await readNew();
    const now = await readTask(ctx, ref);
    const waitsForPerson = !ended && now.next_command !== null;
    const state = `${waitsForPerson ? 'It waits for you: ' : ''}${taskSummary(now)}`;
    if (state !== shown) ui.note(state);
    shown = state;
    if (ended) return 'done';
  }

  await repeat(ctx, task.jules ? JULES_POLL_MS : ctx.pollMs * 2, () =>
    round().catch((error: unknown) => {
      if (!answeredWith(error, 404)) throw error;
      ui.note(`error: ${messageOf(error)}`);
      process.exitCode = 1;
      return 'done';
    }),
  );
}
