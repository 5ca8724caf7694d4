/** What a task's merge did to the CI of its base. */

import { MINUTE, SECOND, since } from '../../base/time.ts';
import type { Check, PullRequest } from '../../github/github.ts';
import type { Services } from '../../services/services.ts';
import { requireNoPause } from '../../worker/pauses.ts';
import { subjectOf, type Task } from '../record/task.ts';
import { type History, readBaseHead, readHistory, standingOnBase } from './base.ts';
import { CI_GRACE_POLLS, hasReported, inState, startedByPush } from './checks.ts';
import { mayAllRunAgain, runAgainOnce } from './rerun.ts';

/** `broken` are the checks that were green before the merge `commit`, and have failed twice since. */
export async function readAftermath(services: Services, task: Task, pull: PullRequest, commit: string) {
  const github = services.github(task.repo);
  const [checks, tested] = await Promise.all([github.checks(commit), github.checks(pull.head).then(startedByPush)]);
  const red = inState(startedByPush(checks), 'failure');
  const before = await readHistory(github, await github.parentOf(commit), [...red, ...tested]);
  const undecided = red.filter((check) => standingOnBase(before, check).isRunning);
  const newlyRed = red.filter((check) => standingOnBase(before, check).isGreen && !undecided.includes(check));

  const now =
    newlyRed.length > 0 ? await readHistory(github, await readBaseHead(github, pull.baseBranch), newlyRed) : [];
  const stillRed = newlyRed.flatMap((check) => standingOnBase(now, check).red ?? []);
  const mayPass =
    stillRed.length > 0 &&
    task.wait?.kind !== 'broke_base' &&
    (await getsSecondChance(services, task, now, stillRed, commit));

  const { ci_wait_minutes, poll_seconds } = services.settings;
  const patience = tested.length > 0 ? ci_wait_minutes * MINUTE : CI_GRACE_POLLS * poll_seconds * SECOND;
  const isAwaited = isLate(checks, tested, before) && since(Date.parse(task.updatedAt)) < patience;
  const isRunning = inState(startedByPush(checks), 'pending').length > 0;
  return { broken: mayPass ? [] : stillRed, isSettled: !mayPass && !isAwaited && !isRunning && undecided.length === 0 };
}

/** A base's checks can differ from a pull request's. Those that both have are expected, and otherwise any. */
function isLate(checks: Check[], tested: Check[], before: History): boolean {
  const hadCi = before.some((entry) => startedByPush(entry.checks).length > 0);
  const isShared = (check: Check) => before.some((entry) => hasReported(check, startedByPush(entry.checks)));
  return (
    (hadCi && startedByPush(checks).length === 0) || tested.some((one) => isShared(one) && !hasReported(one, checks))
  );
}

/** A later commit's run counts as the second. Running the merge's own again beside it could deploy the older commit last. */
async function getsSecondChance(services: Services, task: Task, now: History, red: Check[], commit: string) {
  const standings = red.map((check) => standingOnBase(now, check));
  if (standings.some((one) => one.commit !== commit && one.red?.state === 'failure')) return false;
  if (standings.some(({ isRunning }) => isRunning)) return true;
  if (!mayAllRunAgain(red)) return false;
  await requireNoPause(services, subjectOf(task));
  return runAgainOnce(services, task.repo, red);
}
