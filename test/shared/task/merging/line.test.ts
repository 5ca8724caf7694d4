import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../../shared/base/time.ts';
import { after, allReach, CREATE, fileOf, latch, opensPull, scene, UNREVIEWED, until } from '../../../support/scene.ts';

const UPDATE = { service: 'github', method: 'PUT', path: /update-branch$/ };
const AUTO = { auto_merge: true };
const IN_LINE = /Waiting its turn/;

/** A repository whose base moves after each session has started. CI on an updated head is left to `onUpdate`. */
async function movingBase({ upToDate = true, onUpdate = 'success', ...options } = {}) {
  const world = await scene(options);
  const { repo, sandbox } = world;
  let moves = 0;
  repo.protection.main = { upToDate };
  repo.ci = (sha) => {
    const conclusion = repo.at(sha).parents.length > 1 ? onUpdate : 'success';
    return conclusion && { conclusion };
  };
  const moveBase = () => repo.commit('main', { 'news.md': `${++moves}\n` });
  return Object.assign(world, {
    moveBase,
    updates: (task) =>
      sandbox.requests.filter(({ path }) => path.endsWith(`${task?.pull().number ?? ''}/update-branch`)),
    async startBehind(policy = AUTO, script = opensPull()) {
      const started = latch();
      const task = await world.start({ code: after(started, script), ...policy });
      await until(task.session);
      moveBase();
      started.open();
      return task;
    },
  });
}

test('pull requests take turns: each is updated once, at the head that passed, and the next is woken at once', async () => {
  const world = await movingBase({ onUpdate: 'pending' });
  const { repo } = world;
  const first = await world.startBehind();
  await first.waitsWith(/CI is still running/);
  // It is level with the base, and would put the first behind again if it merged now.
  const level = await world.start(AUTO);
  await level.waitsWith(IN_LINE);
  const passed = level.pull().head.sha;
  const looks = world.steps.filter(({ id, name }) => id === level.id && name === 'merge-gate');
  expect(world.updates(level)).toEqual([]);

  const beforeMerge = world.steps.length;
  repo.ci = () => ({ conclusion: 'success' });
  repo.setCheck(first.pull().head.sha, 'ci', 'success');
  await allReach([first, level], 'merged');

  expect(world.updates().map(({ status }) => status)).toEqual([202, 202]);
  expect(world.updates(level)[0].body).toEqual({ expected_head_sha: passed });
  expect(level.merges().map(({ body }) => body.sha)).toEqual([level.pull().head.sha]);
  expect(level.pull().head.parents[0].sha).toBe(passed);
  // The updated heads hold the same changes, so their verdicts are carried.
  expect(world.laneSessions()).toHaveLength(2);
  const wakes = (steps) => steps.findLast(({ id, name }) => id === level.id && name === 'merge-gate').result.wakeSeq;
  expect(wakes(world.steps.slice(beforeMerge))).toBeGreaterThan(wakes(looks));
});

test('where GitHub truncates the tree, the head that our own update made gets a full review', async () => {
  const files = Object.fromEntries(['a/1', 'a/2', 'b/1', 'b/2'].map((name) => [`${name}.md`, `${name}\n`]));
  const world = await movingBase({ files });
  world.repo.mostTreeEntries = 5;
  const task = await world.startBehind();

  const { status } = await task.reaches(({ status }) => ['merged', 'waiting_human_review'].includes(status));

  expect([status, world.updates().length, task.lanes().length]).toEqual(['merged', 1, 2]);
});

test("the wait in line polls slowly, and ends when the first one's CI can no longer end, or it waits for a person", async () => {
  const world = await movingBase({ onUpdate: 'pending' });
  const slow = await world.startBehind(UNREVIEWED);
  await slow.waitsWith(/CI is still running/);
  const stalled = await world.startBehind(UNREVIEWED);
  await stalled.waitsWith(IN_LINE);
  await stalled.repeats('merge-gate');
  const waits = world.steps.filter(({ id, result }) => id === stalled.id && IN_LINE.test(result?.reason));
  expect(waits.map(({ result }) => result.waitSeconds)).toContain(30);
  expect(world.updates(stalled)).toEqual([]);

  world.skip(5 * HOUR);
  await stalled.repeats('merge-gate');
  expect(world.updates(stalled)).toEqual([]);

  world.skip(61 * MINUTE);
  await stalled.waitsWith(/CI is still running/);
  const last = await world.startBehind(UNREVIEWED);
  await last.waitsWith(IN_LINE);
  world.repo.ci = () => ({ conclusion: 'success' });
  world.repo.setCheck(stalled.pull().head.sha, 'ci', 'action_required');

  await last.reaches('merged');
  expect((await stalled.read()).reason).toMatch(/CI needs a person/);
});

test('a task that waits for quota, or was deleted, holds nobody up', async () => {
  const world = await movingBase({ onUpdate: 'pending', files: { 'long.md': 'a\nb\nc\nd\ne\nf\ng\n' } });
  const { repo, sandbox } = world;
  const deleted = await world.startBehind(UNREVIEWED);
  await deleted.waitsWith(/CI is still running/);
  const starved = await world.startBehind(AUTO, (session) =>
    session.openPull({ [fileOf(session)]: 'Fine.\n', 'long.md': 'A\nb\nc\nd\ne\nf\ng\n' }),
  );
  await starved.waitsWith(IN_LINE);
  const last = await world.startBehind(UNREVIEWED);
  await last.waitsWith(IN_LINE);

  // The base changes a file of the second, whose updated head therefore needs a session.
  repo.commit('main', { 'long.md': 'a\nb\nc\nd\ne\nf\nG\n' });
  sandbox.fault({ ...CREATE, status: 400, body: { error: { status: 'FAILED_PRECONDITION' } }, times: Infinity });
  repo.ci = () => ({ conclusion: 'success' });
  await world.call('DELETE', `/tasks/${deleted.id}`);

  await last.reaches('merged');
  expect(world.updates(starved)).toHaveLength(1);
  expect((await starved.read()).status).toBe('reviewing');
});

test('merge_fresh updates where GitHub would not, and the merge waits for every check that the last head had', async () => {
  const world = await movingBase({ upToDate: false });
  const { repo } = world;
  const plain = await world.startBehind(UNREVIEWED);
  await plain.reaches('merged');
  expect(world.updates()).toEqual([]);

  const task = await world.startBehind({ ...UNREVIEWED, merge_fresh: true }, (session) =>
    repo.setCheck(session.openPull({ 'a.md': 'Fine.\n' }).head.sha, 'e2e', 'success'),
  );
  await task.waitsWith(/Waiting for these checks to report again: e2e\./);
  world.skip(HOUR);
  expect((await task.waitsWith(/has not reported on the commit: e2e/)).next_command).not.toBeNull();
  repo.setCheck(task.pull().head.sha, 'e2e', 'success');

  await task.reaches('merged');
  expect(world.updates(task)).toHaveLength(1);
});

test('after three updates a person is asked, and their own update lets it merge', async () => {
  const world = await movingBase();
  const { repo } = world;
  repo.ci = (sha, branch) => {
    if (branch !== 'main' && repo.at(sha).parents.length > 1) world.moveBase();
    return { conclusion: 'success' };
  };
  const task = await world.startBehind(UNREVIEWED);

  expect((await task.waitsWith(/behind main after 3 updates/)).next_command).not.toBeNull();
  repo.ci = () => ({ conclusion: 'success' });
  repo.commit(task.pull().branch, {}, { merge: 'main' });

  await task.reaches('merged');
  expect(world.updates()).toHaveLength(3);
});

test('no update is made while Jules works, and a later push that undoes the update is not merged', async () => {
  const world = await movingBase({ onUpdate: 'failure' });
  const { repo } = world;
  const [working, finished] = [latch(), latch()];
  const task = await world.startBehind(
    {
      ...AUTO,
      async review(session) {
        working.open();
        await until(() => task.session().working || task.session().messages.length > 0 || world.updates().length > 0);
        session.report();
      },
    },
    async (session) => {
      session.openPull({ 'a.md': 'Fine.\n' });
      session.complete();
      await working;
      session.progress('Looking again');
      await finished;
      session.complete();
      await session.nextMessage();
      session.push({ 'a.md': 'Mended.\n' }, { stale: true });
      session.complete();
      await session.nextMessage();
      session.push({ 'news.md': repo.read('main', 'news.md') });
    },
  );
  await until(async () => (await task.timeline()).some((entry) => /without being asked/.test(JSON.stringify(entry))));
  expect(world.updates()).toEqual([]);
  finished.open();

  await task.reaches('merged');
  expect(task.session().messages[1]).toContain('news.md: Deletes a file that was added');
  expect(repo.read('main', 'news.md')).toBe('1\n');
});

test('an update whose answer is lost is not asked for again, one that never arrived is, and a refusal goes to a person', async () => {
  const world = await movingBase();
  const { sandbox } = world;
  sandbox.fault({ ...UPDATE, lose: true });
  const answerLost = await world.startBehind(UNREVIEWED);
  await answerLost.reaches('merged');
  expect(world.updates(answerLost)).toHaveLength(1);

  sandbox.fault({ ...UPDATE, status: 502 });
  const neverArrived = await world.startBehind(UNREVIEWED);
  await neverArrived.waitsWith(/Bringing it up to date/);
  await neverArrived.repeats('merge-gate');
  expect(world.updates(neverArrived)).toHaveLength(1);
  world.skip(3 * MINUTE);
  await neverArrived.reaches('merged');

  sandbox.fault({ ...UPDATE, status: 403 });
  const refused = await world.startBehind(UNREVIEWED);
  await refused.waitsWith(/behind main, and was not updated.*403/);
  world.skip(3 * MINUTE);
  expect((await refused.repeats('merge-gate')).next_command).not.toBeNull();
  expect(world.updates(refused)).toHaveLength(1);
});

test('advance --auto-merge brings a pull request up to date once, and merges it in a later round', async () => {
  const world = await movingBase({ upToDate: false });
  const task = await world.startBehind({ merge_fresh: true });
  await task.reaches('review_passed');

  await until(async () => {
    await world.call('POST', '/advance', { auto_merge: true });
    return task.pull().state === 'merged';
  });

  expect(world.updates(task)).toHaveLength(1);
  expect(world.laneSessions()).toHaveLength(1);
});
