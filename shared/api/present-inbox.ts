import pMap from 'p-map';
import { asCliCommand, type NextAction } from '../base/actions.ts';
import { cut, oneLine, shortSha } from '../base/text.ts';
import { iso, since } from '../base/time.ts';
import type { TaskInRun } from '../commands/inbox.ts';
import { isTrusted } from '../review/findings/result.ts';
import { describeProgress, readLanes } from '../review/lanes/lane.ts';
import { awaitsBackend } from '../review/lanes/tool.ts';
import { type Review, readGoal, reasonOf, resultOf } from '../review/records.ts';
import { FAILURES_FOR_MS } from '../review/standalone.ts';
import type { Services } from '../services/services.ts';
import { authorName } from '../task/record/author.ts';
import { isDelivered } from '../task/record/graph.ts';
import { shownPause } from '../task/record/parts/status.ts';
import { openQuestion } from '../task/record/question.ts';
import { fullId, type Task } from '../task/record/task.ts';
import { currentWait, ownReason, waitsForPerson } from '../task/record/waiting.ts';
import { currentReview } from '../task/reviewing/request-review.ts';
import { needsPerson, placeOfWait, type Wait } from '../waits/wait.ts';
import { arrangeSections, type Section } from './inbox-sections.ts';
import type { FailedReview, InboxItem } from './inbox-view.ts';
import type { LesserView } from './lesser-view.ts';
import { prepareToShow, waitView } from './present-wait.ts';
import type { WaitView } from './wait-view.ts';

const ASKED_CHARS = 500;

/** The review is read only where an action names one of its findings. */
async function readWait(services: Services, task: Task): Promise<WaitView> {
  const view = waitView(task);
  const review = view.next_actions.some(({ action }) => action === 'dismiss') && (await currentReview(services, task));
  return review ? waitView(task, await resultOf(services, review)) : view;
}

/** Rows are labelled by title, and show `starts_at` in the reader's own time. The pauses stand once, above them. */
function forRow(wait: Wait): Wait {
  if ('starts_at' in wait) return { ...wait, starts_at: undefined };
  if (wait.kind !== 'dependencies') return wait;
  return { ...wait, tasks: wait.tasks.map((one) => (one.title ? { ...one, id: `"${one.title}"` } : one)) };
}

export function lesserView(task: Task): LesserView | undefined {
  const show: NextAction = { action: 'show', repo: task.repo, task: fullId(task), why: 'Read them' };
  return task.lesserFindings && { ...task.lesserFindings, command: asCliCommand(show) };
}

/** `task` is as `prepareToShow` gives it. */
export async function inboxItem(services: Services, { task, all }: TaskInRun): Promise<InboxItem> {
  const asked = openQuestion(task);
  return {
    repo: task.repo,
    id: fullId(task),
    run_id: task.runId,
    run_size: all.length,
    title: task.title,
    status: task.status,
    agent: authorName(task),
    since: task.updatedAt,
    created_at: task.createdAt,
    ...(await readWait(services, task)),
    reason: ownReason({ ...task, wait: task.wait && forRow(task.wait) }) ?? null,
    asked: asked ? { kind: asked.kind, id: asked.id, text: cut(asked.text, ASKED_CHARS) } : null,
    pull_request: task.pull ? { number: task.pull.number, url: task.pull.url, head_sha: task.pull.head ?? null } : null,
    session_url: task.session?.url ?? null,
    lesser_findings: lesserView(task),
  };
}

function sectionOf(task: Task): Section {
  if (isDelivered(task) && !waitsForPerson(task)) return 'merged';
  const wait = currentWait(task);
  const place = wait ? placeOfWait(wait) : 'working';
  return place === 'working' && shownPause(task) ? 'queued' : place;
}

export async function inboxSections(services: Services, found: TaskInRun[]) {
  const tasks = found.map(({ task }) => task);
  const show = await prepareToShow(services, tasks);
  async function place({ task: stored, all }: TaskInRun) {
    const task = show(stored, all);
    return { section: sectionOf(task), item: await inboxItem(services, { task, all }) };
  }
  return arrangeSections(await pMap(found, place, { concurrency: 25 }));
}

/** Why the review needs a person, and what they can do. Undefined while it is getting on by itself. */
async function readTrouble(services: Services, review: Review): Promise<[string | undefined, NextAction] | undefined> {
  const { repo, pull } = review.target;
  const show: NextAction = { action: 'show', repo, task: review.id, why: 'Read the review' };
  if (review.status === 'done') {
    const result = await resultOf(services, review);
    // A new attempt can only mend a lane that did not complete.
    const mayMend = pull && result?.verdict === 'INCONCLUSIVE' && !result.lanes.every(isTrusted);
    return [result?.reasons[0], mayMend ? { action: 'review', repo, pull, why: 'Review it again' } : show];
  }
  if (since(review.changedAt) >= FAILURES_FOR_MS) return;
  if (needsPerson(review.wait)) return [reasonOf(review), show];
  const lanes = (await readLanes(services, review)).map(({ value }) => value);
  const next = awaitsBackend(services, review, lanes)
    ? ({ action: 'advance', repo, why: 'Run the tool' } as const)
    : show;
  const stuck = lanes.find(({ wait }) => needsPerson(wait));
  return [stuck && describeProgress(stuck), next];
}

export async function failedReview(services: Services, review: Review): Promise<FailedReview | undefined> {
  const [reason, next] = (await readTrouble(services, review)) ?? [];
  if (!reason || !next) return;
  const { repo, pull, branch, head } = review.target;
  const [title] = (await readGoal(services, review)).split('\n');
  return {
    repo,
    id: review.id,
    title: title || branch || shortSha(head),
    verdict: review.verdict ?? null,
    since: iso(review.changedAt),
    reason: cut(oneLine(reason), 500),
    next_command: asCliCommand(next),
    pull_request: pull ? { number: pull } : null,
    branch: branch ?? null,
    head_sha: head,
  };
}
