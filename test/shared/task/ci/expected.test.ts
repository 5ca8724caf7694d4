import { expect, test } from 'vitest';
import { MINUTE } from '../../../../shared/base/time.ts';
import { fileOf, opensPull, REPO, scene, UNREVIEWED, until } from '../../../support/scene.ts';

const workflow = (name, on) => ({ [`.github/workflows/${name}.yml`]: `on: ${on}\n` });
const waitsFor = (task, kind) => task.reaches(({ wait }) => wait?.kind === kind);
const headOf = (task) => task.pull().head.sha;

/** No check reports unless a test sets it. */
async function silentCi(files = {}) {
  const world = await scene({ files: { 'README.md': '# Shop\n', ...files } });
  world.repo.ci = undefined;
  return world;
}

test('CI that starts late is waited for, though another check is green, and when it is red the agent is told', async () => {
  const world = await silentCi(workflow('test', '[pull_request]'));
  const task = await world.start(UNREVIEWED);
  await waitsFor(task, 'ci_late');
  world.repo.setStatus(headOf(task), { context: 'cla', state: 'success' });
  world.skip(5 * MINUTE);
  expect(await task.repeats('merge-gate')).toMatchObject({
    reason: 'Waiting for CI to start: test.yml.',
    next_command: null,
  });

  world.repo.setCheck(headOf(task), 'test', 'failure');
  // The fix starts no checks.
  expect((await waitsFor(task, 'ci_again')).reason).toMatch(/again: (test, cla|cla, test)\./);
  world.skip(29 * MINUTE);
  expect((await task.repeats('merge-gate')).wait.kind).toBe('ci_again');
  world.skip(2 * MINUTE);
  expect((await waitsFor(task, 'ci_missing')).wait.needs_person).toBe(true);
  expect(task.merges()).toEqual([]);

  world.repo.setCheck(headOf(task), 'test', 'success');
  world.repo.setStatus(headOf(task), { context: 'cla', state: 'success' });
  expect((await task.reaches('merged')).attempts).toBe(1);
});

test.each([
  ["another system's file", '.circleci', { '.circleci/config.yml': 'version: 2.1\n' }],
  ['a required check', 'build', {}, (repo) => Object.assign(repo.protection, { main: { requiredChecks: ['build'] } })],
  [
    "a check on the base's head",
    'jenkins',
    {},
    (repo) => repo.setStatus(repo.head(), { context: 'jenkins', state: 'success' }),
  ],
  ['a workflow that cannot be read', 'odd.yml', workflow('odd', '[push')],
])('with %s, no check is never green', async (_sign, name, files, arrange) => {
  const world = await silentCi(files);
  arrange?.(world.repo);
  const task = await world.start(UNREVIEWED);
  await waitsFor(task, 'ci_late');
  world.skip(31 * MINUTE);

  expect((await waitsFor(task, 'ci_missing')).reason).toContain(`commit: ${name}.`);
  const { checks } = await world.call('GET', `/v1/service/checks?repo=${REPO}`);
  expect(checks.find((check) => check.name === 'GitHub checks').detail).toContain(`has CI (${name})`);
});

test('a change that no workflow starts for goes on, and its receipt says that no CI ran', async () => {
  const world = await silentCi({
    ...workflow('test', '{pull_request: {paths-ignore: ["**.md"]}}'),
    ...workflow('deploy', '{push: {branches: [main]}}'),
    ...workflow('off', 'pull_request'),
    'action.yml': 'name: An action\n',
  });
  const { repo } = world;
  repo.actions.disabled = ['.github/workflows/off.yml'];
  repo.setCheck(repo.head(), 'deploy', 'failure');
  const task = await world.start({ auto_merge: true });
  await waitsFor(task, 'ci_absent');
  world.skip(MINUTE);

  await task.reaches('merged');
  await until(() => repo.comments(task.pull().number)[0].body.includes('No CI ran on this commit'));
});

test("a job that a review started, a skipped one and a review bot's need not report again, and that bot's red costs nothing", async () => {
  const world = await scene();
  const { repo } = world;
  const { actions } = repo;
  function code(session) {
    const first = session.openPull({ [fileOf(session)]: 'Bug.\n' }).head.sha;
    for (const [name, end, event] of [
      ['on-review', 'success', 'pull_request_review'],
      ['rare', 'skipped', 'pull_request'],
    ]) {
      const run = actions.start(first, name, { event });
      actions.setState(run, end);
      actions.setJob(run, name, end);
    }
    session.complete();
    return session.nextMessage().then(() => {
      session.push({ [fileOf(session)]: 'Fine.\n' });
      const head = session.pull.head.sha;
      repo.setCheck(head, 'copilot-pull-request-reviewer', 'failure');
      repo.setStatus(head, { context: 'CodeRabbit', state: 'pending' });
      const own = Object.assign(actions.start(head, 'Copilot code review', { event: 'dynamic' }), {
        path: 'dynamic/copilot-pull-request-reviewer/copilot-pull-request-reviewer',
      });
      actions.setState(own, 'failure');
      actions.setJob(own, 'Agent', 'failure');
    });
  }

  const task = await world.start({ auto_merge: true, code });
  expect((await task.reaches('merged')).attempts).toBe(1);
});

test('a push that a path filter leaves out excuses a check that was green, and never one that was red', async () => {
  const world = await silentCi(workflow('test', '{push: {paths: ["notes/**"]}}'));
  const start = (conclusion) =>
    world.start({
      ...UNREVIEWED,
      async code(session) {
        const first = session.openPull({ [fileOf(session)]: 'Fine.\n' }).head.sha;
        world.repo.setCheck(first, 'test', conclusion);
        if (conclusion === 'success') world.repo.requestChanges(session.pull.number, 'Add a changelog.');
        session.complete();
        await session.nextMessage();
        session.push({ [`${session.id}.txt`]: 'Changed.\n' });
        world.repo.setStatus(session.pull.head.sha, { context: 'cla', state: 'success' });
        world.repo.review(session.pull.number, { state: 'APPROVED', body: '', author: 'maintainer' });
      },
    });
  const [green, red] = [await start('success'), await start('failure')];

  await green.reaches('merged');
  expect((await waitsFor(red, 'ci_again')).wait.checks).toEqual(['test']);
});

test("a squash has the task's title, and a description that cannot skip the base's CI", async () => {
  const world = await scene();
  const code = opensPull('Fine.', {
    title: 'wip [ci skip]',
    body: 'Docs only.\n[skip ci]\n\n\nskip-checks: true',
  });
  const task = await world.start({ ...UNREVIEWED, merge_method: 'squash', code });
  await task.reaches('merged');

  const { message } = world.repo.at('main');
  expect(task.pull().body).toContain('[skip ci]');
  expect(message).toMatch(/^Job 1\. \(#1\)\n\nDocs only/);
  expect(message).not.toMatch(/\[skip ci]|\[ci skip]|skip-checks/);
});

const LABELLER = workflow('label', 'pull_request_target');

test.each([
  ['.circleci', { '.circleci/config.yml': 'version: 2.1\n', '.travis.yml': 'language: node_js\n' }],
  ['test.yml', workflow('test', '{push: {paths: ["notes/**"]}}')],
])('quick checks do not hide %s, which is late', async (name, files) => {
  const world = await silentCi({ ...LABELLER, ...files });
  const { repo } = world;
  repo.setStatus(repo.head(), { context: 'ci/circleci: build', state: 'success' });
  const task = await world.start(UNREVIEWED);
  await waitsFor(task, 'ci_late');
  repo.setCheck(headOf(task), 'label', 'success');
  repo.setStatus(headOf(task), { context: 'preview', state: 'success' });
  expect((await task.repeats('merge-gate')).wait).toMatchObject({ kind: 'ci_late', checks: [name] });

  repo.setCheck(headOf(task), 'test', 'success');
  repo.setStatus(headOf(task), { context: 'ci/circleci: build', state: 'success' });
  await task.reaches('merged');
});

test('a workflow that skipped the draft is awaited once that is marked ready, even if it skips again', async () => {
  const world = await silentCi(workflow('test', '{pull_request: {types: [opened, synchronize, ready_for_review]}}'));
  world.repo.ci = (sha) => void world.repo.setCheck(sha, 'test', 'skipped');
  const task = await world.start({ ...UNREVIEWED, code: opensPull('Fine.', { draft: true }) });
  await until(() => task.session()?.pull?.draft === false);
  world.skip(5 * MINUTE);
  expect((await waitsFor(task, 'ci_late')).wait.checks).toEqual(['test.yml']);

  world.repo.setCheck(headOf(task), 'test', 'skipped');
  await task.reaches('merged');
});

test('a workflow that only the opening starts is not awaited on a later head, though that has no check at all', async () => {
  const world = await silentCi(workflow('assign', '{pull_request: {types: [opened]}}'));
  const task = await world.start({ auto_merge: true, code: opensPull('Bug.') });
  await until(() => task.session()?.pull);
  world.repo.setCheck(headOf(task), 'assign', 'success');
  await waitsFor(task, 'ci_absent');
  world.skip(MINUTE);

  expect((await task.reaches('merged')).attempts).toBe(1);
});
