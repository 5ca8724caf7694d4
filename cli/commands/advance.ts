import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Action, Need, ReviewView, TaskDetail, TaskView } from '../../shared/api/views.ts';
import { count, shortSha } from '../../shared/text.ts';
import { advisorFor, hasBackend } from '../advisors.ts';
import { allPages, type Context, readTask, scopeOf } from '../context.ts';
import { refOf, taskLabel } from '../describe.ts';
import { answeredWith, Cancelled, messageOf } from '../failures.ts';
import { printJson } from '../terminal.ts';
import { confirm } from '../ui.ts';
import { type Answer, advise, askPerson, deliver, phaseOf } from './answer.ts';
import { mergeTask } from './merge.ts';
import { exitCodeOf, jsonReport, NO_TASK, type Outcome, outcomeText } from './outcomes.ts';
import { repeat } from './repeat.ts';
import { answerToolLane, awaitEffect, readReview } from './review.ts';
import { refresh } from './sync.ts';

/** Enough for the time that CI is given to appear, at the default `poll_seconds`. */
const LONGEST_STAY_SECONDS = 150;

export const cron = (ctx: Context) => once(ctx, false);

export async function advance(ctx: Context): Promise<void> {
  if (!ctx.flags.watch) return once(ctx, ctx.ui.interactive && !ctx.flags.json);
  const { poll_seconds } = await ctx.call('GET /v1/service', {}, {});
  ctx.ui.note(`Advancing every ${poll_seconds} s. Ctrl-C stops.`);
  let before: string[] = [];
  await repeat(ctx, poll_seconds * 1000, async () => {
    const lines: string[] = [];
    for await (const outcome of round(ctx, false)) {
      const line = outcomeText(outcome);
      if (!before.includes(line)) ctx.ui.say(line);
      lines.push(line);
    }
    before = lines;
  });
}

async function once(ctx: Context, asking: boolean): Promise<void> {
  const outcomes: Outcome[] = [];
  for await (const outcome of round(ctx, asking)) {
    outcomes.push(outcome);
    if (!ctx.flags.json) (exitCodeOf([outcome]) ? ctx.ui.note : ctx.ui.say)(outcomeText(outcome));
  }
  process.exitCode = exitCodeOf(outcomes);
  if (ctx.flags.json) printJson(jsonReport(outcomes));
  else if (outcomes.length === 0) ctx.ui.say('Nothing to advance.');
}

/** With `--json`, a failure joins the report, so that what was done before it is not lost. */
async function* round(ctx: Context, asking: boolean): AsyncGenerator<Outcome> {
  try {
    yield* steps(ctx, asking);
  } catch (error) {
    if (error instanceof Cancelled || !ctx.flags.json) throw error;
    yield { ...NO_TASK, action: 'error', reason: messageOf(error) };
  }
}

async function* steps(ctx: Context, asking: boolean): AsyncGenerator<Outcome> {
  const { changes, failure } = await refresh(ctx);
  if (!ctx.flags.json) for (const change of changes) ctx.ui.say(change);
  if (failure) yield { ...NO_TASK, action: 'error', reason: failure };

  const all = ctx.flags.all ? 'true' : undefined;
  const needs = await allPages((cursor) => ctx.call('GET /v1/repos/{owner}/{name}/needs', {}, { all, cursor }));
  for (const need of needs.flatMap((page) => page.needs)) {
    const outcome = await attempt(ctx, need.task, (task) => meet(ctx, need, task, asking));
    if (outcome) yield outcome;
  }

  for await (const action of advanceAll(ctx)) {
    const offered = asking && action.action === 'manual_merge_required';
    const ref = `${action.run_id}:${action.task_id}`;
    yield (offered && (await attempt(ctx, ref, (task) => task && offerMerge(ctx, task)))) || action;
  }
}

/** The flags end with this call, so it stays for a merge that only time holds up, as on a repository with no CI. */
async function* advanceAll(ctx: Context): AsyncGenerator<Action> {
  async function advanceOnce(): Promise<Action[]> {
    const pages = await allPages((cursor) =>
      ctx.call(`POST /v1/${scopeOf(ctx)}/{owner}/{name}/advance`, {}, { ...advanceInput(ctx), cursor }),
    );
    return pages.flatMap((page) => page.actions);
  }
  const actions = await advanceOnce();
  const held = actions.filter(({ retry_seconds }) => retry_seconds && retry_seconds <= LONGEST_STAY_SECONDS);
  if (held.length === 0 || ctx.flags.watch) return yield* actions;

  const others = actions.filter((action) => !held.includes(action));
  yield* others;
  const seconds = Math.max(...held.map(({ retry_seconds }) => retry_seconds ?? 0));
  ctx.ui.note(`Waiting ${seconds} s to merge ${count(held.length, 'task')}. ${held[0]?.reason}`);
  await sleep(seconds * 1000);
  yield* (await advanceOnce()).filter((action) => !others.some((told) => isDeepStrictEqual(told, action)));
}

const SWITCHES = { approve: 'auto_plan_approval', feedback: 'auto_feedback' } as const;
const allows = ({ values }: Context, phase: keyof typeof SWITCHES) => values[SWITCHES[phase]] ?? phase === 'approve';

function advanceInput(ctx: Context) {
  const { all, auto_merge, merge_method } = ctx.values;
  const leftToService = (phase: keyof typeof SWITCHES) => (allows(ctx, phase) && !hasBackend(ctx, phase)) || undefined;
  return {
    all,
    auto_merge,
    merge_method,
    auto_plan_approval: leftToService('approve'),
    auto_feedback: leftToService('feedback'),
  };
}

type Done = Pick<Outcome, 'action' | 'reason'> & { after?: TaskView };

/** Runs one step on a task, and turns its result or its failure into an outcome. */
async function attempt(
  ctx: Context,
  ref: string | null,
  step: (task?: TaskDetail) => Promise<Done | undefined> | undefined,
): Promise<Outcome | undefined> {
  let task: TaskDetail | undefined;
  const outcome = ({ after = task, ...done }: Done): Outcome => ({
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

async function meet(
  ctx: Context,
  need: Need,
  task: TaskDetail | undefined,
  asking: boolean,
): Promise<Done | undefined> {
  if (need.kind === 'review') return reviewHere(ctx, await readReview(ctx, need.review));
  if (!task || (task.plan ?? task.question)?.id !== need.id) return undefined;
  const phase = phaseOf(task);
  const automatic = !need.capped && (ctx.flags[SWITCHES[phase]] ?? (need.automatic || allows(ctx, phase)));
  const answer = automatic ? await askAdvisor(ctx, task) : asking && (await askPerson(ctx, task));
  if (!answer) return undefined;
  const after = await deliver(ctx, task, answer);
  return {
    action: 'feedback_provided',
    reason: answer.message ? `Sent: ${answer.message}` : 'Approved the plan.',
    after,
  };
}

/** Stays for a verdict that is moments away, so that a pass can merge in the same call. */
async function reviewHere(ctx: Context, review: ReviewView): Promise<Done> {
  const tool = await answerToolLane(ctx, review);
  const slow = review.lanes.some(({ name, outcome }) => !outcome && name !== 'tool' && name !== 'scanner');
  if (!slow) await awaitEffect(ctx, review);
  const after = review.task ? await readTask(ctx, review.task) : undefined;
  return { action: 'reviewed', reason: `${tool} reviewed ${shortSha(review.head_sha)}.`, after };
}

async function askAdvisor(ctx: Context, task: TaskDetail): Promise<Answer | undefined> {
  const advisor = advisorFor(ctx, phaseOf(task));
  if (!advisor) return undefined;
  const { approve, suggestion } = await advise(ctx, advisor, task);
  return { message: approve ? undefined : suggestion, advisor: advisor.name };
}

async function offerMerge(ctx: Context, task: TaskDetail): Promise<Done | undefined> {
  const head = task.pull_request?.head_sha ?? undefined;
  const question = {
    about: `${taskLabel(task)}\n${task.pull_request?.url}`,
    message: `Merge ${shortSha(head ?? 'it')}?`,
  };
  if (!(await confirm(ctx.ui, question))) return undefined;
  return { action: 'merged', reason: null, after: await mergeTask(ctx, refOf(task), head) };
}
