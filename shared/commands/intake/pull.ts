/** The way in for somebody else's pull request, whether `run --pr` or the trigger label asks for it. */

import { unlessMissing } from '../../base/http.ts';
import { quoted } from '../../base/quoting.ts';
import type { PullRequest, Repository } from '../../github/github.ts';
import { remarksAmong } from '../../github/remarks.ts';
import { prompt } from '../../prompts/prompt.ts';
import { withAgents } from '../../services/agents.ts';
import type { Services } from '../../services/services.ts';
import { authorsOf } from '../../settings/policy.ts';
import { whyNotTaken } from '../../task/coding/take-over.ts';
import { linkThread } from '../../task/pull/pull.ts';
import { isMergeOnly, pullHeading } from '../../task/record/parts/run.ts';
import { fullId, type Task } from '../../task/record/task.ts';
import { taskId } from '../../task/run/add.ts';
import { PlannedTask, planOf, titleOf } from '../../task/run/plan.ts';
import { preflight } from '../../task/run/preflight.ts';
import { requireRunnable, startRun } from '../run.ts';
import { readOwnership } from '../thread.ts';
import type { Requester } from './take.ts';

/** A dependency bot quotes pages of release notes, and the first lines say what it did. */
const CLAIM_CHARS = 8000;

interface PullAsked extends Omit<Requester, 'base'> {
  repo: string;
  number: number;
  /** The trigger label, if that is what asks. */
  label?: string;
  dryRun?: boolean;
}

export interface PullOutcome {
  number: number;
  outcome: 'started' | 'would_start' | 'known' | 'refused';
  title: string | null;
  task: string | null;
  reason: string | null;
}

/** Makes the pull request a run of one task. The key is the pull request's, so that a command, a webhook and a look that race make one run. */
export async function takePull(
  services: Services,
  { number, label, dryRun, ...asked }: PullAsked,
): Promise<PullOutcome> {
  const { repo } = asked;
  const { linked, last, owner } = await readOwnership(services, repo, number);
  if (owner && owner.value.issue !== number) return outcomeOfOwned(number, owner.value);

  const github = services.github(repo);
  const pull = await unlessMissing(github.pull(number));
  const blank = { number, title: pull?.title ?? null, task: null, reason: null };
  if (!pull) return { ...blank, outcome: 'refused', reason: await whyMissing(github, repo, number) };
  const policy = await withAgents(services, { ...asked.policy, automation_mode: 'AUTO_CREATE_PR' });
  const refusal = await whyNotTaken(github, pull, authorsOf(policy));
  if (refusal) return { ...blank, outcome: 'refused', reason: refusal };

  // A comment that held an earlier task's merge must not be got round by taking the pull request again.
  const remarksSince = last && !isMergeOnly(last) ? (last.takenPull?.remarksSince ?? last.createdAt) : undefined;
  const reason = await describeCaveats(github, pull, remarksSince);
  if (dryRun) {
    requireRunnable(services, { policy });
    await preflight(services, repo, policy, pull.baseBranch);
    return { ...blank, outcome: 'would_start', reason };
  }
  const heading = pullHeading(number);
  const run = await startRun(services, {
    ...{ ...asked, policy, base: pull.baseBranch },
    key: `pull:${number}:${linked ?? ''}`,
    request: `${heading}: ${pull.title}`,
    plan: planOf([PlannedTask.parse({ title: heading, details: await wordRequest(github, pull) })]),
    origin: { takenPull: { number, label, remarksSince } },
    title: titleOf(pull.title) || heading,
  });
  const task = { ...run, id: taskId(0) };
  await linkThread(services, task, number);
  return { ...blank, outcome: 'started', task: fullId(task), reason };
}

/** What the person who hands a pull request over may not expect. */
async function describeCaveats(github: Repository, { number, draft }: PullRequest, remarksSince?: string) {
  const remarks = remarksSince ? [] : await remarksAmong(github, await github.comments(number));
  const writers = [...new Set(remarks.map(({ author }) => author))].join(', ');
  const caveats = [
    draft && 'It is a draft, so it does not merge until somebody marks it ready.',
    writers && `The comments so far by ${writers} do not hold its merge, and do not reach the agent.`,
  ];
  return caveats.filter(Boolean).join(' ') || null;
}

function outcomeOfOwned(number: number, task: Task): PullOutcome {
  const { title, status, takenPull } = task;
  if (takenPull && !isMergeOnly(task))
    return { number, title, outcome: 'known', task: fullId(task), reason: `It is ${status}.` };
  const wayOn = status === 'merged' ? '' : ' Go on with that task, or cancel it first.';
  const reason = `It belongs to ${fullId(task)}, which is ${status}.${wayOn}`;
  return { number, title, outcome: 'refused', task: null, reason };
}

async function whyMissing(github: Repository, repo: string, number: number): Promise<string> {
  // A deleted issue answers 410.
  const issue = await unlessMissing(github.issue(number), 403, 410);
  return issue && !issue.isPullRequest
    ? `It is an issue. Use \`run --issue ${number}\` for that.`
    : `${repo} has no such pull request. Check the number, and that the credential may read pull requests.`;
}

/** Anybody can open a pull request from a writer's branch, and edit it later. The change is not theirs, so their words are left out. */
async function wordRequest(github: Repository, { number, author, title, body }: PullRequest): Promise<string> {
  const request = prompt('pull-request', { number: String(number) });
  if (!(await isInsider(github, author))) return request;
  return `${request}\n\n${prompt('pull-claim', { claim: quoted(`${title}\n\n${body}`.trim(), CLAIM_CHARS) })}`;
}

/** An App is no collaborator, but only an administrator can install one. A deleted account has no login. */
export const isInsider = async (github: Repository, login: string) =>
  login.endsWith('[bot]') || (login !== '' && github.hasWriteAccess(login));
