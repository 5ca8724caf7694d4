import { MINUTE } from '../../../../../shared/base/time.ts';
import { Scheduler } from '../../../simulation/scheduler.ts';

const [UNPROTECTED, SQUASHING, STRICT] = ['example/shop', 'example/api', 'example/admin'];
export const REPOSITORIES = [
  { name: UNPROTECTED, requires: [] },
  { name: SQUASHING, requires: ['green'], mergeMethod: 'squash' },
  { name: STRICT, requires: ['green', 'fresh'] },
];
export const LANES = 3;

/** Slow enough that both of a pair are being tested before either merges. */
const SLOW_CI = { codingMs: 20 * MINUTE, ciMs: 45 * MINUTE };

/**
 * How often each course is taken, and its tasks, which stand together in one repository's backlog. `drafts` has the defect
 * of each version that the agent writes (see `code.ts`), and the version after those is sound. A task that `follows` is
 * the second of a plan. Every other is an issue.
 */
const COURSES = [
  [6, {}],
  [1, {}, { follows: true }],

  // What reviewers see, and what they miss.
  [4, { drafts: ['seen'] }],
  [2, { drafts: ['red'] }],
  [1, { drafts: ['seen', 'red'] }],
  [1, { drafts: ['smoke'] }, { follows: true }],
  [2, { drafts: ['hidden'] }],

  // CI. A red base has every pull request tested anew, which would hide the other events, so it has its own repository.
  [1, { repo: UNPROTECTED, drafts: ['red'], ciLateMs: 5 * MINUTE, reviewMs: MINUTE / 2 }],
  [1, { repo: UNPROTECTED, drafts: ['red'], ciLateMs: 25 * MINUTE }],
  [1, { repo: UNPROTECTED, drafts: ['red', 'unchecked'] }],
  [1, { repo: UNPROTECTED, drafts: ['renames'], ...SLOW_CI }, { drafts: ['calls'], ...SLOW_CI }],
  [1, { repo: SQUASHING, meetsRedBase: true }, { meetsRedBase: true }, { meetsRedBase: true }],
  [2, { repo: STRICT, flaky: 'pull' }],
  [1, { repo: UNPROTECTED, flaky: 'base' }, { follows: true }],
  [1, { repo: STRICT, onPull: 'approves' }],
  [2, { spentCopilot: true }],
  [1, { repo: SQUASHING, onPull: 'writesSkipCi' }],

  // A session that breaks down once.
  [1, { breaksDown: 'draft' }],
  [1, { breaksDown: 'fix', drafts: ['seen'] }],
  [1, { breaksDown: 'correctness' }],

  // What people do on a pull request. See `colleagues.ts`.
  [1, { onPull: 'objectsAndLabels' }],
  [1, { onPull: 'ownerObjects' }],
  [1, { onPull: 'labelsForADay' }],
  [1, { onPull: 'strangersObject' }],

  // Intake.
  [1, { issue: 'reversed' }],
  [1, { onPull: 'ownerReverses' }],
  [1, { issue: 'closed' }],
  [1, { issue: 'parent' }, { issue: 'part' }, { issue: 'part' }],
  [1, { issue: 'hasPull' }],
  [1, { issue: 'assigned' }],
  [1, {}, { issue: 'twin' }],
];

/** The weekend's backlog. The seed gives its order, its times, and the repository of each course that names none. */
export function drawScript(seed) {
  const dice = new Scheduler(seed);
  const minutes = (least, most) => dice.between(least * MINUTE, most * MINUTE);
  let named = 10;
  function drawTasks(course) {
    const { repo = dice.pick(REPOSITORIES).name } = course[0];
    const tasks = course.map((task) => ({
      name: `feature${named++}`,
      repo,
      extension: dice.pick(['js', 'py', 'java']),
      codingMs: minutes(10, 40),
      fixMs: minutes(3, 15),
      reviewMs: minutes(2, 8),
      ciMs: minutes(3, 20),
      drafts: [],
      ...task,
    }));
    return tasks.map((task, place) => (place > 0 ? { ...task, first: tasks[0] } : task));
  }
  // An issue can be closed while its task waits only if that is far back in the queue.
  const placeOf = ([{ issue }]) => (issue === 'closed' ? 1 : dice.random());
  return COURSES.flatMap(([count, ...course]) => Array.from({ length: count }, () => ({ course, at: placeOf(course) })))
    .sort((a, b) => a.at - b.at)
    .flatMap(({ course }) => drawTasks(course));
}

/** What a service that makes no mistake does with a task: it stays `unstarted`, ends `withPerson`, or is `merged`. */
export function fateOf({ issue, follows, first, onPull, drafts }) {
  if (['closed', 'parent', 'hasPull', 'assigned', 'twin'].includes(issue)) return 'unstarted';
  if (follows && fateOf(first) !== 'merged') return 'unstarted';
  if (['objectsAndLabels', 'ownerObjects', 'ownerReverses'].includes(onPull)) return 'withPerson';
  return ['unchecked', 'smoke'].includes(drafts.at(-1)) ? 'withPerson' : 'merged';
}

/**
 * The jobs of a service that wastes none. It has each task written once and reviewed once, and pays for one fix of each defect
 * that shows before the merge. It waits for CI before a review, so only the fix of a finding needs one more lane.
 */
export function leastJobs(task) {
  if (fateOf(task) === 'unstarted') return 0;
  // Only one of the two that clash needs a fix.
  const fixes = task.drafts.filter((defect) => ['seen', 'red', 'calls'].includes(defect)).length;
  return 1 + LANES + fixes + Number(task.drafts.includes('seen')) + Number(Boolean(task.breaksDown));
}
