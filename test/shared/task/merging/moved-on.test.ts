import { expect, test } from 'vitest';
import { reviewTask } from '../../../../shared/commands/review.ts';
import { findTask } from '../../../../shared/task/record/stored.ts';
import { fileOf, latch, never, REPO, refusal, scene, until } from '../../../support/scene.ts';

/** Opens a pull request, and stays at work on the first message. */
async function staysBusy(session) {
  session.openPull({ [fileOf(session)]: 'Fine.\n' });
  session.complete();
  await session.nextMessage();
  await never();
}

const pass = (world, task, body) =>
  world.request('POST', `/v1/overrides/example/shop/tasks/${task.id}/review-pass`, body);
const shown = ({ pull_request, wait_id }) => ({ head_sha: pull_request.head_sha, wait_id });

/** A task that waits for a person after a review with no verdict. Its second review reports once `second` opens. */
async function inconclusive(world) {
  const second = latch();
  let reviews = 0;
  const review = (session) => (reviews++ > 1 ? second.then(() => session.fail('Again.')) : session.fail('No.'));
  const task = await world.start({ code: staysBusy, review, auto_merge: true, review_lanes: ['correctness'] });
  return { task, second, before: await task.reaches('waiting_human_review') };
}

test.each([
  ['a review', (task) => task.do('review'), 'reviewing'],
  ['a fix', (task) => task.send('Handle the empty cart too.'), 'in_progress'],
])('a pass from a screen or a command that was shown before %s began is refused', async (_what, start, status) => {
  const world = await scene();
  const { task, before } = await inconclusive(world);
  await start(task);

  expect(await pass(world, task, shown(before))).toMatchObject(refusal(409, 'That wait is over'));
  expect(await pass(world, task, { head_sha: shown(before).head_sha })).toMatchObject(
    refusal(409, 'That wait is over'),
  );
  expect([(await task.read()).status, task.pull().state]).toEqual([status, 'open']);

  // Whoever sees the work under way may still end it.
  expect((await pass(world, task, shown(await task.read()))).status).toBe(200);
});

test('a pass is refused after a later review of the same commit has ended, too', async () => {
  const world = await scene();
  const { task, second, before } = await inconclusive(world);
  await task.do('review');
  second.open();
  const after = await task.reaches('waiting_human_review');

  expect(await pass(world, task, shown(before))).toMatchObject(refusal(409, 'That wait is over'));
  expect((await pass(world, task, shown(after))).status).toBe(200);
  await task.reaches('merged');
});

test('a merge that was offered before a message to the agent is refused', async () => {
  const world = await scene();
  const task = await world.start({ code: staysBusy });
  const before = await task.reaches('review_passed');
  await task.send('Do not merge this yet: it rounds wrongly.');

  for (const body of [shown(before), { head_sha: shown(before).head_sha }])
    expect(await task.request('merge', body)).toMatchObject(refusal(409, 'That wait is over'));
  expect(task.merges()).toEqual([]);
});

test("a pass that names its commit may still end that commit's first review", async () => {
  const world = await scene();
  const task = await world.start({ review: never });
  const { pull_request } = await task.reaches('reviewing');

  expect((await pass(world, task, { head_sha: pull_request.head_sha })).body.status).toBe('review_passed');
});

/** Retargets the pull request during one read that comes after the gate has looked at it. */
function retargetDuring(world, task, read) {
  world.repo.commit('release', { 'release.md': 'Release.\n' });
  const retargeted = latch();
  const before = () => {
    world.repo.retarget(task.pull().number, 'release');
    retargeted.open();
  };
  world.sandbox.fault({ method: 'GET', ...read, before });
  return retargeted;
}

test('a retarget while the session is read stops an automatic merge', async () => {
  const world = await scene();
  const task = await world.start();
  await task.reaches('review_passed');
  const retargeted = retargetDuring(world, task, { service: 'jules', path: new RegExp(`/${task.session().id}$`) });

  await world.call('POST', '/advance', { auto_merge: true });
  await retargeted;

  expect([task.pull().state, task.merges()]).toEqual(['open', []]);
});

test("a retarget while the repository's methods are read stops a person's merge", async () => {
  const world = await scene();
  const task = await world.start({ skip_review: true });
  await task.reaches('pr_created');
  await task.repeats('merge-gate');
  retargetDuring(world, task, { path: /\/shop$/ });

  expect(await task.request('merge')).toMatchObject(refusal(409, 'into release'));
  expect(task.merges()).toEqual([]);
});

test('a retarget while the session is read stops an update, which would merge the new base in', async () => {
  const world = await scene();
  world.repo.protection.main = { upToDate: true };
  const task = await world.start();
  await task.reaches('review_passed');
  world.repo.commit('main', { 'other.md': 'Other.\n' });
  const retargeted = retargetDuring(world, task, { service: 'jules', path: new RegExp(`/${task.session().id}$`) });

  await world.call('POST', '/advance', { auto_merge: true });
  await retargeted;

  await until(async () => (await task.read()).pull_request.base_branch === 'release');
  expect(world.sandbox.requests.filter(({ path }) => path.endsWith('/update-branch'))).toEqual([]);
});

test('a full review that a person asked for is not replaced by the old pass when their call dies half-way', async () => {
  const world = await scene();
  const task = await world.start();
  const { review: first } = await task.reaches('review_passed');
  const services = world.services();
  const put = (item, ...rest) =>
    item.pk.startsWith('review#') ? Promise.reject(new Error('Killed')) : services.table.put(item, ...rest);
  const dying = { ...services, table: { ...services.table, put } };

  const asked = reviewTask(dying, await findTask(dying, REPO, task.id), 'maintainer', 'key', { full: true });
  await expect(asked).rejects.toThrow('Killed');

  expect((await task.reaches('review_passed')).review.id).not.toBe(first.id);
  expect(task.lanes()).toHaveLength(2);
});

test('a printed merge or pass is refused while the agent waits to go on with a later message', async () => {
  const world = await scene();
  const code = async (session) => {
    session.openPull({ [fileOf(session)]: 'Fine.\n' });
    session.complete();
    await session.nextMessage();
    await session.ask('Should it round up or down?');
  };
  const task = await world.start({ code });
  const { head_sha } = (await task.reaches('review_passed')).pull_request;
  await task.send('Do not merge this yet: it rounds wrongly.');
  await task.reaches('awaiting_user_feedback');

  expect(await pass(world, task, { head_sha })).toMatchObject(refusal(409, 'That wait is over'));
  expect(await task.request('merge', { head_sha })).toMatchObject(refusal(409, 'That wait is over'));
});

test('a pass that names its commit ends the fix after a first FAIL, but not after a later one', async () => {
  const world = await scene();
  const blocks = (session, coding) =>
    session.report({ findings: [{ file: fileOf(coding), line: 1, severity: 'high', title: 'Wrong', quote: 'Fine.' }] });
  let reviews = 0;
  const blocksLater = (session, coding) => (reviews++ > 1 ? blocks(session, coding) : session.fail('No.'));
  const start = (review) => world.start({ code: staysBusy, review, review_lanes: ['correctness'] });
  const [first, later] = [await start(blocks), await start(blocksLater)];
  await later.reaches('waiting_human_review');
  await later.do('review');

  const passWhileFixed = async (task) =>
    pass(world, task, { head_sha: (await task.reaches('needs_fix')).pull_request.head_sha });

  expect((await passWhileFixed(first)).status).toBe(200);
  expect(await passWhileFixed(later)).toMatchObject(refusal(409, 'That wait is over'));
});
