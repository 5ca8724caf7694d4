import { expect, test } from 'vitest';
import { agreePlan } from '../../../local/sandbox/scripts.ts';
import { DAY } from '../../../shared/base/time.ts';
import { after, latch, never, opensPull, scene, UNREVIEWED, until } from '../../support/scene.ts';

test('a pause of two days frees the slot and the reservation, and times out no lane and no session', async () => {
  const world = await scene({ settings: { max_sessions: 2, daily_sessions: 15 } });
  const [resumed, reviewed] = [latch(), latch()];
  const review = async (session) => {
    await agreePlan(session);
    await reviewed;
    session.report({ findings: [] });
  };
  const reviewing = await world.start({ review, auto_merge: true });
  await until(() => reviewing.lanes().length === 1);
  const coding = await world.start({ code: after(resumed, opensPull()), auto_merge: true });
  await coding.reaches((task) => task.jules);

  await world.call('POST', '/pause');
  expect((await world.call('GET', '/v1/quota')).reserved).toBe(0);
  world.sandbox.github.createRepo('example/other', { 'README.md': '# Other\n' });
  await world.call('POST', '/v1/repos/example/other/runs', { idempotency_key: 'another-repo', request: 'Other' });
  await until(() => world.codingSessions().length === 3);
  world.skip(2 * DAY);
  await world.sweep();
  await coding.repeats('poll');
  await world.call('POST', '/resume');
  expect((await coding.repeats('poll')).status).not.toBe('paused');
  resumed.open();
  reviewed.open();

  await reviewing.reaches('merged');
  expect((await coding.reaches('merged')).pause).toBeUndefined();
});

test("during a pause only a person's command that names a task gets through", async () => {
  const world = await scene();
  const [passed, working] = [await world.start(), await world.start({ code: never })];
  await passed.reaches('review_passed');
  await working.reaches((task) => task.jules);
  await world.call('POST', '/v1/pause');
  const queued = await world.start();

  const { actions } = await world.call('POST', '/advance', { auto_merge: true });
  expect(actions.map(({ action }) => action)).toEqual(['skipped', 'skipped', 'skipped']);
  expect((await working.send('From a tool', { advisor: 'codex' })).status).toBe(409);
  await working.send('From a person');
  await until(() => world.sandbox.requests.some(({ path }) => path.endsWith(':sendMessage')));
  await passed.do('review', { full: true });
  await until(() => passed.lanes().length === 2);
  await passed.reaches('review_passed');
  expect((await passed.do('merge')).task.status).toBe('merged');

  expect((await world.call('POST', '/resume')).changed).toBe(false);
  expect(await queued.repeats('dispatch')).toMatchObject({ jules: null, pause: { repo: null } });
});

test("a person's message during a pause lets nothing else of that task through", async () => {
  const world = await scene();
  const code = (session) => after(session.ask('Which colour?'), opensPull())(session);
  const task = await world.start({ code, ...UNREVIEWED });
  await task.reaches('awaiting_user_feedback');
  await world.call('POST', '/pause');

  await task.send('Red');
  await task.reaches(({ pull_request }) => pull_request);
  await Promise.race([task.repeats('merge-gate').then(() => task.repeats('merge-gate')), task.reaches('merged')]);
  expect(task.merges()).toEqual([]);

  await world.call('POST', '/resume');
  await task.reaches('merged');
});
