import type { z } from 'zod';
import packageJson from '../../package.json' with { type: 'json' };
import { UserError } from '../errors.ts';
import { randomId } from '../ids.ts';
import { dismiss } from '../review/dismiss.ts';
import { promptOf, readLanes } from '../review/lane.ts';
import { acceptToolReport, awaitsBackend } from '../review/lane-tool.ts';
import { goalOf, reviews } from '../review/records.ts';
import { cancelReview, reviewStandalone } from '../review/standalone.ts';
import type { Services } from '../services.ts';
import type { Doc } from '../store/doc.ts';
import { advanceTask, syncTask } from '../task/advance.ts';
import { requestCancel } from '../task/cancel.ts';
import { approve, command, findTask, send } from '../task/command.ts';
import { createRun, preflight } from '../task/create-run.ts';
import { importRun, importSession } from '../task/import.ts';
import { mergeForPerson } from '../task/merge.ts';
import type { Policy } from '../task/policy.ts';
import { remove } from '../task/remove.ts';
import { retry } from '../task/retry.ts';
import { passReview, reviewAgain } from '../task/review.ts';
import { startNextNow } from '../task/start-next.ts';
import { fullId, type Task, tasks } from '../task/task.ts';
import { readTimeline } from '../task/timeline.ts';
import { asked } from '../task/waiting.ts';
import { cut } from '../text.ts';
import type { Subject } from '../worker/steps.ts';
import { runChecks } from './checks.ts';
import { allRuns, openRuns, readRun, visitOpenWork } from './listing.ts';
import { reviewView, taskDetail, taskView } from './present.ts';
import { API_VERSION, type ROUTES, type RouteKey, type RouteOutput } from './routes.ts';
import type { Need } from './views.ts';

export interface Call {
  services: Services;
  /** Who asks. */
  by: string;
  /** Whether it came by a route under `/v1/overrides`. */
  override: boolean;
  repo: string;
  params: { run?: string; task?: string; review?: string };
}

type Handles<Input, Output> = (call: Call, input: Input) => Promise<Output>;
export type Handler<K extends RouteKey> = Handles<z.output<(typeof ROUTES)[K]['input']>, RouteOutput<K>>;

type Twin = 'repos' | 'overrides';

const ACTIVITIES_A_PAGE = 200;
/** GitHub allows 100 requests at once. */
const CONCURRENCY = 50;

const taskOf = ({ services, repo, params }: Call) => findTask(services, repo, params.task ?? '');
const runOf = ({ repo, params }: Call) => ({ repo, runId: params.run ?? '' });

async function reviewOf({ services, repo, params }: Call) {
  const doc = await reviews.read(services, { repo, id: params.review ?? '' });
  if (!doc) throw new UserError('not_found', `${repo} has no review ${params.review}. Check the id.`);
  return doc.value;
}

async function onTask(call: Call, act: (doc: Doc<Task>) => Promise<unknown>) {
  const doc = await taskOf(call);
  await act(doc);
  return taskView(doc.value);
}

const commanded = (call: Call, operation: (doc: Doc<Task>) => Promise<unknown>) =>
  onTask(call, (doc) => command(call.services, doc, () => operation(doc)));

function allowed({ override }: Call, policy: Policy): Policy {
  if (policy.skip_review && !override)
    throw new UserError('forbidden', 'Skipping the review is an override. Use the same route under /v1/overrides.');
  return policy;
}

/** Visits the caller's own open tasks, or everybody's. */
const visitTasks = <T>(
  call: Call,
  page: { cursor?: string; all?: boolean; concurrency?: number },
  visit: (doc: Doc<Task>) => Promise<T | undefined>,
) =>
  visitOpenWork(
    call.services,
    { concurrency: CONCURRENCY, ...page, repo: call.repo, kind: 'task' },
    async (subject) => {
      const doc = await tasks.read(call.services, subject);
      return doc && (page.all || doc.value.owner === call.by) ? visit(doc) : undefined;
    },
  );

async function needOf({ services, by }: Call, subject: Subject, all: boolean): Promise<Need | undefined> {
  if (subject.kind === 'task') {
    const task = (await tasks.read(services, subject))?.value;
    const open = task && (all || task.owner === by) && !task.cancelledBy && asked(task);
    return open
      ? { kind: open.kind, task: fullId(task), id: open.id, automatic: open.automatic, capped: open.capped }
      : undefined;
  }
  const review = (await reviews.read(services, subject))?.value;
  if (review?.status !== 'running' || !(all || review.owner === by)) return;
  const lanes = (await readLanes(services, review)).map(({ value }) => value);
  return awaitsBackend(services, review, lanes)
    ? { kind: 'review', task: review.task ?? null, review: review.id }
    : undefined;
}

const startRun: Handler<`POST /v1/${Twin}/{owner}/{name}/runs`> = async (
  call,
  { idempotency_key: key, policy, ...input },
) => {
  const { services, repo, by } = call;
  return readRun(services, await createRun(services, { ...input, repo, by, key, policy: allowed(call, policy) }));
};

const adoptSession: Handler<`POST /v1/${Twin}/{owner}/{name}/imports`> = async (call, { session, policy }) => {
  const { run, ...rest } = await importSession(
    call.services,
    { repo: call.repo, by: call.by, policy: allowed(call, policy) },
    session,
  );
  return { ...rest, run: await readRun(call.services, run) };
};

const merge: Handler<`POST /v1/${Twin}/{owner}/{name}/tasks/{task}/merge`> = async (
  call,
  { method, head_sha: head },
) => {
  let warnings: string[] = [];
  const task = await commanded(call, async (doc) => {
    const order = { by: call.by, method, skipReview: call.override || doc.value.policy.skip_review };
    warnings = await mergeForPerson(call.services, doc, order, { head });
  });
  return { task, warnings };
};

const advance: Handler<`POST /v1/${Twin}/{owner}/{name}/advance`> = async (call, { all, cursor, ...flags }) => {
  // Merges into one branch refuse each other, so they take turns.
  const page = { all, cursor, concurrency: flags.auto_merge ? 1 : CONCURRENCY };
  const visited = await visitTasks(call, page, (doc) =>
    advanceTask(call.services, doc, { ...flags, by: call.by, skipReview: call.override }),
  );
  return { actions: visited.results, cursor: visited.cursor };
};

/** Each route finds what it is about, calls one operation, and presents the result. */
export const HANDLERS: { [K in RouteKey]: Handler<K> } = {
  'GET /v1/service': async ({ services: { embedded, settings }, by }) => ({
    version: packageJson.version,
    api_version: API_VERSION,
    embedded,
    caller: by,
    model: settings.model ?? null,
    poll_seconds: settings.poll_seconds,
  }),
  'GET /v1/service/checks': async ({ services }, { repo }) => ({
    checks: await runChecks(services, repo?.toLowerCase()),
  }),
  'GET /v1/repos/{owner}/{name}': async ({ services, repo }, { base }) => ({
    repo,
    base: (await preflight(services, repo, base)) ?? null,
  }),

  'POST /v1/repos/{owner}/{name}/runs': startRun,
  'POST /v1/overrides/{owner}/{name}/runs': startRun,
  'GET /v1/repos/{owner}/{name}/runs': ({ services, repo }, { all, cursor }) =>
    (all === 'true' ? allRuns : openRuns)(services, repo, cursor),
  'GET /v1/repos/{owner}/{name}/runs/{run}': (call) => readRun(call.services, runOf(call)),
  'DELETE /v1/repos/{owner}/{name}/runs/{run}': async (call) => {
    await readRun(call.services, runOf(call));
    return { deleted: await remove(call.services, runOf(call)) };
  },
  'POST /v1/repos/{owner}/{name}/runs/{run}/next': async (call, { automation_mode }) => {
    await readRun(call.services, runOf(call));
    return taskView(await startNextNow(call.services, runOf(call), call.by, automation_mode));
  },
  'POST /v1/repos/{owner}/{name}/imports': adoptSession,
  'POST /v1/overrides/{owner}/{name}/imports': adoptSession,
  'POST /v1/overrides/{owner}/{name}/state': async ({ services, repo, by }, { run, ...rest }) => ({
    created: await importRun(services, { ...rest, repo, by }, run),
  }),

  'GET /v1/repos/{owner}/{name}/tasks/{task}': async (call) => taskDetail(call.services, (await taskOf(call)).value),
  'DELETE /v1/repos/{owner}/{name}/tasks/{task}': async (call) => {
    const task = (await taskOf(call)).value;
    return { deleted: await remove(call.services, task, task.id) };
  },
  'GET /v1/repos/{owner}/{name}/tasks/{task}/timeline': async (call, { cursor }) =>
    readTimeline(call.services, (await taskOf(call)).value, cursor),
  'GET /v1/repos/{owner}/{name}/tasks/{task}/activities': async (call, { cursor }) => {
    const { session } = (await taskOf(call)).value;
    const all = session ? await call.services.jules.listActivities(session.id) : [];
    const from = all.findIndex(({ id }) => id === cursor) + 1;
    const activities = all
      .slice(from, from + ACTIVITIES_A_PAGE)
      .map(({ id, time, kind, text }) => ({ id, time, kind, text: cut(text, 8000) }));
    return { activities, cursor: from + ACTIVITIES_A_PAGE < all.length ? (activities.at(-1)?.id ?? null) : null };
  },
  'POST /v1/repos/{owner}/{name}/tasks/{task}/approve': (call, { plan_id: about, advisor }) =>
    onTask(call, (doc) => approve(call.services, doc, { by: call.by, about, advisor })),
  'POST /v1/repos/{owner}/{name}/tasks/{task}/send': (call, { message, idempotency_key, ...decision }) =>
    onTask(call, (doc) => send(call.services, doc, message, idempotency_key, { ...decision, by: call.by })),
  'POST /v1/repos/{owner}/{name}/tasks/{task}/review': async (call, choice) => {
    const { services, by } = call;
    const [doc, key] = [await taskOf(call), randomId()];
    return reviewView(services, await command(services, doc, () => reviewAgain(services, doc, by, key, choice)));
  },
  'POST /v1/overrides/{owner}/{name}/tasks/{task}/review-pass': (call, { head_sha: head }) =>
    commanded(call, (doc) => passReview(call.services, doc, call.by, { head })),
  'POST /v1/repos/{owner}/{name}/tasks/{task}/merge': merge,
  'POST /v1/overrides/{owner}/{name}/tasks/{task}/merge': merge,
  'POST /v1/repos/{owner}/{name}/tasks/{task}/retry': (call, { automation_mode }) =>
    commanded(call, (doc) => retry(call.services, doc, call.by, automation_mode)),
  'POST /v1/repos/{owner}/{name}/tasks/{task}/cancel': (call) =>
    commanded(call, (doc) => requestCancel(call.services, doc, call.by)),

  'POST /v1/repos/{owner}/{name}/sync': async (call, { cursor }) => {
    const { results, ...page } = await visitTasks(call, { cursor, all: true }, (doc) => syncTask(call.services, doc));
    return {
      ...page,
      checked: results.length,
      changes: results.filter((change) => change.error || change.next_status !== change.previous_status),
    };
  },
  'GET /v1/repos/{owner}/{name}/needs': async (call, { all, cursor }) => {
    const page = { repo: call.repo, cursor, concurrency: CONCURRENCY };
    const visited = await visitOpenWork(call.services, page, (subject) => needOf(call, subject, all === 'true'));
    return { needs: visited.results, cursor: visited.cursor };
  },
  'POST /v1/repos/{owner}/{name}/advance': advance,
  'POST /v1/overrides/{owner}/{name}/advance': advance,

  'POST /v1/repos/{owner}/{name}/reviews': async ({ services, repo, by }, { idempotency_key: key, policy, ...named }) =>
    reviewView(services, await reviewStandalone(services, repo, named, { by, key, policy })),
  'GET /v1/repos/{owner}/{name}/reviews/{review}': async (call) => reviewView(call.services, await reviewOf(call)),
  'POST /v1/repos/{owner}/{name}/reviews/{review}/cancel': async (call) => {
    const { id, task } = await reviewOf(call);
    if (task)
      throw new UserError(
        'conflict',
        `That review belongs to ${task}, which would only start it again. Cancel the task, or pass it by hand.`,
      );
    await cancelReview(call.services, { repo: call.repo, id }, call.by);
    return reviewView(call.services, await reviewOf(call));
  },
  'GET /v1/repos/{owner}/{name}/reviews/{review}/tool': async (call) => {
    const review = await reviewOf(call);
    if (!review.laneKey)
      throw new UserError('conflict', `${review.id} has no change pinned for a tool to read. Try again in a moment.`);
    const { head: head_sha, mergeBase: merge_base } = review.target;
    return {
      prompt: await promptOf(call.services, review, 'tool'),
      task: await goalOf(call.services, review),
      head_sha,
      merge_base,
    };
  },
  'POST /v1/repos/{owner}/{name}/reviews/{review}/tool': async (call, { head_sha: head, advisor, report }) => {
    await acceptToolReport(call.services, await reviewOf(call), { head, report, by: `${advisor} for ${call.by}` });
    return reviewView(call.services, await reviewOf(call));
  },
  'POST /v1/overrides/{owner}/{name}/dismissals': async ({ services, repo, by }, { pull_request: pull, ...input }) =>
    reviewView(services, await dismiss(services, { ...input, repo, by, pull })),
};
