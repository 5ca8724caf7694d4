import type { TaskDetail } from '../../shared/api/views.ts';
import { oneLine, shortSha } from '../../shared/base/text.ts';
import { hasEnded } from '../../shared/task/record/status.ts';
import type { Context } from '../context.ts';
import { listHolds } from '../describe/holds.ts';
import { heldChangeText, indent, refOf, taskLabel } from '../describe/work.ts';
import { Cancelled } from '../failures.ts';
import { readTask } from '../reads.ts';
import { report } from '../terminal.ts';
import { confirm, type Question } from '../ui.ts';
import { offers, pickTask } from './pick.ts';

/** The release is bound to what is shown, or to `--tree` or `--commit`, so the service refuses it once something else is held. */
export async function release(ctx: Context, named?: string): Promise<void> {
  const { flags, ui } = ctx;
  const held = await readTask(ctx, named ?? (await pickTask(ctx, 'to release', offers('release'))));
  const [ref, released, question] = [refOf(held), held.held_change, questionAbout(held)];
  // A tree names all that it releases. A commit does not name the comments on it.
  const asks = question && ui.interactive && !flags.tree;
  if (asks && !(await confirm(ui, question))) throw new Cancelled();

  const head = released || held.status === 'merged' ? undefined : held.pull_request?.head_sha;
  const seen = { tree: flags.tree ?? released?.tree, head_sha: flags.commit ?? head ?? undefined };
  const route = 'POST /v1/overrides/{owner}/{name}/tasks/{task}/release';
  const task = await ctx.call(route, { task: ref }, { ...seen, wait_id: held.wait_id });
  // Only the service knows whose comments it found.
  const { overrides } = await readTask(ctx, ref);
  const outcome = [
    `Released ${released ? `${shortSha(released.tree)} of ` : ''}${ref}.`,
    ...overrides.map((override) => indent(oneLine(`Override: ${override}`))),
    ...(task.wait?.kind === 'held' ? [indent(oneLine(task.reason ?? ''))] : []),
  ].join('\n');
  report(ctx, { task, released, overrides }, asks || !question ? outcome : `${question.about}\n\n${outcome}`);
}

/** Undefined where nothing can be released. The service then says why. */
function questionAbout(task: TaskDetail): Question | undefined {
  const { held_change, pull_request: pull, status, wait, reason } = task;
  if (held_change)
    return { about: heldChangeText(held_change), message: 'Push it, and let CI run it with its secrets?' };
  if (!pull) return undefined;
  const about = (...lines: string[]) => [taskLabel(task), ...lines.map((line) => indent(oneLine(line)))].join('\n');
  const effect = task.actions.find(({ action }) => action === 'release')?.effect;
  const message = `Release #${pull.number}${pull.head_sha ? ` at ${shortSha(pull.head_sha)}` : ''}?`;
  if (effect && status === 'merged')
    return { about: about(reason ?? '', effect), message: "Go on without the base's CI?" };
  if (effect) {
    const holds = listHolds(task).map(({ text, url }) => `- ${text}${url ? `: ${url}` : ''}`);
    return { about: about(`This releases, in ${pull.url}:`, ...holds, effect), message };
  }
  if (hasEnded(status) || wait?.kind === 'held') return undefined;
  // The service looks for holds only when it is about to merge by itself.
  const unread = [
    `No hold is shown yet. This releases, in ${pull.url}:`,
    '- Whatever writers have said so far, there or in its issue',
    ...(offers('merge')(task) ? ['- Any change to hold_paths'] : []),
  ];
  return { about: about(...unread), message };
}
