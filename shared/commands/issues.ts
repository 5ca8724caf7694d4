import pMap from 'p-map';
import { UserError } from '../base/errors.ts';
import { unlessMissing } from '../base/http.ts';
import { LIMITS } from '../base/limits.ts';
import { SECOND, since } from '../base/time.ts';
import { MOST_LISTED_ISSUES } from '../github/backlog.ts';
import type { Issue, Repository } from '../github/github.ts';
import { readThread } from '../review/records.ts';
import { withAgents } from '../services/agents.ts';
import type { Services } from '../services/services.ts';
import { tasks } from '../task/record/stored.ts';
import { fullId } from '../task/record/task.ts';
import type { Batch } from './intake/rules.ts';
import { admitIssue, type Requester, readBatch, startIssue } from './intake/take.ts';
import { requireRunnable } from './run.ts';

/** API Gateway allows 30 s, and what has started must be able to finish. */
const START_NONE_AFTER_MS = 10 * SECOND;

interface IssuesRequest extends Requester {
  repo: string;
  issues?: number[];
  label?: string;
  dryRun?: boolean;
  /** The last number done. */
  cursor?: string;
}

export interface IssueOutcome {
  number: number;
  outcome: 'started' | 'would_start' | 'known' | 'skipped' | 'refused';
  title: string | null;
  task: string | null;
  reason: string | null;
}

/** `run --issue` and `run --label`, oldest issue first, for as long as time allows. */
export async function startIssues(
  services: Services,
  { issues = [], label, cursor, ...asked }: IssuesRequest,
): Promise<{ issues: IssueOutcome[]; cursor: string | null }> {
  const began = Date.now();
  const { repo, policy, dryRun } = asked;
  if (issues.length === 0 && !label) throw new UserError('bad_request', 'Name some `issues`, or a `label`.');
  const labelled = label ? await listLabelled(services, repo, label) : [];
  const numbers = [...new Set([...issues, ...labelled.map(({ number }) => number)])].sort((a, b) => a - b);
  if (numbers.length > LIMITS.issuesAtOnce)
    throw new UserError(
      'too_large',
      `That is ${numbers.length} issues. Ask for at most ${LIMITS.issuesAtOnce} at once.`,
    );
  if (dryRun) requireRunnable(services, { policy: await withAgents(services, policy) });
  const github = services.github(repo);
  // A named issue starts whatever its title, so it comes before its twins.
  const batch = label ? await readBatch(github, label, [...(await readNamed(github, issues)), ...labelled]) : undefined;

  const outcomes: IssueOutcome[] = [];
  for (const number of numbers.filter((one) => one > Number(cursor ?? 0))) {
    const last = outcomes.at(-1);
    if (last && since(began) > START_NONE_AFTER_MS) return { issues: outcomes, cursor: String(last.number) };
    outcomes.push(await takeUnlessKnown(services, asked, number, issues.includes(number) ? undefined : batch));
  }
  return { issues: outcomes, cursor: null };
}

/** The open issues with a label. So many that the label is surely a mistake are refused. */
export async function listLabelled(services: Services, repo: string, label: string) {
  const issues = await services.github(repo).labelledIssues(label);
  if (issues.length <= LIMITS.issuesAtOnce) return issues;
  const count = `${issues.length >= MOST_LISTED_ISSUES ? 'at least ' : ''}${issues.length}`;
  throw new UserError(
    'too_large',
    `The label ${label} is on ${count} open issues of ${repo}, and the limit is ${LIMITS.issuesAtOnce}. Use a label that fewer have.`,
  );
}

/** A deleted issue answers 410. */
const findIssue = (github: Repository, number: number) => unlessMissing(github.issue(number), 410);
const isOpenIssue = (issue: Issue) => issue.open && !issue.isPullRequest;

async function readNamed(github: Repository, numbers: number[]): Promise<Batch['issues']> {
  const read = async (number: number) => {
    const issue = await findIssue(github, number);
    return issue && isOpenIssue(issue) ? [{ number, title: issue.title }] : [];
  };
  return (await pMap(new Set(numbers), read, { concurrency: 8 })).flat();
}

/** An issue gets another task only after its last was deleted or withdrawn. */
async function takeUnlessKnown(
  services: Services,
  { repo, dryRun, ...requester }: IssuesRequest,
  number: number,
  batch?: Batch,
): Promise<IssueOutcome> {
  const { task: linked } = (await readThread(services, repo, number)).value;
  const known = linked ? (await tasks.read(services, { repo, id: linked }))?.value : undefined;
  if (known?.issue === number && !known.withdrawn)
    return { number, outcome: 'known', title: known.title, task: fullId(known), reason: `It is ${known.status}.` };

  const issue = await findIssue(services.github(repo), number);
  if (!issue || !isOpenIssue(issue))
    return { number, outcome: 'refused', title: issue?.title ?? null, task: null, reason: refusalOf(repo, issue) };
  const candidate = { repo, number, issue, replaces: linked };
  const request = await admitIssue(services, candidate, batch, dryRun);
  const blank = { number, title: issue.title, task: null, reason: null };
  if ('reason' in request) return { ...blank, ...request };
  if (dryRun) return { ...blank, outcome: 'would_start' };
  return {
    ...blank,
    outcome: 'started',
    task: await startIssue(services, requester, candidate, request, batch?.label),
  };
}

function refusalOf(repo: string, issue: Issue | undefined): string {
  if (!issue) return `${repo} has no such issue. Check the number, and that the credential may read issues.`;
  return issue.isPullRequest ? 'It is a pull request. Use `run --pr` for those.' : 'It is closed. Reopen it first.';
}
