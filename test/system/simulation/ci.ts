import { ServiceError } from '../../../shared/base/errors.ts';
import { MINUTE, SECOND } from '../../../shared/base/time.ts';
import { START } from './scheduler.ts';

/** Late CI starts within this time. */
export const CI_WAIT_MINUTES = 8;
export const BASES = ['main', 'release'];
export const WORK_FILE = /(jules|work)-\d+\.js/;

const ON_BASES = 'push: {branches: [main, release]}';
/** `isFor` says whether a pull request with these paths runs the job. */
const JOBS = {
  test: { on: `{pull_request: {}, ${ON_BASES}}`, isFor: () => true, runsOnBase: true },
  lint: {
    on: '{pull_request: {paths: ["src/*.js", "!src/*2.js"]}}',
    isFor: (paths) => paths.some((path) => /^src\/[^/]*(?<!2)\.js$/.test(path)),
  },
  deploy: { on: `{${ON_BASES}}`, isFor: () => false, runsOnBase: true },
};

/** Which CI the repository has, and the files on its bases that say so. */
export function drawCi(sim, isChecked) {
  const system = sim.choose({ none: isChecked ? 8 : 1.5, actions: 6.5, statuses: 2 });
  const names = system === 'none' ? [] : Object.keys(JOBS).filter((name) => name === 'test' || sim.chance(0.5));
  const fileOf = (name) => (system === 'actions' ? `.github/workflows/${name}.yml` : undefined);
  const jobs = names.map((name) => ({ ...JOBS[name], name, file: fileOf(name) }));
  const files = jobs.map(({ file, on }) => (file ? [file, `on: ${on}`] : ['Jenkinsfile', 'pipeline {}']));
  return { system, jobs, files: Object.fromEntries(files) };
}

const attemptAt = (run, time) => run?.attempts.findLast(({ startsAt }) => startsAt <= time);

/** Undefined until the run shows. */
export function stateAt(run, time) {
  const attempt = attemptAt(run, time);
  return attempt && (time < attempt.jobEndsAt ? 'pending' : attempt.passes ? 'success' : 'failure');
}

/** The runs on every commit. A job fails while the tree that it tests holds all the texts of one of its faults, or by chance. */
export function simulatedCi(sim, { git, code, later, hint, isBrisk }, { system, jobs }) {
  const counts = {
    lateRuns: 0,
    lostRuns: 0,
    backedUpRuns: 0,
    flakes: 0,
    clashes: 0,
    secondRuns: 0,
    refusedSecondRuns: 0,
    baseRepairs: 0,
  };
  /** Then Actions refuses a second run, and another system never hears of a pull request. */
  const lacksAccess = !sim.chance(0.85);
  const mood = sim.choose({ touchy: 4, plain: 2, backedUp: 4 });
  /** No pull request's job ends before then, so that several turn green at once, when no fault sets them apart. */
  const backedUpUntil = mood === 'backedUp' && isBrisk ? START + 21 * MINUTE : 0;
  const runs = [];
  const byCommit = new Map();
  const histories = Object.fromEntries(BASES.map((base) => [base, []]));
  const faults = sim.chance(0.15) ? [{ job: 'deploy', texts: [] }] : [];
  const works = [];
  const runsOn = (sha) => byCommit.get(sha) ?? [];
  const faultsIn = (tree, name) =>
    faults.filter(({ job, texts }) => job === name && texts.every(([path, text]) => tree[path] === text));

  /** A workflow may outlast its first job. */
  function addAttempt(run, startsAt) {
    const isFlake = !run.fault && sim.chance(0.08);
    const jobEndsAt = Math.max(startsAt + sim.between(SECOND, 150 * SECOND), run.pull ? backedUpUntil : 0);
    const endsAt = jobEndsAt + (run.job.file && sim.chance(0.15) ? sim.between(MINUTE, 6 * MINUTE) : 0);
    run.attempts.push({ startsAt, jobEndsAt, endsAt, passes: !run.fault && !isFlake });
    if (isFlake) counts.flakes++;
    if (jobEndsAt === backedUpUntil) counts.backedUpRuns++;
    sim.trace('CI', run.sha.slice(0, 7), run.job.name, JSON.stringify(run.attempts.at(-1), inSeconds));
    sim.spawn(() =>
      sim.sleep(endsAt - sim.now).then(() => hint({ kind: 'commit', sha: run.sha }, backedUpUntil ? 3 : 1)),
    );
  }
  const inSeconds = (key, value) => (key.endsWith('At') ? (value - START) / SECOND : value);

  function addRun(sha, job, more) {
    const run = { id: runs.length + 1, sha, job, attempts: [], ...more };
    runs.push(run);
    byCommit.set(sha, [...runsOn(sha).filter((old) => old.job !== job), run]);
    return run;
  }

  function start(sha, job, tree, more) {
    const drawn = more.isPrompt ? 'prompt' : sim.choose({ prompt: 17, late: 2.4, lost: 0.6 });
    const timing = lacksAccess && more.pull && !job.file ? 'lost' : drawn;
    if (timing !== 'prompt') counts[`${timing}Runs`]++;
    if (timing === 'lost') return;
    const [fault] = faultsIn(tree, job.name);
    if (fault?.texts.length > 1) counts.clashes++;
    const run = addRun(sha, job, { ...more, fault, isPrompt: timing === 'prompt' });
    addAttempt(run, sim.now + (run.isPrompt ? 0 : sim.between(SECOND, (CI_WAIT_MINUTES - 2) * MINUTE)));
    return run;
  }

  /** A new version of an agent's file may fail alone, only once it is deployed, or only beside another pull request's. */
  function drawFaults(pull, path, text) {
    if (works.some((work) => work.text === text)) return;
    const other = works.findLast((work) => work.path !== path && work.pull.state !== 'closed');
    works.push({ pull, path, text });
    const kind = sim.choose({ none: 6.5, own: 1, deploy: 2.5, clash: mood === 'touchy' && other ? 8 : 0 });
    const texts = [[path, text], ...(kind === 'clash' ? [[other.path, other.text]] : [])];
    if (kind !== 'none') faults.push({ job: kind === 'deploy' ? kind : 'test', texts });
  }

  const pathsOf = (base, head) => git.compare(base, head).files.map(({ path }) => path);

  /** A pull request is tested together with its base as that stands now. */
  function testPull(pull, { again } = {}) {
    const { head, baseBranch } = pull;
    if (jobs.length === 0 || (byCommit.has(head) && !again)) return;
    const paths = pathsOf(baseBranch, head);
    const own = paths.find((path) => WORK_FILE.test(path) && git.treeOf(head)[path]);
    if (own) drawFaults(pull, own, git.treeOf(head)[own]);
    const { tree } = git.mergeTrees(head, baseBranch);
    const more = { pull, event: 'pull_request', testedWith: git.branches.get(baseBranch), isPrompt: again };
    byCommit.set(head, runsOn(head));
    if (pull.heads.length === 1 && !again && sim.chance(0.1)) later(0, () => breakBase(baseBranch));
    for (const job of jobs.filter(({ isFor }) => isFor(paths))) {
      const run = start(head, job, tree, more);
      if (run && job.file) run.awaitsApproval = sim.chance(0.02);
    }
  }

  function repair(base, fault) {
    if (!faultsIn(git.treeOf(base), fault.job).includes(fault)) return;
    sim.trace('a colleague repairs', base);
    counts.baseRepairs++;
    code.advance(base, fault.texts[0][0]);
  }

  function testBase(base, sha) {
    histories[base].push({ sha, at: sim.now });
    for (const job of jobs.filter(({ runsOnBase }) => runsOnBase)) {
      const { fault } = start(sha, job, git.treeOf(sha), { event: 'push' }) ?? {};
      if (!fault || fault.texts.length === 0 || fault.isNoticed) continue;
      fault.isNoticed = true;
      if (sim.chance(0.75)) later(sim.between(2 * MINUTE, 14 * MINUTE), () => repair(base, fault));
    }
  }

  function breakBase(base) {
    const [path, text] = ['src/broken.js', `throw new Error('${faults.length}');`];
    sim.trace('a colleague breaks', base);
    faults.push({ job: 'test', texts: [[path, text]] });
    git.commit(base, [base], { ...git.treeOf(base), [path]: text });
  }

  for (const base of BASES) {
    const sha = git.branches.get(base);
    histories[base].push({ sha, at: 0 });
    for (const job of jobs.filter(({ runsOnBase }) => runsOnBase)) {
      const [fault] = faultsIn(git.treeOf(sha), job.name);
      const attempts = [{ startsAt: 0, jobEndsAt: 0, endsAt: 0, passes: !fault }];
      addRun(sha, job, { event: 'push', fault, attempts });
    }
  }
  const { commit } = git;
  git.commit = (branch, ...rest) => {
    const sha = commit(branch, ...rest);
    if (BASES.includes(branch)) testBase(branch, sha);
    return sha;
  };
  if (jobs.length > 0 && sim.chance(0.15)) later(sim.between(0, 8 * MINUTE), () => breakBase('main'));

  function checksOf(run) {
    const { id, sha, event, job, attempts, awaitsApproval } = run;
    const state = stateAt(run, sim.now);
    if (!state) return [];
    const check = { name: job.name, state, output: `on ${sha}` };
    if (!job.file) return [check];
    const isRunning = sim.now < attempts.at(-1).endsAt;
    const shown = awaitsApproval ? undefined : { id, attempt: attempts.length, isRunning };
    const workflow = { file: job.file, event, run: shown };
    return [
      { ...check, source: { kind: 'job', id }, workflow },
      isRunning && state !== 'pending' && { name: `${job.name} workflow`, state: 'pending', output: '', workflow },
      awaitsApproval && { name: 'preview', state: 'stalled', output: 'awaits approval', workflow },
    ].filter(Boolean);
  }

  const api = {
    checks: (sha) => runsOn(sha).flatMap(checksOf),
    disabledWorkflows: () => [],
    requiredChecks: () => [],
    rerunFailedJobs(id) {
      const run = runs[id - 1];
      sim.require(!run.wasAskedFor, `2: run ${id} was asked to run again twice`);
      sim.require(sim.now >= run.attempts[0].endsAt, `CI: run ${id} was asked to run again before its end`);
      run.wasAskedFor = true;
      counts[lacksAccess ? 'refusedSecondRuns' : 'secondRuns']++;
      if (lacksAccess) throw new ServiceError('rejected', 'Resource not accessible by integration');
      addAttempt(run, sim.now);
    },
  };

  return { counts, api, system, jobs, runs, histories, runsOn, checksOf, pathsOf, testPull };
}
