/** What the base branch's latest commits say of some checks. Its head alone may have skipped them, or still be running them. */

import { ServiceError } from '../../base/errors.ts';
import type { Check, PullRequest, Repository } from '../../github/github.ts';
import type { Task } from '../record/task.ts';
import { hasReported, inState, isSameCheck, startedByPush, thatRun } from './checks.ts';

/** Each commit costs four requests. */
const MOST_COMMITS = 8;

/** Newest first. */
export type History = { commit: string; checks: Check[] }[];

/** A job that is being run again has failed once. */
const isRed = ({ state, workflow }: Check) =>
  state === 'failure' || (state === 'pending' && (workflow?.run?.attempt ?? 1) > 1);

function resultOn({ checks }: History[number], wanted: Check): Check | undefined {
  const all = startedByPush(checks).filter((check) => isSameCheck(check, wanted));
  // A pull request from the base into another branch puts its runs on the same commit, and they test another tree.
  const pushed = all.filter(({ workflow }) => workflow?.event === 'push');
  const same = pushed.length > 0 ? pushed : all;
  return same.find(isRed) ?? same.find(({ state }) => state === 'success');
}

const isRunningOn = ({ checks }: History[number], wanted: Check) =>
  hasReported(wanted, inState(startedByPush(checks), 'pending'));

/** The check's latest result, and whether a newer one is on its way. */
export function standingOnBase(history: History, wanted: Check) {
  const place = history.findIndex((entry) => resultOn(entry, wanted));
  const [entry, newer] = [history[place], place < 0 ? history : history.slice(0, place)];
  const result = entry && resultOn(entry, wanted);
  return {
    red: result && isRed(result) ? result : undefined,
    commit: entry?.commit,
    isGreen: result?.state === 'success',
    isRunning: result?.state === 'pending' || newer.some((one) => isRunningOn(one, wanted)),
  };
}

/** The base's red checks among `wanted`. One that only the base runs is not among a pull request's, and so holds nothing. */
export const redOnBase = (history: History, wanted: Check[]) =>
  thatRun(wanted).flatMap((check) => standingOnBase(history, check).red ?? []);

/** Why a red check of a pull request may be the base's fault, if it may. */
export function blameOnBase(history: History, check: Check, { pull, redWithBase }: Task) {
  if (standingOnBase(history, check).red) return 'red';
  const place = history.findIndex(({ commit }) => commit === pull?.mergeBase);
  const own = history[place];
  // A pull request's CI tests it with the base as that stood at the time, which is any of these.
  const tested = place < 0 ? history : history.slice(0, place + 1);
  const wasRed = tested.some((_, from) => standingOnBase(history.slice(from), check).red);
  const wasBlamed = redWithBase?.head === pull?.head && redWithBase?.checks.includes(check.name);
  if (place !== 0 && (wasRed || wasBlamed)) return 'repaired';
  if (own && !resultOn(own, check) && isRunningOn(own, check)) return 'undecided';
}

/** Reads back from `from` until `wanted` have results and, if one of them is red, as far as `mergeBase`. */
export async function readHistory(github: Repository, from: string | undefined, wanted: Check[], mergeBase?: string) {
  const history: History = [];
  const isAnyRed = inState(wanted, 'failure').length > 0;
  function isEnough(): boolean {
    const hasResult = (check: Check) => history.some((entry) => resultOn(entry, check));
    const isFarEnough = !isAnyRed || !mergeBase || history.some(({ commit }) => commit === mergeBase);
    // A commit whose CI has ended may have run other workflows only.
    return isFarEnough && thatRun(wanted).every(hasResult);
  }
  for (let commit = from; commit; commit = await github.parentOf(commit)) {
    const entry = { commit, checks: await github.checks(commit) };
    if (history.push(entry) === MOST_COMMITS || isEnough()) break;
  }
  return history;
}

export async function readBaseHead(github: Repository, branch: string): Promise<string> {
  const head = await github.branchHead(branch);
  if (!head)
    throw new ServiceError('unavailable', `GitHub does not show the branch ${branch}, so its CI is not known.`);
  return head;
}

export const readBaseCi = async (github: Repository, task: Task, pull: PullRequest, checks: Check[]) =>
  readHistory(github, await readBaseHead(github, pull.baseBranch), checks, task.pull?.mergeBase);
