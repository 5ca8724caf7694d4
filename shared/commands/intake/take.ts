/** One issue's way in, whether a command or the trigger label asks for it. */

import { isPermanent } from '../../base/errors.ts';
import type { Repository } from '../../github/github.ts';
import type { Services } from '../../services/services.ts';
import type { Policy } from '../../settings/policy.ts';
import { linkThread } from '../../task/pull/pull.ts';
import { issueHeading } from '../../task/record/parts/run.ts';
import { fullId } from '../../task/record/task.ts';
import { taskId } from '../../task/run/add.ts';
import { PlannedTask, titleOf } from '../../task/run/plan.ts';
import { startRun } from '../run.ts';
import { type IssueRequest, readRequest } from './request.ts';
import { type Batch, pullsThatClose, skippedAsTwin, whySkipped } from './rules.ts';
import { type Candidate, takeTitle } from './titles.ts';

export interface Requester {
  by: string;
  policy: Policy;
  base?: string;
  priority?: number;
}

export type Declined = { outcome: 'skipped' | 'refused'; reason: string };

/** `asker` is the login of whoever asks, where that is known. */
export async function readBatch(
  github: Repository,
  label: string,
  issues: Batch['issues'],
  asker = '',
): Promise<Batch> {
  const [self, openPulls] = await Promise.all([github.self(), github.openPulls()]);
  return { label, issues, ours: [self, asker], openPulls };
}

/** The issue's request, if it may start. With no `batch` it was asked for by its number, and is never skipped. */
export async function admitIssue(
  services: Services,
  candidate: Candidate,
  batch: Batch | undefined,
  dryRun = false,
): Promise<IssueRequest | Declined> {
  const request = await examine(services.github(candidate.repo), candidate, batch);
  if ('reason' in request) return request;
  const twin = await takeTitle(services, candidate, dryRun);
  return twin && batch ? { outcome: 'skipped', reason: skippedAsTwin(candidate.number, twin) } : request;
}

/** An outage is thrown on, so that the whole request is made again. */
async function examine(
  github: Repository,
  { repo, number, issue }: Candidate,
  batch?: Batch,
): Promise<IssueRequest | Declined> {
  try {
    if (batch) {
      const closers = new Set([...pullsThatClose(batch, repo, number), ...(await github.openLinkedPulls(number))]);
      const reason = whySkipped(batch, number, issue, [...closers]);
      if (reason) return { outcome: 'skipped', reason };
    }
    return await readRequest(github, number, issue);
  } catch (error) {
    if (!isPermanent(error)) throw error;
    return { outcome: 'refused', reason: `Its comments or its pull requests could not be read. ${error.message}` };
  }
}

/** Makes the issue's run, and returns its task's id. The key is the issue's, so that a command, a webhook and a look that race make one run. */
export async function startIssue(
  services: Services,
  requester: Requester,
  { repo, number, issue, replaces }: Candidate,
  { details, lastIssueComment }: IssueRequest,
  issueLabel?: string,
): Promise<string> {
  const heading = issueHeading(number);
  const run = await startRun(services, {
    ...requester,
    repo,
    key: `issue:${number}${replaces ? `:${replaces}` : ''}`,
    request: `${heading}: ${issue.title}`,
    plan: { strategy: 'single_session', tasks: [PlannedTask.parse({ title: heading, details })] },
    origin: { issue: number, issueLabel, lastIssueComment },
    title: titleOf(issue.title) || heading,
  });
  const task = { ...run, id: taskId(0) };
  await linkThread(services, task, number);
  return fullId(task);
}
