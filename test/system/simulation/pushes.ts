import { CI_FILE } from './code.ts';

/** What the service may put on GitHub for a job, going by what runners really handed in and people really released. */
export function watchPushes(sim, { git, watch, sessions }) {
  const counts = { pushes: 0, mergePushes: 0, releasedPushes: 0, pullsOpened: 0 };
  const released = new Set();
  /** The runs whose results were taken, newest first. */
  const taken = [];
  const callersAfterCancel = new Set();

  const runsOf = (commit) =>
    taken.filter(
      ({ change }) =>
        change?.tree === git.store(git.treeOf(commit)) && change.parents.join() === git.parentsOf(commit).join(),
    );
  const isCancelled = ({ task }) => {
    const stored = watch.taskFor(task);
    return stored?.cancelledBy || stored?.status === 'cancelled';
  };
  /** Whether a run's push may have gone unnoted until `at`. If a person takes it back meanwhile, it seems never to have arrived. */
  const mayNotKnowOf = ({ pushed: { caller } }, at) => caller.metFault || !(caller.endedAt < at);

  return {
    counts,
    released,
    mayNotKnowOf,
    taken: (run) => taken.unshift(run),

    committed(commit, caller) {
      if (runsOf(commit).some(({ session }) => isCancelled(session))) callersAfterCancel.add(caller);
    },

    /** The call cannot name the head that it expects, so it is judged by the one that its caller last read. */
    moved(branch, commit, headRead, caller) {
      const push = `${commit.slice(0, 7)} was pushed to ${branch}`;
      sim.trace(push);
      const runs = runsOf(commit).filter(({ order }) => order.branch === branch && order.kind === 'code');
      const run = runs.find(({ pushed }) => pushed?.commit === commit) ?? runs[0];
      sim.require(run, `leases: ${push}, and is no coding job's result`);
      if (!run) return;
      const parents = git.parentsOf(commit);
      sim.require(!headRead || headRead === parents[0], `rewinds: ${push}, which its job did not start from`);
      sim.require(
        !run.pushed || (run.pushed.commit === commit && mayNotKnowOf(run, caller.startedAt)),
        `2: ${push}, a second time for job ${run.order.id}`,
      );
      sim.require(!callersAfterCancel.has(caller), `cancel: ${push}, and was made after the cancel`);
      if (parents.every((parent) => git.treeOf(parent)[CI_FILE] !== git.treeOf(commit)[CI_FILE])) {
        sim.require(released.has(run.change.tree), `releases: ${push}, and changes CI's files`);
        counts.releasedPushes++;
      }
      run.pushed = { commit, caller };
      counts.pushes++;
      if (parents.length > 1) counts.mergePushes++;
    },

    /** Gives the session whose branch it is. */
    opening(branch) {
      const session = sessions.find((one) => one.branch === branch);
      sim.require(!session.pull, `2: ${branch} got a second pull request`);
      sim.require(
        watch.taskFor(session.task)?.status !== 'cancelled',
        `cancel: a pull request was opened for the cancelled ${session.task}`,
      );
      counts.pullsOpened++;
      return session;
    },
  };
}
