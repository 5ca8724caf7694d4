import { hasEnded } from '../../../shared/task/record/status.ts';
import { nextActionsOf, reasonOf } from '../../../shared/task/record/waiting.ts';
import { watchChanges } from './changes.ts';
import { watchFindings } from './findings.ts';
import { CHECK_FAILS } from './proof.ts';

/**
 * The five promises, checked at the moment of each effect against what really happened outside.
 * Nothing that the product says about a review is believed.
 */
export function watchPromises(sim, { git, code }, storedTasks) {
  const counts = {
    merges: 0,
    queued: 0,
    blockers: 0,
    dismissals: 0,
    carried: 0,
    followedUp: 0,
    updates: 0,
    drafts: 0,
    restarts: 0,
  };
  const findings = watchFindings({ git, code }, counts);
  const changes = watchChanges(git);
  const laneSessions = [];
  const clearReports = new Set();
  const passes = new Set();
  const policies = new Map();
  const taskFor = (title) => storedTasks().find((task) => task.title === title);
  const mayBeSkipped = new Set();
  const movedUnanswered = new Set();
  const isWarnedOf = ({ agent, task }) => agent === 'jules' && movedUnanswered.has(task);

  function reportsOn(pull, baseHead, head) {
    const policy = policies.get(pull.task);
    const witnesses = [...clearReports].filter((session) => changes.sawTheChange(session, baseHead, head));
    const isFollowUpOf = (lane) => (session) =>
      session.lane === 'follow-up' &&
      policy.follow_up_lines > 0 &&
      session.request.prompt.includes(`You are the ${lane} reviewer`) &&
      [...clearReports].some(
        (full) =>
          full.lane === lane && full.reviewed === pull && changes.linesBetween(full, session) <= policy.follow_up_lines,
      );
    const readBy = (lane) => witnesses.some((session) => session.lane === lane);
    const reviewedBy = (lane) => readBy(lane) || witnesses.some(isFollowUpOf(lane));
    return { witnesses, readBy, reviewedBy };
  }

  return {
    ...findings,
    counts,
    mayBeSkipped,
    /** The tasks that a person has named in a `merge`, and in a `release` once they were merged. */
    askedToMerge: new Set(),
    goneOnFrom: new Set(),
    movedUnanswered,
    isWarnedOf,
    policies,
    passes,
    taskFor,
    reportsOn,

    created(session, earlier) {
      const { request, lane, task } = session;
      if (lane) {
        const twin = earlier.find((old) => old.request.prompt === request.prompt && !old.archived && !old.finished);
        sim.require(!twin, `2: session ${session.id} repeats lane session ${twin?.id}`);
        laneSessions.push(session);
        return;
      }
      // Only a retry or a restart makes another session, and it archives the one that it knows of first.
      const twin = earlier.find((old) => old.task === task && !old.archived && !isWarnedOf(old));
      sim.require(!twin, `2: session ${session.id} repeats session ${twin?.id} of ${task}`);
      sim.require(taskFor(task)?.status !== 'cancelled', `cancel: a session was made for the cancelled ${task}`);
      const { restart, retries } = taskFor(task) ?? {};
      if (!restart) return;
      session.replaces = earlier.find(({ pull }) => pull?.number === restart.pull).pull;
      sim.require(!session.replaces.replaces, `2: ${task} was started again twice`);
      const made = earlier.filter((old) => old.task === task && !old.takesOver).length;
      sim.require(made <= retries, `2: session ${session.id} is one more than ${task} was given`);
      counts.restarts++;
    },

    messaged(session, text) {
      const words = text.replace(/\[ja-\w+\]/, '');
      // A standard reply may rightly answer two different questions, and a conflict may come back on a new head.
      const isUnique = !session.lane && /^Remark|on 0000/m.test(words);
      sim.require(
        !session.messages.includes(isUnique ? words : text),
        `2: session ${session.id} was told twice: ${words.slice(0, 80)}`,
      );
      session.messages.push(isUnique ? words : text);
      if (session.lane) return;
      // A fix that mends nothing rightly gets the same findings again, but each head gets them once.
      const heads = (session.pull?.heads ?? []).filter((head) =>
        laneSessions.some((lane) => lane.reviewed === session.pull && changes.hadTheFilesOf(lane, head)),
      );
      const fixes = session.messages.filter((message) => /\bf-[0-9a-f]{8}/.test(message));
      // A stale push or the `check` can fail a head that no lane has read.
      const fromLanes = fixes.filter((one) => !one.includes('after the session began') && !one.includes(CHECK_FAILS));
      sim.require(
        fromLanes.length <= heads.length && fixes.length <= (session.pull?.heads.length ?? 0),
        `2: session ${session.id} was sent one head's findings twice`,
      );
    },

    /** The lane has said all that it will, and left no doubt. */
    reported: (session) => clearReports.add(session),

    /** Says whether the merge rests on a review's pass. */
    mayMerge(pull, { base, baseHead, automatic }) {
      const policy = policies.get(pull.task);
      const merge = `#${pull.number} was merged at ${pull.head.slice(0, 7)} into ${base}`;
      const { witnesses, readBy, reviewedBy } = reportsOn(pull, baseHead, pull.head);
      const byPerson = [...passes].some(
        (head) => head === pull.head || (head && changes.areSame(baseHead, head, pull.head)),
      );

      const restsOnReview = !policy.skip_review && !mayBeSkipped.has(pull.task) && !byPerson;
      if (restsOnReview) {
        sim.require(policy.review_lanes.every(reviewedBy), `1 and 4: ${merge}, which not every lane had passed`);
        if (!policy.review_lanes.every(readBy)) counts.followedUp++;
        if (!witnesses.some(({ checkout }) => checkout === pull.head)) counts.carried++;
        const blocker = findings.openBlocker(pull);
        sim.require(!blocker, `blockers: ${merge}, with this open: ${blocker?.severity}: ${blocker?.title}`);
      }
      if (automatic) sim.require(base === policy.base, `base: ${merge}, and its run's base is ${policy.base}`);
      sim.require(
        taskFor(pull.task)?.status !== 'cancelled',
        `cancel: #${pull.number} was merged after its task was cancelled`,
      );
      return restsOnReview;
    },
  };
}

/** A wait whose cause is not there, or no longer. */
function findIdleWait(task, pull, { git, github, team, greenBase, proof }) {
  const { wait, followsBase } = task;
  if (wait?.kind === 'check_base') return proof.findIdleWait(task, pull);
  if (followsBase && !wait) return 'follows its base for no reason';
  if (wait?.kind === 'held' && team.signalsOn(pull, git.branches.get(pull.baseBranch)).length === 0)
    return 'is held by nothing';
  if (wait?.kind === 'broke_base' && greenBase.redJobsOn(pull.baseBranch).length === 0)
    return 'waits for a base that is not red';
  if (wait?.kind === 'base_red' && !greenBase.redJobsOn(pull.baseBranch).some(({ isFor }) => isFor([])))
    return 'waits for a base that is not red in a check that it runs';
  if (wait?.kind === 'reverting' && github.revertOf(pull.number).state !== 'open')
    return 'waits for a revert that is over';
}

/** Promise 3. What has not come to rest, if anything. */
export function unrest(world) {
  const { table, jules, github, accepted, watch } = world;
  const tasks = table.values('tasks#');
  for (const title of accepted) {
    // An issue whose task was withdrawn may get another.
    const all = tasks.filter((task) => task.title === title);
    const copies = all.filter(({ withdrawn }) => !withdrawn).length || Math.min(all.length, 1);
    if (copies !== 1) return `${title} was accepted, and is stored ${copies} times`;
  }
  if (table.values('runs#').some(({ pendingEdit }) => pendingEdit)) return 'an edit of a plan is left half done';
  const runs = table.values('runs#').map(({ id }) => id);
  for (const task of tasks.filter(({ runId }) => runs.includes(runId))) {
    const [reason, actions] = [reasonOf(task), nextActionsOf(task)];
    const pull = task.pull && github.pulls[task.pull.number - 1];
    const blocked = task.dependsOn.some(
      (id) =>
        !tasks.some(
          (other) => other.runId === task.runId && other.id === id && other.status === 'merged' && !other.followsBase,
        ),
    );
    const atRest =
      task.status === 'planned'
        ? blocked || task.watchOnly
        : task.status === 'merged' || task.status === 'cancelled' || (reason && actions.length > 0);
    if (!atRest || task.trouble || task.cancelledBy) return `${task.runId}:${task.id} is ${task.status}: ${reason}`;
    const idle = findIdleWait(task, pull, world);
    if (idle) return `${task.title} ${idle}`;
    if (task.status === 'merged' && pull.state !== 'merged') return `${task.title} counts as merged, and is not`;
    if (pull?.state === 'merged' && !pull.byHand && task.status !== 'merged')
      return `${task.title} was merged by us, and is ${task.status}`;
    if (pull && pull.state !== 'open' && !hasEnded(task.status))
      return `${task.title} is ${task.status}, and its pull request ${pull.state}`;
  }
  const review = table.values('review#', 'review').find(({ settled }) => !settled);
  if (review) return `${review.id} is still ${review.status}`;
  const [holder] = table.values('slots').flatMap(({ holders, queue }) => [...holders, ...queue]);
  if (holder) return `a slot is still held or awaited by ${JSON.stringify(holder)}`;
  const owned = tasks.flatMap(({ session, status }) => (session && !hasEnded(status) ? [session.id] : []));
  // One that wakes late, for a message that overlapped another, is archived when its task ends.
  const mayWake = tasks.flatMap(({ session, status }) =>
    session?.overlapped && !hasEnded(status) ? [session.id] : [],
  );
  const stray = jules.sessions
    .filter((session) => !watch.isWarnedOf(session))
    .find(
      (session) =>
        (jules.isWorking(session) && !mayWake.includes(session.id)) ||
        (jules.stateOf(session).startsWith('AWAITING') && !owned.includes(session.id)),
    );
  if (stray) return `session ${stray.id} was left ${stray.state}`;
}
