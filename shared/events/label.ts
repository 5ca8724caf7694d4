import { z } from 'zod';
import { digest } from '../base/ids.ts';
import { SECOND } from '../base/time.ts';
import { isInsider, takePull } from '../commands/intake/pull.ts';
import { admitIssue, readBatch, startIssue } from '../commands/intake/take.ts';
import { taskOfThread } from '../commands/thread.ts';
import { sameLabel } from '../github/backlog.ts';
import type { Issue, Repository } from '../github/github.ts';
import { answerOnce } from '../publish/answer.ts';
import { readThread } from '../review/records.ts';
import type { Hint } from '../services/hint.ts';
import type { Services } from '../services/services.ts';
import { collection } from '../store/doc.ts';
import { tasks } from '../task/record/stored.ts';
import { runOf } from '../task/record/task.ts';
import { explainRefusal, githubCaller, type RetrySeconds } from './hint.ts';

const CANCEL_SECONDS = 5;

interface Labelling {
  repo: string;
  number: number;
  issue: Issue;
  sender: string;
  /** The id of the event that added the label, if GitHub lists it yet. */
  event?: number;
}

const Reply = z.object({ cause: z.string(), text: z.string() });
type Reply = z.infer<typeof Reply>;

/**
 * What each adding of the label came to. A look finds the label again whenever the issue changes, and must not then start
 * what was skipped, such as a parent whose last sub-issue has just closed.
 */
const replies = collection(Reply, ({ repo, number, event }: Labelling) => ({
  pk: `labellings#${repo}`,
  sk: `${number}#${event}`,
}));

/** A webhook names who added the label. A writer's label starts one run for an issue or a pull request, however often it is added. */
export async function startFromLabel(services: Services, hint: Hint & { kind: 'label' }): Promise<RetrySeconds> {
  const { repo, number, sender } = hint;
  const github = services.github(repo);
  if (!(await github.hasWriteAccess(sender))) return;
  const issue = await readIfLabelled(services, hint);
  if (!issue) return;
  const events = await github.issueEvents(number);
  const added = lastAdding(services, events);
  // A moment is enough for a pull request's author to point it at another base.
  const objection =
    added && issue.isPullRequest ? objectionToEdits(github, { number, issue }, events, added.at) : undefined;
  return decideAndAnswer(services, { repo, number, issue, sender, event: added?.id }, objection);
}

/** A look finds only the label. The issue's events say who added it, and what has changed since they read the issue. */
export async function startFromFoundLabel(services: Services, hint: Hint & { kind: 'labelled' }) {
  const { repo, number } = hint;
  const github = services.github(repo);
  // The text is read before its history, so an edit that it holds is in the history too.
  const issue = await readIfLabelled(services, hint);
  if (!issue) return;
  const events = await github.issueEvents(number);
  const added = lastAdding(services, events);
  if (!added?.by || added.at <= hint.after || !(await github.hasWriteAccess(added.by))) return;

  // The webhook may have been acted on before GitHub listed its event, and the task cancelled since.
  const last = await lastTaskOfPull(services, { repo, number, issue });
  if (last?.status === 'cancelled' && added.at <= Date.parse(last.createdAt)) return;

  const objection = objectionToEdits(github, { number, issue }, events, added.at);
  return decideAndAnswer(services, { repo, number, issue, sender: added.by, event: added.id }, objection);
}

type Events = Awaited<ReturnType<Repository['issueEvents']>>;

const lastAdding = ({ settings }: Services, events: Events) =>
  events.findLast(({ event, label }) => event === 'labeled' && sameLabel(label, settings.triggers.label));

const lastTaskOfPull = async (services: Services, { repo, number, issue }: Omit<Labelling, 'sender'>) =>
  issue.isPullRequest ? (await taskOfThread(services, repo, number))?.value : undefined;

async function readIfLabelled(services: Services, { repo, number }: { repo: string; number: number }) {
  const issue = await services.github(repo).issue(number);
  const hasLabel = issue.labels.some((name) => sameLabel(name, services.settings.triggers.label));
  // A closed pull request is told why nothing starts.
  return hasLabel && (issue.open || issue.isPullRequest) ? issue : undefined;
}

/** Why the issue may no longer say what the writer who labelled it read. An edit in the label's own second counts as later. */
async function doubtAboutText(
  github: Repository,
  number: number,
  issue: Issue,
  renames: { by: string; at: number }[],
  labelledAt: number,
): Promise<string | undefined> {
  const isWriter = async (login: string) => login !== '' && github.hasWriteAccess(login);
  // Only writers and its author can edit an issue's text.
  const edits = (await isWriter(issue.author)) ? [] : await github.bodyEdits(number);
  if (!edits && !(Date.parse(issue.updatedAt) <= labelledAt + SECOND))
    return 'This issue has changed since it was labelled, and GitHub does not say who changed it.';
  const editors = new Set([...renames, ...(edits ?? [])].filter(({ at }) => at >= labelledAt).map(({ by }) => by));
  for (const editor of editors) {
    if (!(await isWriter(editor))) return 'Somebody without write access has edited this issue since it was labelled.';
  }
}

/** An outsider's description never reaches the agent, but its author can also change its title, and where it merges. */
async function doubtAboutPull(github: Repository, events: Events, labelledAt: number): Promise<string | undefined> {
  const edits = events.filter(({ event, at }) => ['renamed', 'base_ref_changed'].includes(event) && at >= labelledAt);
  for (const editor of new Set(edits.map(({ by }) => by))) {
    if (!(await isInsider(github, editor)))
      return 'Somebody without write access has edited this pull request since it was labelled.';
  }
}

/** The reply to an issue whose text is in doubt. */
type Objection = () => Promise<Reply | undefined>;

function objectionToEdits(
  github: Repository,
  { number, issue }: Pick<Labelling, 'number' | 'issue'>,
  events: Events,
  labelledAt: number,
): Objection {
  const renames = events.filter(({ event }) => event === 'renamed');
  return async () => {
    const doubt = await (issue.isPullRequest
      ? doubtAboutPull(github, events, labelledAt)
      : doubtAboutText(github, number, issue, renames, labelledAt));
    const text = `Nothing was started. ${doubt} Read it, then remove the label and add it again.`;
    return doubt ? { cause: `edited:${labelledAt}`, text } : undefined;
  };
}

async function decideAndAnswer(services: Services, labelling: Labelling, object?: Objection): Promise<RetrySeconds> {
  // The label was put back while its removal still cancels the last task.
  if ((await lastTaskOfPull(services, labelling))?.cancelledBy) return CANCEL_SECONDS;
  const { cause, text } = await decideOnce(services, labelling, object).catch((error: unknown) =>
    refused(explainRefusal(error)),
  );
  const isAnswered = await answerOnce(services, labelling.repo, labelling.number, cause, text);
  return isAnswered ? undefined : services.settings.poll_seconds;
}

async function decideOnce(services: Services, labelling: Labelling, object?: Objection): Promise<Reply> {
  if (!labelling.event) return decide(services, labelling, object);
  const earlier = await replies.read(services, labelling);
  return (earlier ?? (await replies.create(services, labelling, await decide(services, labelling, object)))).value;
}

async function decide(services: Services, labelling: Labelling, object?: Objection): Promise<Reply> {
  const { repo, number, issue, sender } = labelling;
  if (issue.isPullRequest) return (await object?.()) ?? decideOnPull(services, labelling);
  const { task: linked } = (await readThread(services, repo, number)).value;
  if (linked && !(await tasks.read(services, { repo, id: linked }))?.value.withdrawn) return started(repo, linked);
  const objection = await object?.();
  if (objection) return objection;

  const github = services.github(repo);
  const { label, policy } = services.settings.triggers;
  // GitHub's list can lag behind the label, and hold only a newer twin.
  const older = (await github.labelledIssues(label)).filter((other) => other.number < number);
  const candidate = { repo, number, issue, replaces: linked };
  const request = await admitIssue(services, candidate, await readBatch(github, label, older, sender));
  if ('reason' in request) return request.outcome === 'skipped' ? skipped(request.reason) : refused(request.reason);
  const requester = { by: githubCaller(sender), policy: { ...policy, automation_mode: 'AUTO_CREATE_PR' as const } };
  return started(repo, await startIssue(services, requester, candidate, request, label), linked);
}

async function decideOnPull(services: Services, { repo, number, sender }: Labelling): Promise<Reply> {
  const { label, policy } = services.settings.triggers;
  const { outcome, task, reason } = await takePull(services, { repo, number, label, policy, by: githubCaller(sender) });
  if (!task) return refused(reason ?? '');
  const text = `Started ${runOf({ repo, id: task }).runId}. This pull request is reviewed, and any repair is pushed to its branch.`;
  return { cause: `started:${task}`, text: outcome === 'started' && reason ? `${text} ${reason}` : text };
}

const started = (repo: string, id: string, replaces?: string): Reply => ({
  cause: replaces ? `started:${replaces}` : 'started',
  text: `Started ${runOf({ repo, id }).runId}. A pull request that closes this issue will follow.`,
});

const skipped = (reason: string): Reply => ({
  cause: `skipped:${digest(reason)}`,
  text: `Nothing was started. ${reason}\nTo have the label looked at anew, remove it and add it again.`,
});

const refused = (reason: string): Reply => ({
  cause: `refused:${digest(reason)}`,
  text: `Nothing was started. ${reason} Then add the label again.`,
});
