import { stateAt } from './ci.ts';

/** How far back the manual says that a base's result, and a pull request's earlier heads, are looked for. */
const MOST_COMMITS = 8;
const MOST_EARLIER_HEADS = 4;

/** What CI must have said before a merge, a fix round or a dependant's start, going by the runs that there really were. */
export function watchGreenBase(sim, { git, ci }) {
  const counts = { mergesWithoutCi: 0, mergesAfterOurs: 0, mergesIntoRed: 0, updatesFromRed: 0, ciFixes: 0 };
  const ourMerges = [];
  /** The runs that the service has been shown. */
  const shown = new Set();
  const runOf = (sha, job) => ci.runsOn(sha).find((run) => run.job === job);
  const latestOf = (base, time) => ci.histories[base].filter(({ at }) => at <= time).slice(-MOST_COMMITS);

  /** A job that is being run again has failed once. */
  function resultAt(run, time) {
    const state = stateAt(run, time);
    if (state !== 'pending') return state;
    return run.attempts[1]?.startsAt <= time ? 'failure' : undefined;
  }

  function redRunAt(base, job, time) {
    const runs = latestOf(base, time).map(({ sha }) => runOf(sha, job));
    const latest = runs.findLast((run) => resultAt(run, time));
    return resultAt(latest, time) === 'failure' ? latest : undefined;
  }

  /** So that the caller cannot have read anything else. */
  function wasRedAllAlong(base, job, { startedAt }) {
    const run = redRunAt(base, job, startedAt);
    return run !== undefined && run === redRunAt(base, job, sim.now);
  }

  /** Nothing says which statuses another system will report, apart from those that it has reported before. */
  function expectedOf(pull, baseHead) {
    const paths = ci.pathsOf(baseHead, pull.head);
    const earlier = pull.heads.slice(-1 - MOST_EARLIER_HEADS, -1);
    return ci.jobs.filter((job) => (job.file ? job.isFor(paths) : earlier.some((head) => shown.has(runOf(head, job)))));
  }

  function requireGreen(pull, { baseHead, checkedAt }, merge) {
    const expected = expectedOf(pull, baseHead);
    const missing = expected.find((job) => !stateAt(runOf(pull.head, job), sim.now));
    sim.require(!missing, `expected CI: ${merge}, before ${missing?.name} had reported`);
    // One that nothing gave a sign of may first show after the caller has read the checks.
    const runs = ci.runsOn(pull.head).filter((run) => expected.includes(run.job) || stateAt(run, checkedAt));
    sim.require(runs.length > 0 || ci.system === 'none', `expected CI: ${merge}, before any check had reported`);
    const unfinished = runs.flatMap(ci.checksOf).find(({ state }) => state !== 'success');
    sim.require(!unfinished, `CI: ${merge}, while ${unfinished?.name} was ${unfinished?.state}`);
    if (runs.length === 0) counts.mergesWithoutCi++;
    return runs;
  }

  /** Says whether there was one. A person's `merge` waits for nobody, so it can land after the caller's last read. */
  function requireOurLastMerge(pull, { base, at }, merge) {
    const last = ourMerges.findLast((one) => one.base === base && (one.automatic || one.at < at));
    if (!last) return;
    sim.require(git.contains(pull.head, last.commit), `together: ${merge}, without our merge of #${last.number}`);
    return true;
  }

  /** The job that was green before the merge and has not been since, on its commit or a later one. */
  function jobHoldingUp({ baseBranch, mergeCommit }) {
    const history = ci.histories[baseBranch];
    const place = history.findIndex(({ sha }) => sha === mergeCommit);
    const [before, merged] = [history[place - 1], history[place]];
    return ci.runsOn(mergeCommit).find(
      ({ job, isPrompt }) =>
        // Nothing says that a job is still to come, unless the pull request had it too.
        (isPrompt || stateAt(runOf(git.parentsOf(mergeCommit)[1], job), merged.at)) &&
        stateAt(runOf(before.sha, job), merged.at) === 'success' &&
        !history.slice(place).some(({ sha }) => stateAt(runOf(sha, job), sim.now) === 'success'),
    )?.job;
  }

  return {
    counts,
    jobHoldingUp,
    requireOurLastMerge,
    redJobsOn: (base) => ci.jobs.filter((job) => redRunAt(base, job, sim.now)),

    read(sha) {
      for (const run of ci.runsOn(sha)) if (stateAt(run, sim.now)) shown.add(run);
    },

    mayMerge(pull, seen, caller, hasQueue) {
      const merge = `#${pull.number} was merged at ${pull.head.slice(0, 7)} into ${seen.base}`;
      const runs = requireGreen(pull, seen, merge);
      if (runs.length > 0 && !hasQueue && requireOurLastMerge(pull, seen, merge)) counts.mergesAfterOurs++;
      const red = runs.find(({ job }) => wasRedAllAlong(seen.base, job, caller));
      if (!red) return;
      const { sha } = latestOf(seen.base, caller.startedAt).at(-1);
      sim.require(git.contains(pull.head, sha), `red base: ${merge}, without its head, where ${red.job.name} is red`);
      counts.mergesIntoRed++;
    },

    /** One that was retargeted after the caller's last read lands where nobody expects it. */
    merged({ number, baseBranch, mergeCommit: commit }, { base }, { automatic }) {
      if (base === baseBranch) ourMerges.push({ number, base, commit, automatic, at: sim.now });
    },

    /** A red job's log is read for a fix round, which uses an attempt. */
    explained({ job, testedWith, pull }, { base }, caller) {
      const fix = `attempts: ${job.name} cost #${pull.number} one`;
      sim.require(!wasRedAllAlong(base, job, caller), `${fix}, and is red on ${base}`);
      const wasRed =
        latestOf(base, sim.now).some(({ sha }) => sha === testedWith) &&
        [caller.startedAt, sim.now].every((time) => resultAt(runOf(testedWith, job), time) === 'failure');
      sim.require(!wasRed, `${fix}, and was red on the ${base} that it was tested with`);
      counts.ciFixes++;
    },
  };
}
