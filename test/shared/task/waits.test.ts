import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { digest } from '../../../shared/base/ids.ts';
import { findTask } from '../../../shared/task/record/stored.ts';
import { storeAsFormat1 } from '../../support/format-1.ts';
import { notificationChannel } from '../../support/loopback.ts';
import {
  after,
  fails,
  findsBugs,
  latch,
  never,
  opensPull,
  REPO,
  scene,
  UNREVIEWED,
  until,
} from '../../support/scene.ts';

const ONE_LANE = { review_lanes: ['correctness'] };
const kindIs =
  (kind) =>
  ({ wait }) =>
    wait?.kind === kind;
const needsYou = async (world) => (await world.call('GET', '/v1/inbox')).needs_you;

/** A task whose check `deploy` awaits approval, on a base that also demands an approving review. */
async function heldTwice() {
  const { keys, about } = await notificationChannel();
  const world = await scene({ keys });
  world.repo.protection.main = { requireApproval: true };
  const task = await world.start({
    ...UNREVIEWED,
    code(session) {
      const coding = opensPull()(session);
      world.repo.setCheck(session.pull.head.sha, 'deploy', 'action_required');
      return coding;
    },
  });
  await until(() => about(task).length > 0);
  return {
    world,
    task,
    told: () => about(task),
    approve: () => world.repo.setCheck(task.pull().head.sha, 'deploy', 'success'),
  };
}

test('each new cause for which a task needs a person is announced, and only once', async () => {
  const { task, told, approve } = await heldTwice();
  expect((await task.read()).wait).toMatchObject({ kind: 'ci_stalled', needs_person: true });

  approve();
  await task.waitsWith(/protection rule/);
  await task.repeats('merge-gate');
  await task.repeats('merge-gate');

  expect(told()).toEqual([expect.stringContaining('CI needs a person'), expect.stringContaining('A protection rule')]);
});

test('a wait that release 1.1.0 announced is not announced again once its kind is known', async () => {
  const { world, task, told } = await heldTwice();
  const { reason } = await task.read();
  await storeAsFormat1(world, await findTask(world.services(), REPO, task.id), ({ wait: _typed, ...stored }) => {
    const command = `jules-agent merge ${task.id}`;
    const key = digest(stored.status, command, stored.retries, stored.pull.head, null, null, stored.round);
    return { ...stored, reason, move: 'merge', notified: [key] };
  });

  await task.repeats('merge-gate');
  const now = await task.repeats('merge-gate');

  expect(now).toMatchObject({ reason, wait: { kind: 'ci_stalled' } });
  expect(told()).toHaveLength(1);
});

test.each([
  ['its merge', {}, 'your_merge'],
  ['a decision', { code: opensPull('Bug.'), max_attempts: 1 }, 'decision'],
])('a task that waits for %s still needs you while GitHub answers 502', async (_, policy, kind) => {
  const world = await scene();
  const task = await world.start({ ...ONE_LANE, ...policy });
  const before = await task.reaches(({ next_command }) => next_command);

  world.sandbox.fault({ method: 'GET', path: /\/pulls\/\d+$/, status: 502, times: Infinity });
  await task.wake();
  await task.waitsWith(/502/);

  expect(await needsYou(world)).toMatchObject([
    {
      reason: expect.stringContaining(before.reason),
      next_command: before.next_command,
      wait_id: before.wait_id,
      wait: { kind },
    },
  ]);
});

test('red CI that the agent could not mend shows the failing test, its log and the answer', async () => {
  const world = await scene();
  const task = await world.start({
    ...UNREVIEWED,
    async code(session) {
      session.openPull({ 'cart.js': 'total = 0\n' });
      const { actions } = world.repo;
      const run = actions.start(session.pull.head.sha, 'ci');
      actions.setState(run, 'failure');
      actions.setJob(run, 'test', 'failure', 'not ok 3 - totals a cart\nExpected 45, got 0');
      session.complete();
      await session.nextMessage();
      session.say('The test needs a database that I do not have.');
      session.complete();
    },
  });

  const { reason, red_ci } = await task.reaches('waiting_human_review');

  expect(reason).toMatch(/^CI failed: .*It said: The test needs a database/);
  expect(red_ci).toEqual({
    checks: [{ name: expect.any(String), output: expect.stringContaining('not ok 3 - totals a cart') }],
    answer: 'The test needs a database that I do not have.',
  });
});

test('a long question is cut in a notification, and the commands are not', async () => {
  const { keys, about } = await notificationChannel();
  const world = await scene({ keys });
  const task = await world.start({ code: (session) => session.ask(`${'Much to weigh. '.repeat(500)}Which one?`) });

  await until(() => about(task).length > 0);

  expect(about(task)[0]).toContain(`jules-agent send ${task.id} "MESSAGE" --repo ${REPO}`);
});

test('the inbox names a dependency by its title, and keeps each own reason during a pause', async () => {
  const world = await scene();
  const [first, second] = await world.startSequence([never, never]);
  await first.reaches(({ session }) => session);
  await world.call('POST', '/v1/pause', {});
  await first.reaches(kindIs('pause'));

  const { queued } = await world.call('GET', '/v1/inbox');

  expect(queued).toMatchObject([
    { id: first.id, reason: null },
    { id: second.id, reason: 'Waiting for "Job 1." to merge.', wait: { kind: 'dependencies' } },
  ]);
  expect((await first.read()).actions.find(({ action }) => action === 'cancel').effect).toContain('"Job 2."');
});

describe('an action whose wait is over', () => {
  const OVER = { status: 409, body: { error: { message: expect.stringMatching(/^That wait is over/) } } };

  test('is refused while the next review is under way, and changes nothing', async () => {
    const world = await scene();
    const reported = latch();
    let reviews = 0;
    const review = (...args) => (reviews++ === 0 ? findsBugs(...args) : after(reported, findsBugs)(...args));
    const task = await world.start({ code: opensPull('Bug.'), review, max_attempts: 1, ...ONE_LANE });
    const { wait_id, latest_review, pull_request } = await task.reaches('waiting_human_review');
    await task.do('review', { wait_id, full: true });
    const before = await task.reaches('reviewing');
    const override = (path, body) => world.request('POST', `/v1/overrides/${REPO}${path}`, { ...body, wait_id });

    const answers = {
      review: await task.request('review', { wait_id }),
      send: await task.request('send', { wait_id, message: 'Fix it.', idempotency_key: randomUUID() }),
      approve: await task.request('approve', { wait_id }),
      retry: await task.request('retry', { wait_id }),
      move: await task.request('retry', { wait_id, agent: 'jules' }),
      cancel: await task.request('cancel', { wait_id }),
      advance: await world.request('POST', `/v1/repos/${REPO}/advance`, { wait_id, task: task.id }),
      dismiss: await override('/dismissals', { finding: latest_review.result.findings[0].id, reason: 'Wrong.' }),
      pass: await override(`/tasks/${task.id}/review-pass`, { head_sha: pull_request.head_sha }),
      merge: await override(`/tasks/${task.id}/merge`, { head_sha: pull_request.head_sha }),
    };

    expect(answers).toMatchObject(Object.fromEntries(Object.keys(answers).map((name) => [name, OVER])));
    expect(await task.read()).toMatchObject({ status: 'reviewing', review: { id: before.review.id }, overrides: [] });
    expect(task.session().messages).toEqual([]);
  });

  test('is refused even if the task waits in the same words again', async () => {
    const world = await scene();
    const task = await world.start({ code: fails });
    const { wait_id } = await task.reaches('failed');
    await task.do('retry', { wait_id });
    await task.reaches('failed');

    expect(await task.request('retry', { wait_id })).toMatchObject(OVER);
    expect(task.sessions()).toHaveLength(4);
  });

  test('does not include the same message sent again after a lost answer', async () => {
    const world = await scene();
    const task = await world.start({ code: (session) => session.ask('Which one?').then(never) });
    const { wait_id } = await task.reaches('awaiting_user_feedback');
    const message = { wait_id, message: 'The first.', idempotency_key: randomUUID() };

    await task.do('send', message);

    expect((await task.request('send', message)).status).toBe(200);
    expect(task.session().messages).toHaveLength(1);
  });
});

test('a task that is held since its dependency was deleted takes an action on the wait that it showed', async () => {
  const world = await scene();
  const [first, second] = await world.startSequence([never, never]);
  await first.reaches(({ session }) => session);
  await world.call('DELETE', `/tasks/${first.id}`);
  const { wait_id } = await second.reaches(kindIs('not_advanced'));

  expect((await second.request('cancel', { wait_id })).status).toBe(200);
});

test('a cancel that meets a refused key offers `advance`', async () => {
  const world = await scene();
  const task = await world.start({ code: never });
  await task.reaches(({ session }) => session);
  world.sandbox.fault({ service: 'jules', method: 'POST', path: /:archive$/, status: 401, times: Infinity });

  await task.do('cancel');

  expect((await task.reaches(kindIs('call_refused'))).next_actions).toMatchObject([{ action: 'advance' }]);
});
