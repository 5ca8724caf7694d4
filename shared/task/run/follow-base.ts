/** The Follow base step: watches the CI of a task's merge, and holds its dependants while that has broken the base. */

import { MINUTE, SECOND, since } from '../../base/time.ts';
import type { Check, PullRequest, Repository } from '../../github/github.ts';
import type { Services } from '../../services/services.ts';
import type { Doc } from '../../store/doc.ts';
import { requireNoPause } from '../../worker/pauses.ts';
import { readBaseHead, readHistory, redOnBase, standingOnBase } from '../ci/base.ts';
import { hasReported, inState, namesOf, startedByPush } from '../ci/checks.ts';
import { mayAllRunAgain, runAgainOnce } from '../ci/rerun.ts';
import { CI_GRACE_POLLS } from '../merging/ci-obstacles.ts';
import { LONGEST_CI_MS } from '../merging/landing-rules.ts';
import { pullFrom } from '../pull/pull.ts';
import { dependantsOf } from '../record/graph.ts';
import { saveTask, type TaskOperation } from '../record/save.ts';
import { fullId, links, subjectOf, type Task } from '../record/task.ts';
import { readWholeRun } from './pending-edit.ts';

const OVER = { followsBase: undefined, wait: undefined };

export const followBase: TaskOperation = async (services, doc) => {
  const task = doc.value;
  const github = services.github(task.repo);
  const pull = task.pull && (await github.pull(task.pull.number));
  // GitHub can show a pull request as open for a moment after its merge.
  if (pull?.state === 'open' && age(task) < MINUTE) return { seconds: 1 };
  if (!pull?.mergeCommit) return saveTask(services, doc, OVER);

  const revert = await readRevert(github, task, pull);
  if (revert?.state === 'merged') return endAsReverted(services, doc, revert);
  if (revert?.state === 'open') return saveTask(services, doc, { wait: { kind: 'reverting', url: revert.url } });

  const { broken, isSettled } = await readAftermath(services, task, pull, pull.mergeCommit);
  if (broken.length > 0)
    return saveTask(services, doc, { wait: { kind: 'broke_base', base: pull.baseBranch, checks: namesOf(broken) } });
  if (isSettled || age(task) > LONGEST_CI_MS) {
    const note = task.wait && { text: `${pull.baseBranch} is no longer red from this merge.` };
    return saveTask(services, doc, OVER, note);
  }
  await links.create(services, { repo: task.repo, to: `commit#${pull.mergeCommit}` }, fullId(task));
  return saveTask(services, doc, { wait: undefined });
};

const age = ({ updatedAt }: Task) => since(Date.parse(updatedAt));

/** A person who is told that the base is broken may press GitHub's own button. */
async function readRevert(github: Repository, { revert, wait }: Task, pull: PullRequest) {
  if (revert) return github.pull(pullFrom({ url: revert }).number);
  return wait && github.findRevert(pull);
}

/** `broken` are the checks that were green before the merge, and have failed twice since. */
async function readAftermath(services: Services, task: Task, pull: PullRequest, commit: string) {
  const github = services.github(task.repo);
  const [all, onHead, parent] = await Promise.all([
    github.checks(commit),
    github.checks(pull.head),
    github.parentOf(commit),
  ]);
  const [checks, tested] = [startedByPush(all), startedByPush(onHead)];
  const red = inState(checks, 'failure');
  const before = await readHistory(github, parent, [...red, ...tested]);
  const wasGreen = (check: Check) => {
    const { isGreen, isRunning } = standingOnBase(before, check);
    return isGreen && !isRunning;
  };

  const { broken, isRunning } = await readWhatStands(services, task, github, pull, red.filter(wasGreen));
  const isUndecided = red.some((check) => standingOnBase(before, check).isRunning);
  // A base's checks can differ from a pull request's, so any will do where they share none.
  const hadCi = startedByPush(before[0]?.checks ?? []).length > 0;
  const isLate =
    tested.some((check) => standingOnBase(before, check).isGreen && !hasReported(check, all)) ||
    (hadCi && checks.length === 0);
  const { ci_wait_minutes, poll_seconds } = services.settings;
  const patience = tested.length > 0 ? ci_wait_minutes * MINUTE : CI_GRACE_POLLS * poll_seconds * SECOND;
  const isAwaited = inState(checks, 'pending').length > 0 || (isLate && age(task) < patience);
  return { broken, isSettled: !isRunning && !isUndecided && !isAwaited };
}

/** Which of the merge's new failures the base still has, after a second run of its own or on a later commit. */
async function readWhatStands(services: Services, task: Task, github: Repository, pull: PullRequest, failed: Check[]) {
  if (failed.length === 0) return { broken: [], isRunning: false };
  const now = await readHistory(github, await readBaseHead(github, pull.baseBranch), failed);
  const red = redOnBase(now, failed);
  if (red.length === 0 || task.wait?.kind === 'broke_base') return { broken: red, isRunning: false };
  const hasFailedLater = red.some(
    (check) => !failed.some(({ url, source }) => url === check.url && source?.id === check.source?.id),
  );
  if (red.some((check) => standingOnBase(now, check).isRunning) && !hasFailedLater)
    return { broken: [], isRunning: true };
  if (hasFailedLater || !mayAllRunAgain(red)) return { broken: red, isRunning: false };
  await requireNoPause(services, subjectOf(task));
  return (await runAgainOnce(services, task.repo, red))
    ? { broken: [], isRunning: true }
    : { broken: red, isRunning: false };
}

/** Its dependants would build on a change that is gone. */
async function endAsReverted(services: Services, doc: Doc<Task>, revert: PullRequest): Promise<undefined> {
  const { docs, all } = await readWholeRun(services, doc.value);
  const dependants = dependantsOf(doc.value, all);
  for (const other of docs.filter(({ value }) => value.status === 'planned' && dependants.includes(value)))
    await saveTask(services, other, { status: 'cancelled', ending: `${doc.value.id} was reverted.` });
  return saveTask(services, doc, { ...OVER, revert: revert.url, ending: `It was reverted in #${revert.number}.` });
}
