import { MINUTE } from '../../../shared/base/time.ts';

/** Time enough to see a hold and to leave, once nothing breaks. */
const NOTICE_MS = 25 * MINUTE;

/** GitHub's merge queue, in the schedules that have one. The credential could merge past it. */
export function simulatedMergeQueue(sim, world, { pullOf, conflicts, land, emit }) {
  const { git, watch, team, later, isStormy } = world;
  const kind = sim.choose({ none: 6, ruleset: 1, classic: 1 });
  const counts = { signalsInQueue: 0 };
  const answers = new Map();
  const entries = new Map();
  const removals = new Map();

  let lastId = 0;

  function remove(pull, reason) {
    entries.delete(pull);
    removals.set(pull, { id: `removal-${++lastId}`, reason, by: reason === 'manual' ? 'person' : 'queue' });
    emit(pull.number);
  }

  /** A push, a retarget or a close ends its entry. */
  function entryOf(pull) {
    const entry = entries.get(pull);
    if (entry && (pull.state !== 'open' || pull.head !== entry.head || pull.baseBranch !== entry.base))
      remove(pull, 'branch_changed');
    return entries.get(pull);
  }

  /** A queue can finish just after a hold. So this one is slow, to show whether the pull request would ever be taken out. */
  async function outlastHolds(pull, entry) {
    const holdsNow = () => team.holdsOn(pull, git.branches.get(pull.baseBranch)).map(({ id }) => id);
    const holds = holdsNow();
    const stays = () => entryOf(pull) === entry && holdsNow().some((id) => holds.includes(id));
    for (let calmMs = 0; calmMs < NOTICE_MS && stays(); calmMs += isStormy() ? 0 : MINUTE) await later(MINUTE);
    sim.require(!stays() || watch.askedToMerge.has(pull.task), `holds: #${pull.number} stayed in the merge queue`);
  }

  async function waitInQueue(pull, entry) {
    const ms = sim.between(MINUTE, 10 * MINUTE);
    function signal() {
      if (entryOf(pull) !== entry) return;
      counts.signalsInQueue++;
      team.signal(pull);
    }
    const cancel = () => world.buttIn('in-queue', { title: pull.task, verb: 'cancel' });
    const deed = { signal, cancel }[sim.choose({ signal: 5, nothing: 3.5, cancel: 1.5 })];
    if (deed) later(sim.between(0, ms), deed);
    await sim.sleep(ms);
    if (entryOf(pull) === entry && entry.automatic) await outlastHolds(pull, entry);
    if (entryOf(pull) !== entry) return;
    const end = conflicts(pull) ? 'merge_conflict' : sim.choose({ merged: 6, failed_checks: 3, manual: +isStormy() });
    sim.trace('the merge queue ends', `#${pull.number}`, end);
    remove(pull, end);

    if (end !== 'merged') return;
    const task = watch.taskFor(pull.task);
    const merge = `merge queue: #${pull.number} was merged`;
    sim.require(task && task.status !== 'cancelled', `${merge} after its task was cancelled or deleted`);
    sim.require(task.review?.verdict !== 'FAIL' || task.review.id === entry.review, `${merge} after a later FAIL`);
    watch.counts.merges++;
    land(pull);
  }

  function join(pull, entry) {
    if (pull.head !== entry.head || pull.baseBranch !== entry.base || pull.state !== 'open' || pull.draft)
      return { kind: 'refused', message: 'Not as expected.' };
    if (!entryOf(pull)) {
      entries.set(pull, entry);
      watch.counts.queued++;
      sim.spawn(() => waitInQueue(pull, entry));
    }
    return { kind: 'queued' };
  }

  /** `judge` checks a request as it would a merge. */
  const api = (judge, { automatic }) => ({
    hasMergeQueue: () => kind === 'ruleset',
    queuePlace(number) {
      const pull = pullOf(number);
      const isQueued = entryOf(pull) !== undefined;
      return { hasQueue: kind !== 'none', isQueued, isOpen: pull.state === 'open', removal: removals.get(pull) };
    },
    enqueue(number, head) {
      const pull = pullOf(number);
      if (head === pull.head && pull.state === 'open') judge(pull);

      const entry = { head, automatic, base: pull.baseBranch, review: watch.taskFor(pull.task)?.review?.id };
      if (sim.chance(0.7)) return join(pull, entry);
      const pending = { kind: 'queued', pending: `request-${++lastId}` };
      answers.set(pending.pending, pending);
      sim.spawn(() => sim.sleep(sim.between(0, 20_000)).then(() => answers.set(pending.pending, join(pull, entry))));
      return pending;
    },
    queueAnswer: (_number, request) => answers.get(request),
    dequeue: (number) => void (entryOf(pullOf(number)) && remove(pullOf(number), 'manual')),
  });
  return { api, counts, exists: kind !== 'none' };
}
