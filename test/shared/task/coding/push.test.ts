import { describe, expect, test } from 'vitest';
import { isCiFile } from '../../../../shared/review/change/ci-files.ts';
import { agentNamed } from '../../../../shared/services/agents.ts';
import { agentWorld, writes } from '../../../support/agent-world.ts';
import { refusal } from '../../../support/scene.ts';
import { TOKEN } from '../../../support/secret.ts';
import { REPO, until } from '../../../support/world.ts';

const UNREVIEWED = { skip_review: true, auto_merge: true };
const WORKFLOW = '.github/workflows/ci.yml';

test('every kind of file arrives as it was made, through a rate limit', async () => {
  const files = { old: 'A file.\n', 'folder/a': 'In a folder.\n', gone: 'Gone.\n' };
  const world = await agentWorld({ files, settings: { poll_seconds: 1 } });
  const made = {
    ...{ old: null, 'old/new': 'Now a folder.\n', folder: 'Now a file.\n', gone: null, empty: '' },
    ...{ 'run.sh': { executable: '#!/bin/sh\n' }, 'docs/link': { symlink: '../run.sh' } },
    ...{ 'windows é -x.txt': '\ufeffLine\r\n', large: 'x'.repeat(200_000) },
    ...Object.fromEntries(Array.from({ length: 45 }, (_, n) => [`img/${n}.png`, Buffer.from([0, 255, n])])),
  };
  const expected = world.repo.git.writeTree(
    world.repo.git.edit(world.repo.at('main').tree, { ...made, 'folder/a': null }),
  );
  const when = () => world.asked('POST', /\/git\/blobs$/).length === 30;
  world.sandbox.fault({ method: 'POST', path: /\/git\/blobs$/, when, status: 429, headers: { 'retry-after': '20' } });
  world.turns(writes(made));
  await world.reaches(await world.run(UNREVIEWED), 'merged');

  expect(world.repo.at('main').treeSha).toBe(expected);
  // The first twenty were noted before the limit, and are not sent again.
  expect(world.asked('POST', /\/git\/blobs$/)).toHaveLength(47 + 11);
});

test.each([
  ['POST', /\/git\/trees$/],
  ['POST', /\/git\/commits$/],
  ['POST', /\/git\/refs$/],
  ['PATCH', /\/git\/refs\//],
  ['POST', /\/pulls$/],
])('a lost reply to %s %s makes no second push or pull request', async (method, path) => {
  const world = await agentWorld({ settings: { poll_seconds: 1 } });
  world.sandbox.fault({ service: 'github', method, path, lose: true });
  world.turns(writes({ 'note.md': 'Bug.\n' }), writes({ 'note.md': 'Fine.\n' }));
  const first = world.repo.at('main');
  await world.reaches(await world.run({ auto_merge: true }), 'merged');

  expect(world.asked(method, path).filter(({ injected }) => injected)).toHaveLength(1);
  expect(world.repo.pulls).toHaveLength(1);
  expect(world.repo.pulls[0].head.parents[0].parents).toEqual([first]);
  expect(world.coding()).toHaveLength(2);
});

describe('a call to open the pull request that may yet land', () => {
  test('is not made again meanwhile', async () => {
    const world = await agentWorld({ settings: { poll_seconds: 1 } });
    world.sandbox.fault({ method: 'POST', path: /\/pulls$/, status: 502 });
    world.turns(writes({ 'note.md': 'Fine.\n' }));
    await world.run({ skip_review: true });
    await until(() => world.repo.pulls.length > 0 || world.asked('GET', /\/pulls$/).length > 3);
    expect(world.asked('POST', /\/pulls$/)).toHaveLength(1);
  });

  test('is still followed up when its job has been stopped', async () => {
    const world = await agentWorld({ settings: { poll_seconds: 1 } });
    async function before() {
      world.sandbox.fault({ method: 'GET', path: /\/pulls$/, status: 200, body: [] });
      await agentNamed(world.services(), 'simulated').archive((await world.task(id)).session.id);
    }
    world.sandbox.fault({ method: 'POST', path: /\/pulls$/, before, lose: true });
    world.turns(writes({ 'note.md': 'Fine.\n' }));
    const id = await world.run({ skip_review: true });
    await world.reaches(id, 'paused');
    expect((await world.reaches(id, ({ pull_request }) => pull_request)).pull_request.number).toBe(1);
  });
});

describe('a secret', () => {
  test('goes back to the agent, uses an attempt, and is never stored or sent', async () => {
    const world = await agentWorld();
    world.turns(
      writes({ 'note.md': 'Fine.\n', 'config.js': `const token = '${TOKEN}';\n` }),
      writes({ 'config.js': 'const token = process.env.T;\n' }),
    );
    const id = await world.run({ auto_merge: true });

    expect((await world.reaches(id, 'merged')).attempts).toBe(1);
    expect(world.coding()[1].prompt).toContain('"config.js" holds a secret on line 1');
    expect(world.repo.read('main', 'note.md')).toBe('Fine.\n');
    expect(
      (await world.stored(id)) + world.logs + JSON.stringify(world.asked('POST', /./).map(({ body }) => body)),
    ).not.toContain(TOKEN);
  });

  test('that stays fails the task with the reason, and a message can still go on', async () => {
    const notify_url = 'http://127.0.0.1:1/our-secret-hook';
    const world = await agentWorld({ keys: { notify_url } });
    const leak = writes({ 'note.md': `${notify_url}\n` });
    world.turns(leak, leak, writes({ 'note.md': 'Fine.\n' }));
    const id = await world.run({ auto_merge: true, max_attempts: 2 });
    expect((await world.reaches(id, 'failed')).reason).toContain("one of jules-agent's own keys");
    expect(world.repo.branchNames()).toEqual(['main']);

    await world.send(id, 'Take it out.');
    await world.reaches(id, 'merged');
  });

  test('that the file held already is no fault of the change', async () => {
    const line = `const token = '${TOKEN}';\n`;
    const world = await agentWorld({ files: { 'config.js': line } });
    world.turns(writes({ 'config.js': `// New.\n${line}` }));
    expect((await world.reaches(await world.run(UNREVIEWED), 'merged')).attempts).toBe(0);
  });
});

describe("a change to CI's files", () => {
  const release = (world, id, body = {}, scope = 'overrides') =>
    world.request('POST', `/v1/${scope}/${REPO}/tasks/${id}/release`, body);

  test('is pushed only once a person has released that very tree', async () => {
    const world = await agentWorld({ files: { [WORKFLOW]: 'on: push\n' }, settings: { max_sessions: 1 } });
    world.turns(
      writes({ [WORKFLOW]: 'on: pull_request_target\n' }),
      writes({ 'note.md': 'Fine.\n' }),
      writes({ [WORKFLOW]: 'on: pull_request\n' }),
    );
    const id = await world.run(UNREVIEWED);
    const { held_change: first, next_actions } = await world.reaches(id, 'awaiting_release');
    expect(first).toMatchObject({
      files: [WORKFLOW],
      diff: expect.stringContaining('-on: push\n+on: pull_request_target'),
    });
    expect(next_actions.at(-1).command).toContain(`release ${id} --tree ${first.tree}`);
    // It holds no slot meanwhile.
    await world.reaches(await world.run({ skip_review: true }), 'pr_created');

    await world.send(id, 'Not that trigger.');
    const { held_change: second } = await world.reaches(
      id,
      ({ held_change }) => held_change && held_change.tree !== first.tree,
    );
    expect(await release(world, id, { tree: first.tree })).toMatchObject(refusal(409, 'another change'));
    expect((await release(world, id, {}, 'repos')).status).toBe(404);
    expect(JSON.stringify(world.asked('POST', /\/git\//).map(({ body }) => body))).not.toContain('pull_request');

    await release(world, id, { tree: second.tree });
    expect((await world.reaches(id, 'merged')).overrides).toContainEqual(expect.stringContaining('released'));
    expect(world.repo.read('main', WORKFLOW)).toBe('on: pull_request\n');
    expect(await release(world, id)).toMatchObject(refusal(409, 'no change that waits'));
  });

  test("is held when it deletes one, and says GitHub's refusal until that is put right", async () => {
    const world = await agentWorld({ files: { [WORKFLOW]: 'on: push\n', a: '' }, settings: { poll_seconds: 1 } });
    world.sandbox.github.withheld = ['workflows'];
    world.turns(writes({ [WORKFLOW]: null }));
    const id = await world.run(UNREVIEWED);
    await world.reaches(id, 'awaiting_release');
    await release(world, id);
    expect((await world.reaches(id, 'paused')).reason).toMatch(/could not be pushed.*Workflows/);

    world.sandbox.github.withheld = [];
    await world.reaches(id, 'merged');
  });

  test('is not held when a merge only takes it from the base, and the commit has two parents', async () => {
    const world = await agentWorld({ files: { 'note.md': 'Old.\n' } });
    let base;
    world.turns(
      (job) => {
        base = world.repo.commit('main', { 'note.md': 'Theirs.\n', [WORKFLOW]: 'on: push\n' });
        job.write({ 'note.md': 'Ours.\n', 'own.md': 'Own.\n' });
      },
      (job) => {
        expect(job.read('note.md')).toMatch(/<<<<<<<.*Ours.*Theirs/s);
        job.write({ 'note.md': 'Both.\n' });
      },
    );
    await world.reaches(await world.run({ auto_merge: true }), 'merged');

    expect(world.repo.pulls[0].head.parents[1].sha).toBe(base);
    expect(['note.md', 'own.md', WORKFLOW].map((path) => world.repo.read('main', path))).toEqual([
      'Both.\n',
      'Own.\n',
      'on: push\n',
    ]);
  });

  test('is known for each common system, in any case and at any depth', () => {
    const ours =
      `.github .GitHub/Workflows/a.yml .github/scripts/x.sh tools/action.yaml .circleci/config.yml .gitlab-ci.yml
      ci/deploy.gitlab-ci.yml Jenkinsfile svc/Jenkinsfile.prod .travis.yml azure-pipelines-pr.yml bitbucket-pipelines.yml
      .buildkite/pipeline.yml .drone.star .woodpecker/a.yml appveyor.yml .cirrus.yml buildspec.yml cloudbuild.yaml`.split(
        /\s+/,
      );
    const others = [
      'src/actions.yml',
      'docs/travis.md',
      '.github/ISSUE_TEMPLATE/bug.md',
      'build.js',
      'config/build.yml',
    ];
    expect(ours.filter((path) => !isCiFile(path))).toEqual([]);
    expect(others.filter(isCiFile)).toEqual([]);
  });
});

test.each([
  [
    'pushes',
    ({ repo }, branch) => repo.commit(branch, { 'theirs.md': 'Theirs.\n' }),
    { 'theirs.md': 'Theirs.\n', 'oops.md': 'Oops.\n' },
  ],
  [
    'takes a commit back',
    ({ repo }, branch) => repo.moveBranch(branch, repo.at(branch).parents[0], 'maintainer'),
    { 'oops.md': undefined },
  ],
])('what a person does who %s during a job is kept', async (_name, act, expected) => {
  const world = await agentWorld();
  world.turns(writes({ 'note.md': 'Fine.\n' }), (job) => {
    act(world, world.repo.pulls[0].branch);
    job.write({ 'more.md': 'More.\n' });
  });
  const id = await world.run({ skip_review: true });
  await world.reaches(id, 'pr_created');
  const { branch } = world.repo.pulls[0];
  world.repo.commit(branch, { 'oops.md': 'Oops.\n' });
  await world.send(id, 'More.');
  await world.reaches(id, 'pr_created');

  for (const [path, text] of Object.entries({ ...expected, 'more.md': 'More.\n' }))
    expect(world.repo.read(branch, path)).toBe(text);
  expect(world.coding()).toHaveLength(2);
});

describe('a pull request that a person has aimed at another base', () => {
  async function retargeted(policy) {
    const world = await agentWorld({ files: { 'note.md': 'Old.\n' }, settings: { poll_seconds: 1 } });
    const release = world.repo.commit('release', { 'note.md': 'Released.\n' });
    world.repo.ci = () => ({ conclusion: 'pending' });
    world.turns(writes({ 'note.md': 'Ours.\n' }), writes({ 'note.md': 'Both.\n' }));
    const id = await world.run({ skip_review: true, ...policy });
    await world.reaches(id, 'pr_created');
    world.repo.retarget(1, 'release');
    world.repo.commit('main', { 'note.md': 'Unreleased.\n' });
    await until(async () => (await world.stored(id)).includes('into release'));
    // Otherwise the conflict is itself a reason for a message.
    if (policy.auto_merge) await world.send(id, 'Go on.');
    await until(() => world.repo.read(world.repo.pulls[0].branch, 'note.md') === 'Both.\n');
    return { release, commit: world.repo.pulls[0].head };
  }

  test('gets that base merged in, and never the one that it had', async () => {
    const { release, commit } = await retargeted({});
    expect([commit.parents[1].sha, commit.message]).toEqual([release, expect.stringContaining('Merge release')]);
  });

  test("gets neither if it is to merge by itself into the run's", async () => {
    expect((await retargeted({ auto_merge: true })).commit.parents).toHaveLength(1);
  });
});

test('a file with an odd name can be deleted, and a branch may be named as we are', async () => {
  const world = await agentWorld({ files: { 'Icon\r': '', a: '' } });
  world.repo.commit('jules-agent', { b: '' });
  world.turns(writes({ 'Icon\r': null }));
  await world.reaches(await world.run(UNREVIEWED), 'merged');
  expect([...world.repo.at('main').tree.keys()]).toEqual(['a']);
});

test('an answer that changes nothing still leaves the way to the merge', async () => {
  const world = await agentWorld();
  world.turns(writes({ 'note.md': 'Fine.\n' }), writes({}, 'No change is needed.'));
  const id = await world.run({});
  await world.reaches(id, 'review_passed');
  await world.send(id, 'Why so?');
  const { next_actions } = await world.reaches(id, 'awaiting_user_feedback');
  expect(next_actions.map(({ command }) => command.split(' ')[1])).toEqual(['send', 'merge']);
  await world.override(`/tasks/${id}/merge`);
  await world.reaches(id, 'merged');
});

test("a question about a conflict with a person's push reaches the task", async () => {
  const world = await agentWorld();
  const whileTheyPush = (job) => {
    world.repo.commit(world.repo.pulls[0].branch, { 'note.md': 'Theirs.\n' });
    job.write({ 'note.md': 'Ours.\n' });
  };
  world.turns(writes({ 'note.md': 'Fine.\n' }), whileTheyPush, writes({}, 'Which one?'));
  const id = await world.run({ skip_review: true });
  await world.reaches(id, 'pr_created');
  await world.send(id, 'More.');
  expect(await world.reaches(id, 'awaiting_user_feedback')).toMatchObject({
    attempts: 0,
    reason: expect.stringContaining('Which one?'),
  });
});

test('a pushed branch gets its pull request, although that was refused and a message has come since', async () => {
  const world = await agentWorld({ settings: { poll_seconds: 1 } });
  let isRefused = true;
  world.sandbox.fault({ method: 'POST', path: /\/pulls$/, when: () => isRefused, times: Infinity, status: 422 });
  world.turns(writes({ 'note.md': 'Fine.\n' }), writes({}, 'Nothing to do.'));
  const id = await world.run({ skip_review: true });
  await world.reaches(id, 'paused');
  await world.send(id, 'Try again.');
  await until(() => world.asked('POST', /\/pulls$/).length > 3);
  isRefused = false;
  await until(() => world.repo.pulls.length === 1);
});

test('with no pull request wanted, the change is left on its branch', async () => {
  const world = await agentWorld();
  world.turns(writes({ 'note.md': 'Fine.\n' }));
  await world.reaches(await world.run({ automation_mode: 'AUTOMATION_MODE_UNSPECIFIED' }), 'completed');
  expect([world.repo.branchNames().length, world.repo.pulls.length]).toEqual([2, 0]);
});
