import { ServiceError, UserError } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import { prompt } from '../prompt.ts';
import { answerOnce } from '../publish/answer.ts';
import { endReview } from '../review/end.ts';
import { readThread, reviews } from '../review/records.ts';
import { reviewStandalone } from '../review/standalone.ts';
import { outdated } from '../review/target.ts';
import type { Services } from '../services.ts';
import { createRun, taskId } from '../task/create-run.ts';
import { PlannedTask } from '../task/plan.ts';
import { linkPull } from '../task/pull.ts';
import { cut, fence, oneLine } from '../text.ts';
import { iso, SECOND, since } from '../time.ts';
import type { Later } from './consume.ts';
import type { Hint } from './hint.ts';

export const onGitHub = (login: string) => `github:${login}`;

/** The message of a failure that waiting will not cure. Any other is thrown on. */
export function refusalOf(error: unknown): string {
  if (error instanceof UserError || (error instanceof ServiceError && error.permanent)) return error.message;
  throw error;
}

/** A writer's label starts one run for an issue, however often it is added. */
export async function startFromIssue(
  services: Services,
  { repo, number, sender }: Hint & { kind: 'label' },
): Promise<Later> {
  const { label, policy } = services.settings.triggers;
  const github = services.github(repo);
  if (!(await github.hasWriteAccess(sender))) return;
  const issue = await github.issue(number);
  if (!issue.open || issue.isPullRequest || !issue.labels.some((name) => name.toLowerCase() === label.toLowerCase()))
    return;

  const details = prompt('issue-request', {
    number: String(number),
    issue: fence(cut(`${issue.title}\n\n${issue.body}`, LIMITS.messageChars)),
  });
  const task = PlannedTask.parse({ title: `Issue #${number}: ${oneLine(issue.title)}`, details });
  let answer: [cause: string, text: string];
  try {
    const run = await createRun(services, {
      repo,
      by: onGitHub(sender),
      key: `issue:${number}`,
      request: task.title,
      plan: { strategy: 'single_session', tasks: [task] },
      policy: { ...policy, automation_mode: 'AUTO_CREATE_PR' },
      issue: number,
    });
    await linkPull(services, { ...run, id: taskId(0) }, number);
    answer = ['started', `Started ${run.runId}. Jules will open a pull request that closes this issue.`];
  } catch (error) {
    answer = ['refused', `Nothing was started. ${refusalOf(error)} Then add the label again.`];
  }
  return (await answerOnce(services, repo, number, ...answer)) ? undefined : services.settings.poll_seconds;
}

/** Keeps up with a pull request that has no task and, if the operator wants that, reviews its head once it has been quiet. */
export async function watchPull(services: Services, { repo, number }: Hint & { kind: 'pull' }): Promise<Later> {
  const { review_pull_requests, quiet_seconds, daily_reviews, policy } = services.settings.triggers;
  const github = services.github(repo);
  const thread = await readThread(services, repo, number);
  const pull = await github.pull(number);
  const { head, baseBranch } = pull;
  await thread.update((value) =>
    value.seen?.head === head && value.seen.baseBranch === baseBranch
      ? undefined
      : { ...value, seen: { head, baseBranch, at: Date.now() } },
  );

  const last = thread.value.review
    ? (await reviews.read(services, { repo, id: thread.value.review }))?.value
    : undefined;
  const moved = last && (await outdated(github, last.target, false));
  if (last && moved) await endReview(services, { repo, id: last.id }, moved.status, moved.reason);
  const covered = (last && !moved) || thread.value.passed?.head === head;
  if (!review_pull_requests || covered || pull.state !== 'open' || pull.draft || pull.fromFork) return;

  const quietLeft = quiet_seconds - since(thread.value.seen?.at ?? 0) / SECOND;
  if (quietLeft > 0) return quietLeft;
  // An app is no collaborator, but only an administrator can install one.
  if (!pull.author.endsWith('[bot]') && !(await github.hasWriteAccess(pull.author))) return;

  const day = iso().slice(0, 10);
  const revision = `${head} ${baseBranch}`;
  await thread.update((value) => {
    const heads = value.triggered?.day === day ? value.triggered.heads : [];
    return heads.includes(revision) || heads.length >= daily_reviews
      ? undefined
      : { ...value, triggered: { day, heads: [...heads, revision] } };
  });
  if (!thread.value.triggered?.heads.includes(revision)) {
    await answerOnce(
      services,
      repo,
      number,
      `cap:${day}`,
      `This pull request has had its ${daily_reviews} automatic reviews for today. A review command in a comment starts another.`,
    );
    return;
  }
  await reviewStandalone(services, repo, { pull_request: number }, { by: onGitHub(pull.author), policy }).catch(
    (error: unknown) => {
      services.log('warn', refusalOf(error), { repo, pull: number });
    },
  );
}
