/** What CI holds an automatic merge for, on the head and on its base. */

import { cut, oneLine } from '../../base/text.ts';
import { MINUTE, SECOND, since } from '../../base/time.ts';
import { blameOnBase, redOnBase, standingOnBase } from '../ci/base.ts';
import { CI_GRACE_POLLS, inState, namesOf, thatRun } from '../ci/checks.ts';
import { checksToComeAgain, checksToStart } from '../ci/expected.ts';
import type { PullFacts } from '../coding/repair.ts';
import type { Task } from '../record/task.ts';
import type { MergeFacts, Obstacle, Patience } from './merge-rules.ts';

/** A red check is the task's own fault, unless the base explains it. */
export function redCi(task: Task, { pull, checks, onBase }: PullFacts): (Obstacle | false)[] {
  const base = pull.baseBranch;
  const blamed = (blame: ReturnType<typeof blameOnBase>) =>
    inState(checks, 'failure').filter((check) => blameOnBase(onBase, check, task) === blame);
  const [own, shared, undecided, repaired] = [
    blamed(undefined),
    blamed('red'),
    blamed('undecided'),
    blamed('repaired'),
  ];
  const isRunAgain = shared.every((check) => standingOnBase(onBase, check).red?.state === 'pending');
  return [
    own.length > 0 && { kind: 'ci_failed', checks: namesOf(own) },
    shared.length > 0 && { kind: isRunAgain ? 'base_running' : 'base_red', base, checks: namesOf(shared) },
    undecided.length > 0 && { kind: 'base_running', base, checks: namesOf(undecided) },
    repaired.length > 0 && { kind: 'behind_repair', base, checks: namesOf(repaired) },
  ];
}

const OF_RED_CI = ['ci_rerun', 'ci_failed', 'base_red', 'base_running'];

/** The wait of a passed task that only a person merges. Nothing updates it, so a check that the base explains stays red. */
export function waitBeforeYourMerge(task: Task, facts: PullFacts): Task['wait'] {
  const red = redCi(task, facts).find((obstacle) => obstacle !== false);
  if (red?.kind === 'behind_repair') return { kind: 'ci_failed', checks: red.checks };
  return red ?? (OF_RED_CI.includes(task.wait?.kind ?? '') ? undefined : task.wait);
}

export function unfinishedCi({ checks }: MergeFacts): (Obstacle | false)[] {
  const stalled = inState(checks, 'stalled').map(({ name, output }) => `${name} ${output}`);
  const pending = namesOf(inState(checks, 'pending'));
  return [
    stalled.length > 0 && { kind: 'ci_stalled', checks: stalled },
    pending.length > 0 && { kind: 'ci_running', checks: pending },
  ];
}

/** The first check to pass says nothing of those that have not started. */
export function missingCi({ pull }: Task, { checks, expected }: MergeFacts, patience: Patience): Obstacle | undefined {
  const [again, late] = [checksToComeAgain(checks, expected), checksToStart(checks, expected)];
  if (again.length + late.length === 0) return;
  const waited = since(Math.max(pull?.seenAt ?? 0, pull?.readyAt ?? 0));
  const kind = again.length > 0 ? 'ci_again' : 'ci_late';
  return {
    kind: waited < patience.ci_wait_minutes * MINUTE ? kind : 'ci_missing',
    checks: again.length > 0 ? again : late,
  };
}

/** CI that nothing gave a sign of, or that we cannot see. */
export function unseenCi(task: Task, { pull, checks, onBase }: MergeFacts, patience: Patience): Obstacle | undefined {
  const unreadable = namesOf(inState(checks, 'unreadable'));
  const graceAfter = (time: number) => CI_GRACE_POLLS * patience.poll_seconds - since(time) / SECOND;
  // Many workflows skip a draft, so the checks that it has prove nothing.
  const readyGrace = graceAfter(task.pull?.readyAt ?? 0);
  if (readyGrace > 0) return { kind: 'marked_ready', seconds: readyGrace };
  const graceLeft = graceAfter(task.pull?.seenAt ?? Date.now());
  if (checks.length === unreadable.length && graceLeft > 0) return { kind: 'ci_absent', seconds: graceLeft };
  // Enterprise Server says `has_hooks` for a clean pull request in a repository with pre-receive hooks.
  if (unreadable.length > 0 && !['clean', 'has_hooks'].includes(pull.mergeState))
    return { kind: 'ci_unreadable', checks: unreadable, state: pull.mergeState };
  const onlyOnBase = namesOf(onBase.flatMap((entry) => inState(entry.checks, 'unreadable'))).filter(
    (name) => !unreadable.includes(name),
  );
  if (onlyOnBase.length > 0) return { kind: 'base_unreadable', base: pull.baseBranch, checks: onlyOnBase };
}

/** CI has not tested the head together with what it must: a base that is red, or our own last merge. */
export function untestedTogether(task: Task, facts: MergeFacts): Obstacle | undefined {
  const { pull, checks, onBase, baseHead, missedMerge } = facts;
  const base = pull.baseBranch;
  if (missedMerge && !missedMerge.hasLanded)
    return { kind: 'look_again', detail: `Our merge of #${missedMerge.pull} is on its way.`, seconds: 1 };
  if (missedMerge) return { kind: 'behind_our_merge', base, pull: missedMerge.pull };
  const red = namesOf(redOnBase(onBase, inState(checks, 'success')));
  if (red.length > 0 && task.pull?.mergeBase !== baseHead) return { kind: 'behind_red_base', base, checks: red };
}

/** What the receipt says of CI, beyond that it was green. */
export function describeCi({ reruns = [] }: Task, { pull, checks, expected }: MergeFacts): string | undefined {
  const heads = [...expected.earlier, { head: pull.head, checks }];
  const flaky = heads.flatMap(({ head, checks: all }) =>
    inState(all, 'success').filter(({ name }) => reruns.some((one) => one.head === head && one.checks.includes(name))),
  );
  const noCi = inState(checks, 'unreadable').length > 0 ? 'No CI that the credential can read ran' : 'No CI ran';
  const notes = [
    thatRun(checks).length === 0 && `${noCi} on this commit.`,
    flaky.length > 0 && `Passed only the second time: ${cut(oneLine(namesOf(flaky).join(', ')), 500)}.`,
  ];
  return notes.filter(Boolean).join(' ') || undefined;
}
