import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { LIMITS } from '../../../../shared/base/limits.ts';
import { opensPull, REPO, scene, UNREVIEWED } from '../../../support/scene.ts';

/** Runs a workflow whose jobs end as given. It ends as its first job does, unless `state` says otherwise. */
function runWorkflow({ actions }, sha, name, jobs, { state = Object.values(jobs)[0], printed, ...options } = {}) {
  const run = actions.start(sha, name, options);
  if (state) actions.setState(run, state);
  for (const [job, conclusion] of Object.entries(jobs)) actions.setJob(run, job, conclusion, printed);
  return run;
}

const firstHeads = new Map();

/** A task whose first commit has the CI that `arrange` gives it. On each later head the same workflows pass. */
function startWith(world, arrange, policy = UNREVIEWED) {
  const { repo } = world;
  repo.ci = (sha, branch) => {
    const first = firstHeads.get(branch);
    for (const old of repo.actions.runs.filter(({ head_sha, name }) => head_sha === first && name !== 'ci')) {
      const jobs = Object.fromEntries(repo.actions.jobs(old).map(({ name }) => [name, 'success']));
      runWorkflow(repo, sha, old.name, jobs, { state: 'success', file: old.path.split('/').at(-1) });
    }
    return { conclusion: 'success' };
  };
  return world.start({
    ...policy,
    code(session) {
      const coding = opensPull()(session);
      const sha = session.pull.head.sha;
      firstHeads.set(session.pull.branch, sha);
      arrange((...rest) => runWorkflow(repo, sha, ...rest), session.pull);
      return coding;
    },
  });
}

/** Waits until the task merges, is sent a fix or gives a reason that names CI. */
async function outcomeOf(task) {
  const told = () => task.session()?.messages.length > 0;
  const { status, reason, next_command } = await task.reaches(
    ({ status, reason, wait }) =>
      status === 'merged' ||
      told() ||
      (wait?.kind !== 'ci_rerun' && /\bCI\b|credential|asked for|goes into/.test(reason ?? '')),
  );
  if (told()) return 'sent to Jules';
  return status === 'merged' ? status : `${next_command ? 'person' : 'waits'}: ${reason}`;
}

const withheldFrom = {
  'a classic token': [],
  'an App without Actions': ['actions'],
  'a fine-grained token': ['checks'],
};

test.each(Object.keys(withheldFrom))('workflows decide the merge as they stand, for %s', async (credential) => {
  const world = await scene();
  world.sandbox.github.withheld = withheldFrom[credential];
  /** Two runs that started together, as those of one push do, each with a job named `test`. */
  const failThenPass = (...runs) =>
    ['failure', 'success'].forEach((conclusion, index) => {
      world.repo.actions.setState(runs[index], conclusion);
      world.repo.actions.setJob(runs[index], 'test', conclusion);
    });
  const cases = [
    [(run) => run('build', { lint: 'success' }, { state: 'pending' }), /^waits: CI is still running/],
    [(run) => run('build', {}), /^waits: CI is still running/],
    [(run) => run('build', {}, { state: 'action_required' }), /^person: .*(build|workflow).* awaits approval/],
    [(run) => run('build', {}, { state: 'startup_failure' }), /^person: .*(build|workflow).* failed to start/],
    [(run) => run('test', { test: 'cancelled' }), /^person: .*test was cancelled/],
    [(run) => [run('build', { test: 'cancelled' }), run('build', { test: 'success' })], /^merged/],
    [(run) => failThenPass(run('web', {}), run('api', {})), /^sent/],
    [(run) => [run('build', { test: 'failure' }), run('build', { test: 'skipped' })], /^sent/],
    [(run) => [run('build', { test: 'failure' }), run('build', { lint: 'success', test: 'skipped' })], /^sent/],
    [(run) => failThenPass(run('build', {}), run('build', {}, { event: 'push' })), /^sent/],
    [(_, { head }) => world.repo.setStatus(head.sha, { context: 'jenkins', state: 'failure' }), /^sent/],
    [
      (run) => {
        run('title', { title: 'failure' });
        world.skip(2000);
        run('title', { title: 'success' });
      },
      /^merged/,
    ],
  ];

  const tasks = await Promise.all(cases.map(([arrange]) => startWith(world, arrange)));

  expect(await Promise.all(tasks.map(outcomeOf))).toEqual(cases.map(([, outcome]) => expect.stringMatching(outcome)));
  for (const waiting of tasks.slice(0, 5)) expect((await waiting.read()).attempts).toBe(0);
  const held = world.repo.actions.runs.filter(({ head_sha }) => head_sha === tasks[2].pull().head.sha).at(-1);
  world.repo.actions.setState(held, 'success');
  await tasks[2].wake();
  await tasks[2].reaches('merged');
});

test("another App's check, a review App, a replaced matrix and our own workflow each count for what they are", async () => {
  const world = await scene();
  const { repo } = world;
  const deploy = { name: 'deploy', status: 'completed', conclusion: 'action_required', author: 'hosting[bot]' };
  const cases = [
    [(_, { head }) => repo.addCheckRun({ ...deploy, head_sha: head.sha }), /^person: .*deploy awaits approval/],
    [(run) => [run('build', { 'test (matrix)': 'cancelled' }), run('build', { 'test (22)': 'success' })], /^merged/],
    [(run) => run('Jules review', { review: 'pending' }, { file: 'jules-review.yml' }), /^merged/],
    [(run) => run('Jules review', { review: 'failure' }, { file: 'other.yml' }), /^sent/],
    [(_, { number }) => repo.requestChanges(number, 'This leaks.', 'reviewer[bot]'), /^sent/],
  ];

  const tasks = await Promise.all(cases.map(([arrange]) => startWith(world, arrange)));

  expect(await Promise.all(tasks.map(outcomeOf))).toEqual(cases.map(([, outcome]) => expect.stringMatching(outcome)));
  await tasks[4].waitsWith(/reviewer\[bot\] asked for changes, and has not approved/);
});

test('with a fine-grained token, a red check that it cannot see still holds the merge, and doctor is content', async () => {
  const world = await scene();
  world.sandbox.github.withheld = ['checks'];
  const red = { name: 'coverage', status: 'completed', conclusion: 'failure', author: 'coverage[bot]' };
  const task = await startWith(world, (_, { head }) => world.repo.addCheckRun({ ...red, head_sha: head.sha }));
  const doctor = async () =>
    (await world.call('GET', `/v1/service/checks?repo=${REPO}`)).checks.find(({ name }) => name === 'GitHub checks');

  expect(await outcomeOf(task)).toMatch(/^waits: .*cannot read checks.*unstable/);
  expect(await doctor()).toMatchObject({ ok: true });
  world.sandbox.github.withheld = ['checks', 'actions'];
  expect(await doctor()).toMatchObject({ ok: false, detail: expect.stringContaining('read access to Actions.') });
});

test.each([[[]], [['checks']]])(
  "Jules gets a red job's cause, capped and with no secret (withheld: %j)",
  async (withheld) => {
    const world = await scene();
    world.sandbox.github.withheld = withheld;
    let drawn = 0;
    const random = () => hash('sha1', String(drawn++)).slice(0, 36);
    const [token, password, bearer, pemTail] = [`ghp_${random()}`, random(), random(), random()];
    const printed = [
      ...Array(20_000).fill('ok - an earlier test that passed'),
      `token ${token}, key ${world.keys.jules_api_key}`,
      `fetch https://deploy:${password}@registry.example.com/a`,
      `> Authorization: Bearer ${bearer}`,
      `-----BEGIN PRIVATE KEY-----\n${random()}${random()}\n${pemTail}\n-----END PRIVATE KEY-----`,
      '```\n\u001b[31mExpected 45, got 0\u001b[0m',
    ].join('\n');
    const arrange = (run) => {
      const [job] = world.repo.actions.jobs(run('build', { test: 'failure' }, { printed }));
      job.annotations.push({ path: 'cart.js', line: 3, level: 'failure', message: 'total is not defined' });
    };
    const task = await startWith(world, arrange);
    const lastAttempt = await startWith(world, arrange, { ...UNREVIEWED, max_attempts: 1 });

    await Promise.all([task.reaches('merged'), lastAttempt.reaches('waiting_human_review')]);

    const [message] = task.session().messages;
    expect(message).toMatch(/````text\n.*```\nExpected 45, got 0\n.*exit code 1\.\n````/s);
    expect(message.includes('cart.js:3: total is not defined')).toBe(withheld.length === 0);
    const { red_ci } = await lastAttempt.read();
    expect(red_ci.checks).toEqual([
      { name: expect.any(String), output: expect.stringContaining('Expected 45, got 0') },
    ]);
    for (const secret of [token, password, bearer, pemTail, world.keys.jules_api_key])
      expect(message + JSON.stringify(red_ci)).not.toContain(secret);
    expect(message.length).toBeLessThan(LIMITS.messageChars / 5);
    expect(world.sandbox.requests.filter(({ path }) => path.endsWith('/logs'))).toHaveLength(2);
  },
);

test("an automatic merge goes only into the run's base branch, stored or not", async () => {
  const world = await scene();
  const { repo } = world;
  repo.commit('release', { 'release.md': 'Release.\n' });
  const retargeted = (_, { number }) => repo.retarget(number, 'release');
  // The run is accepted with no base while GitHub is out of reach.
  const reachable = world.sandbox.fault({ method: 'GET', path: /\/shop$/, status: 503, times: Infinity });
  const noBase = await startWith(world, retargeted);
  reachable();
  const advanced = await startWith(world, retargeted, { skip_review: true });
  world.jules.script = ((others) => (session) => {
    if (!session.prompt.startsWith('Backport')) return others(session);
    session.openPull({ 'fix.md': 'Fix.\n' });
    repo.retarget(session.pull.number, 'main');
  })(world.jules.script);
  const backport = world.follow(await world.run(UNREVIEWED, { request: 'Backport', base: 'release' }), 'Backport');

  expect(await outcomeOf(noBase)).toMatch(/^person: .*goes into release.*base branch is main/);
  expect(await outcomeOf(backport)).toMatch(/^person: .*goes into main.*base branch is release/);
  await advanced.reaches('pr_created');
  expect(JSON.stringify(await world.call('POST', '/advance', { auto_merge: true }))).toContain('goes into release');
  expect(repo.pulls.map(({ state }) => state)).toEqual(['open', 'open', 'open']);

  repo.retarget(backport.pull().number, 'release');
  await backport.wake();
  await backport.reaches('merged');
});
