import { MINUTE } from '../../../../../shared/base/time.ts';
import { Scheduler } from '../../../simulation/scheduler.ts';

export const DAILY_SESSIONS = 60;
export const REPOS = ['example/shop', 'example/api', 'example/admin'];
const LANES = 3;

/**
 * How many tasks take each course. `fixes` is what Jules makes of findings before it gets one right.
 * What is `late` happens after the pass, just as the service first tries to update or merge the pull request.
 */
const COURSES = [
  [10, {}],
  [4, { defect: true }],
  [2, { defect: true, fixes: ['flawed'] }],
  [2, { defect: true, fixes: ['empty'] }],
  [1, { defect: true, neverFixed: true }],
  [1, { lateDefect: true }],
  [3, { red: true }],
  [1, { red: true, defect: true }],
  [1, { conflict: 'early', resolves: true }],
  [2, { conflict: 'early' }],
  [1, { conflict: 'late', resolves: true }],
  [1, { conflict: 'late' }],
  // The scanner has no rules for Elixir, so nothing covers for the security lane.
  [1, { refused: true, uncovered: true, extension: 'ex' }],
];

/** The weekend's backlog. The seed gives its order, its times, and the drafts, empty commits and refusals among it. */
export function drawScript(seed) {
  const dice = new Scheduler(seed);
  const { chance, pick, between } = dice;
  const minutes = (least, most) => between(least * MINUTE, most * MINUTE);
  return COURSES.flatMap(([count, course]) => Array.from({ length: count }, () => ({ course, place: dice.random() })))
    .sort((a, b) => a.place - b.place)
    .map(({ course }, index) => ({
      name: `feature${index + 10}`,
      repo: pick(REPOS),
      extension: pick(['js', 'py', 'java']),
      draft: chance(0.2),
      emptyCommits: chance(0.3),
      refused: chance(0.25),
      codingMs: minutes(10, 60),
      fixMs: minutes(3, 15),
      ciMs: minutes(3, 20),
      fixes: [],
      ...course,
    }));
}

export const canBeMerged = ({ neverFixed, uncovered }) => !neverFixed && !uncovered;

/**
 * The sessions of a service that wastes none. It reviews no head that is red or conflicts already, has one lane read each
 * fix, and gives up on a hopeless task after its first review.
 */
export function leastSessions(task) {
  const { defect, fixes, lateDefect, conflict, resolves } = task;
  const first = 1 + LANES;
  if (!canBeMerged(task)) return first;
  const forDefects = (defect ? 1 : 0) + (lateDefect ? 2 : 0) + fixes.filter((fix) => fix === 'flawed').length;
  const forConflict = { early: resolves ? 0 : 1, late: resolves ? 1 : first }[conflict] ?? 0;
  return first + forDefects + forConflict;
}
