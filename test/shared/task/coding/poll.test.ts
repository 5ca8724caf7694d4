import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../../shared/base/time.ts';
import {
  after,
  allReach,
  fails,
  fileOf,
  latch,
  NEVER_POLLS,
  never,
  opensPull,
  patches,
  REPO,
  scene,
  UNREVIEWED,
  until,
} from '../../../support/scene.ts';

describe('sessions that stall', () => {
  test('`COMPLETED` with an unanswered question waits for an answer, with no result it fails, and neither starts the next task', async () => {
    const world = await scene();
    const asks = async (session) => {
      session.say('Should the note be in English?');
      session.complete();
      await session.nextMessage();
      return opensPull()(session);
    };
    const signsOff = (session) => {
      opensPull()(session);
      session.say('Done. Is there anything else?');
      session.complete();
    };
    const runs = await Promise.all(
      [asks, (session) => session.plan(['Write it']), patches, fails].map((code) =>
        world.startSequence([code, never], { skip_review: true }),
      ),
    );
    const [asking, planOnly, patchOnly, failing] = runs.map(([first]) => first);

    expect((await asking.reaches('awaiting_user_feedback')).question.text).toBe('Should the note be in English?');
    expect((await planOnly.reaches('failed')).reason).toContain('no pull request and no patch');
    expect((await patchOnly.reaches('completed')).reason).toContain('no pull request');
    expect((await failing.reaches('failed')).reason).toContain('The tests would not start.');
    await (await world.start({ code: signsOff, skip_review: true })).reaches('pr_created');
    await asking.send('Yes');
    await asking.reaches('pr_created');

    world.skip(HOUR);
    await world.sweep();
    for (const [, second] of runs) expect((await second.read()).status).toBe('planned');
  });

  test('a session quiet beyond the limit is archived, what arrived is kept, and the task waits for a person', async () => {
    const world = await scene();
    let sessions = 0;
    const empty = await world.start({
      code: (session) => (sessions++ ? opensPull()(session) : never()),
      ...UNREVIEWED,
    });
    const stuckAfterPull = (session) => after(session.openPull({ [fileOf(session)]: 'Fine.\n' }), never)(session);
    const withPull = await world.start({ code: stuckAfterPull, auto_merge: true });
    await Promise.all([empty.reaches('dispatched'), withPull.reaches(({ pull_request }) => pull_request)]);

    world.skip(121 * MINUTE);

    expect(await empty.reaches('paused')).toMatchObject({
      reason: expect.stringContaining('silent for 120 minutes'),
      next_command: `jules-agent retry ${empty.id} --repo ${REPO}`,
    });
    expect((await withPull.reaches('waiting_human_review')).next_command).toBe(
      `jules-agent review ${withPull.id} --repo ${REPO}`,
    );
    expect([empty.session().archived, withPull.session().archived]).toEqual([true, true]);
    await Promise.all([empty.do('retry'), withPull.do('review')]);
    await allReach([empty, withPull], 'merged');
  });

  test('a session that has worked for hours in one state is not quiet, to a poll or to `sync`', async () => {
    const world = await scene({ settings: NEVER_POLLS });
    const task = await world.start({ code: (session) => after(session.progress('Starting'), never)(session) });
    await until(() => task.session()?.state === 'IN_PROGRESS');
    await task.wake();
    await task.reaches('in_progress');

    for (const look of [
      () => Promise.all([task.repeats('poll'), task.wake()]),
      () => world.call('POST', '/sync', {}),
    ]) {
      world.skip(121 * MINUTE);
      task.session().progress('Still at it');
      await look();
      expect(task.session().archived).toBe(false);
    }
  });
});

test('a task goes on in a repository that was renamed while Jules worked', async () => {
  const world = await scene();
  const renamed = latch();
  const task = await world.start({ code: after(renamed, opensPull()), auto_merge: true });
  await until(() => task.session());
  world.sandbox.github.rename(world.repo, 'example/store');
  renamed.open();

  expect((await task.reaches('merged')).pull_request.url).toBe('https://github.com/example/store/pull/1');
});
