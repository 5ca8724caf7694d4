import { describe, expect, test } from 'vitest';
import { INTENT_TIMEOUT_MS } from '../../../../shared/worker/intent.ts';
import { allReach, CREATE, fails, fileOf, MERGE, never, scene, UNREVIEWED } from '../../../support/scene.ts';

describe('cancelling', () => {
  test('in each phase it leaves no session working and nothing merged', async () => {
    const world = await scene();
    const stallsOnFix = async (session) => {
      session.openPull({ [fileOf(session)]: 'Bug.\n' });
      session.complete();
      await session.nextMessage();
      await never();
    };
    const phases = {
      dispatched: { code: never },
      awaiting_plan_approval: { code: (session) => session.plan(['Write it']), auto_plan_approval: false },
      awaiting_user_feedback: { code: (session) => session.ask('Which colour?') },
      failed: { code: fails },
      reviewing: { review: never },
      needs_fix: { code: stallsOnFix },
      review_passed: {},
    };
    const cancelIn = async ([status, options]) => {
      const task = await world.start(options);
      await task.reaches(status);
      await task.do('cancel');
      expect((await task.reaches('cancelled')).reason).toMatch(/^Cancelled by /);
      expect((await task.run()).status).toBe('cancelled');
      expect((await task.send('Go on')).status).toBe(409);
      return task;
    };
    const passed = (await Promise.all(Object.entries(phases).map(cancelIn))).at(-1);
    expect(await passed.request('merge')).toMatchObject({ status: 409 });

    world.jules.cap = 0;
    const queued = await world.startSequence([never, never]);
    await queued[0].waitsWith(/quota/);
    await queued[0].do('cancel');
    await allReach(queued, 'cancelled');

    await world.idle();
    expect(world.jules.sessions.filter(({ state }) => !['COMPLETED', 'FAILED', 'PAUSED'].includes(state))).toEqual([]);
    expect(world.repo.pulls.map(({ state }) => state)).toEqual(['open', 'open', 'open']);
  });

  test('the worker settles an open create, and archives the session that it made', async () => {
    const world = await scene();
    world.sandbox.fault({ ...CREATE, lose: true });
    const show = world.sandbox.fault({ ...CREATE, method: 'GET', status: 200, body: {}, times: Infinity });
    const task = await world.start({ code: never });
    await task.waitsWith(/Looking for it/);

    await task.do('cancel');
    expect(await task.repeats('cancel')).toMatchObject({ status: 'dispatching', reason: 'Being cancelled.' });
    show();

    await task.reaches('cancelled');
    expect(task.sessions()).toMatchObject([{ archived: true }]);
  });

  test('it blocks a merge that has not begun, and reads the pull request to write `merged` for one that had', async () => {
    const world = await scene();
    const early = await world.start(UNREVIEWED);
    const cancelFirst = async (real) => (await early.do('cancel')) && real();
    world.around('merge', cancelFirst, ({ id }) => id === early.id);
    expect((await early.reaches('cancelled')).reason).toContain('still open');
    expect(early.merges()).toEqual([]);

    const cancelDuringMerge = async () => {
      const task = await world.start(UNREVIEWED);
      world.sandbox.fault({ ...MERGE, status: 504, before: () => task.do('cancel') });
      await task.waitsWith(/Being cancelled/);
      expect((await task.repeats('cancel')).status).toBe('pr_created');
      return task;
    };
    const landsLate = await cancelDuringMerge();
    world.repo.mergeByHand(landsLate.pull().number);
    expect((await landsLate.reaches('merged')).reason).toContain('before the cancel took effect');
    expect(await landsLate.request('cancel')).toMatchObject({ status: 409 });

    const neverLands = await cancelDuringMerge();
    world.skip(INTENT_TIMEOUT_MS + 1);
    await neverLands.reaches('cancelled');
  });
});
