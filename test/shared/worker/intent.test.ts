import { expect, test } from 'vitest';
import { INTENT_TIMEOUT_MS } from '../../../shared/worker/intent.ts';
import { after, allReach, CREATE, opensPull, REPO, scene, UNREVIEWED } from '../../support/scene.ts';

const hideSessions = (world, more) =>
  world.sandbox.fault({ ...CREATE, method: 'GET', status: 200, body: {}, times: Infinity, ...more });

test('a lost reply to a create, an approval or a fix message repeats none of them', async () => {
  const world = await scene();
  world.sandbox.fault({ ...CREATE, lose: true });
  world.sandbox.fault({ ...CREATE, lose: true, status: 503 });
  world.sandbox.fault({ path: /:approvePlan$/, lose: true });
  world.sandbox.fault({ path: /:sendMessage$/, lose: true, status: 500 });
  const code = (session) => after(session.plan(['Write it']), opensPull('Bug.'))(session);
  const task = await world.start({ code, auto_merge: true, auto_plan_approval: false });

  await task.reaches('awaiting_plan_approval');
  await task.do('approve');
  await task.reaches('merged');

  expect(world.sandbox.requests.filter(({ injected }) => injected)).toHaveLength(4);
  expect(task.sessions()).toMatchObject([{ approvals: 1, messages: [expect.stringContaining('A bug')] }]);
  expect(task.lanes()).toHaveLength(2);
});

test('an intent is keyed by its cause and kept once done, so a late repeat sends nothing', async () => {
  const world = await scene();
  const code = async (session) => {
    await session.ask('Which colour?');
    await session.ask('Which size?');
  };
  const task = await world.start({ code });
  const { question } = await task.reaches('awaiting_user_feedback');
  const advised = { about: question.id, advisor: 'codex' };

  await Promise.all([task.send('Red', advised), task.send('Red', advised)]);
  await task.reaches((now) => now.question?.text === 'Which size?');
  expect(await task.send('Crimson', advised)).toMatchObject({ status: 200 });

  expect((await task.repeats('poll')).question.text).toBe('Which size?');
  expect(task.session().messages).toEqual([expect.stringContaining('Red')]);
});

test('only a look that began after the settling time gives up, however late an earlier one ends', async () => {
  const world = await scene();
  world.sandbox.fault({ ...CREATE, lose: true });
  let lastHiddenLook = false;
  const show = hideSessions(world, {
    before({ query }) {
      if (!lastHiddenLook || !query.filter) return;
      world.skip(2 * INTENT_TIMEOUT_MS);
      show();
    },
  });
  const task = await world.start(UNREVIEWED);
  await task.waitsWith(/Looking for it/);

  lastHiddenLook = true;

  await task.reaches('merged');
  expect(task.sessions()).toHaveLength(1);
});

test('`retry` looks once more: it adopts a session that was listed late, and replaces one that never was', async () => {
  const world = await scene();
  const show = hideSessions(world);
  world.sandbox.fault({ ...CREATE, lose: true });
  const late = await world.start(UNREVIEWED);
  await late.waitsWith(/Looking for it/);
  world.sandbox.fault({ ...CREATE, status: 503 });
  const unmade = await world.start(UNREVIEWED);
  await unmade.waitsWith(/Looking for it/);

  world.skip(INTENT_TIMEOUT_MS + 1);
  for (const { next_command, run_id } of await allReach([late, unmade], 'failed'))
    expect(next_command).toBe(`jules-agent retry ${run_id}:TASK-001 --repo ${REPO}`);
  expect(unmade.sessions()).toEqual([]);
  show();
  await Promise.all([late.do('retry'), unmade.do('retry')]);

  await allReach([late, unmade], 'merged');
  expect([late.sessions().length, unmade.sessions().length]).toEqual([1, 1]);
});
