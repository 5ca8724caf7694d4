import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { allPages } from '../../shared/api/pages.ts';
import type { Action, TaskDetail } from '../../shared/api/views.ts';
import { messageOf } from '../../shared/base/errors.ts';
import { count, shortSha } from '../../shared/base/text.ts';
import { type Context, scopeOf } from '../context.ts';
import { refOf, taskLabel } from '../describe/work.ts';
import { Cancelled } from '../failures.ts';
import { readTask } from '../reads.ts';
import { answeredWith } from '../service/transport.ts';
import { printJson } from '../terminal.ts';
import { confirm } from '../ui.ts';
import { mergeTask } from './merge.ts';
import { answeringOf, handleNeed, type StepResult } from './needs.ts';
import { type AdvanceOutcome, exitCodeOf, jsonReport, NO_TASK, outcomeText } from './outcomes.ts';
import { shownOf } from './pick.ts';
import { repeat } from './repeat.ts';
import { syncAllPages } from './sync.ts';

/** Enough for the time that CI is given to appear, at the default `poll_seconds`. */
const LONGEST_WAIT_SECONDS = 150;
/** An update, its carried review and quick CI each take up to a poll. */
const MOST_WAITS = 3;

export const cron = (ctx: Context) => advanceAndReport(ctx, false);

export async function advance(ctx: Context): Promise<void> {
  if (!ctx.flags.watch) return advanceAndReport(ctx, ctx.ui.interactive && !ctx.flags.json);
  const { poll_seconds } = await ctx.call('GET /v1/service', {}, {});
  ctx.ui.note(`Advancing every ${poll_seconds} s. Ctrl-C stops.`);
  let before: string[] = [];
  await repeat(ctx, poll_seconds * 1000, async () => {
    const lines: string[] = [];
    for await (const outcome of runRound(ctx, false)) {
      const line = outcomeText(outcome);
      if (!before.includes(line)) ctx.ui.say(line);
      lines.push(line);
    }
    before = lines;
  });
}

async function advanceAndReport(ctx: Context, asking: boolean): Promise<void> {
  const outcomes: AdvanceOutcome[] = [];
  for await (const outcome of runRound(ctx, asking)) {
    outcomes.push(outcome);
    if (!ctx.flags.json) (exitCodeOf([outcome]) ? ctx.ui.note : ctx.ui.say)(outcomeText(outcome));
  }
  process.exitCode = exitCodeOf(outcomes);
  if (ctx.flags.json) printJson(jsonReport(outcomes));
  else if (outcomes.length === 0) ctx.ui.say('Nothing to advance.');
}

/** With `--json`, a failure joins the report, so that what was done before it is not lost. */
async function* runRound(ctx: Context, asking: boolean): AsyncGenerator<AdvanceOutcome> {
  try {
    yield* roundOutcomes(ctx, asking);
  } catch (error) {
    if (error instanceof Cancelled || !ctx.flags.json) throw error;
    yield { ...NO_TASK, action: 'error', reason: messageOf(error) };
  }
}

async function* roundOutcomes(ctx: Context, asking: boolean): AsyncGenerator<AdvanceOutcome> {
  const { changes, failure } = await syncAllPages(ctx);
  if (!ctx.flags.json) for (const change of changes) ctx.ui.say(change);
  if (failure) yield { ...NO_TASK, action: 'error', reason: failure };

  const input = { all: ctx.flags.all, answering: answeringOf(ctx) };
  const pages = await allPages((cursor) =>
    ctx.call(`POST /v1/${scopeOf(ctx)}/{owner}/{name}/advance/prepare`, {}, { ...input, cursor }),
  );
  yield* pages.flatMap((page) => page.actions);
  for (const need of pages.flatMap((page) => page.needs)) {
    const outcome = await tryOnTask(ctx, need.task, (task) => handleNeed(ctx, need, task, asking));
    if (outcome) yield outcome;
  }

  for await (const action of advanceTasks(ctx)) {
    const offered = asking && action.action === 'manual_merge_required';
    const ref = `${action.run_id}:${action.task_id}`;
    yield (offered && (await tryOnTask(ctx, ref, (task) => task && offerMerge(ctx, task)))) || action;
  }
}

/** `--auto-merge` holds only for this command, so it waits for a merge that only time holds up, as on a repository with no CI. */
async function* advanceTasks(ctx: Context): AsyncGenerator<Action> {
  const { all, auto_merge, merge_method } = ctx.values;
  const input = { all, auto_merge, merge_method, answering: answeringOf(ctx) };
  const route = `POST /v1/${scopeOf(ctx)}/{owner}/{name}/advance` as const;
  const callAdvance = async () =>
    (await allPages((cursor) => ctx.call(route, {}, { ...input, cursor }))).flatMap((page) => page.actions);
  const reported: Action[] = [];
  // Each merge sends the next pull request for an update, so the patience starts afresh with each.
  for (let waits: number[] = []; ; ) {
    const actions = (await callAdvance()).filter((action) => !reported.some((old) => isDeepStrictEqual(old, action)));
    const held = actions.filter(({ retry_seconds }) => retry_seconds && retry_seconds <= LONGEST_WAIT_SECONDS);
    const seconds = Math.max(0, ...held.map(({ retry_seconds }) => retry_seconds ?? 0));
    waits = actions.some(({ action }) => action === 'merged') ? [seconds] : [...waits, seconds];
    const isTooLong = waits.length > MOST_WAITS || waits.reduce((sum, one) => sum + one) > LONGEST_WAIT_SECONDS;
    if (held.length === 0 || isTooLong || ctx.flags.watch) return yield* actions;

    const others = actions.filter((action) => !held.includes(action));
    reported.push(...others);
    yield* others;
    ctx.ui.note(`Waiting ${seconds} s to merge ${count(held.length, 'task')}. ${held[0]?.reason}`);
    await sleep(seconds * 1000);
  }
}

/** Runs one step on a task, and turns its result or its failure into an outcome. */
async function tryOnTask(
  ctx: Context,
  ref: string | null,
  step: (task?: TaskDetail) => Promise<StepResult | undefined> | undefined,
): Promise<AdvanceOutcome | undefined> {
  let task: TaskDetail | undefined;
  const outcome = ({ after = task, ...done }: StepResult): AdvanceOutcome => ({
    ...NO_TASK,
    ...(task && { run_id: task.run_id, task_id: task.id, previous_status: task.status }),
    ...(after && { next_status: after.status, next_command: after.next_command }),
    ...done,
  });
  try {
    task = ref ? await readTask(ctx, ref) : undefined;
    const done = await step(task);
    return done && outcome(done);
  } catch (error) {
    if (error instanceof Cancelled) throw error;
    // The task has moved on or gone since it was listed.
    const stale = answeredWith(error, 409) || answeredWith(error, 404);
    return outcome({ action: stale ? 'skipped' : 'error', reason: messageOf(error) });
  }
}

async function offerMerge(ctx: Context, task: TaskDetail): Promise<StepResult | undefined> {
  const shown = shownOf(task);
  const about = `${taskLabel(task)}\n${task.pull_request?.url}`;
  if (!(await confirm(ctx.ui, { about, message: `Merge ${shortSha(shown.head_sha ?? 'it')}?` }))) return undefined;
  const { task: after, outcome } = await mergeTask(ctx, refOf(task), shown);
  return { action: outcome === 'merged' ? outcome : 'skipped', reason: after.reason, after };
}
