import { describe, expect, test } from 'vitest';
import { connect } from '../../../shared/services/services.ts';
import { sweep } from '../../../shared/sweep/sweep.ts';
import { listOpenWork, replaceWorker, workers } from '../../../shared/worker/workers.ts';
import {
  after,
  fileOf,
  findsBugs,
  latch,
  NEVER_POLLS,
  never,
  opensPull,
  REPO,
  scene,
  UNREVIEWED,
  until,
} from '../../support/scene.ts';

describe('resuming', () => {
  test('a restart replaces a dead worker even if something wakes it while the list is being read', async () => {
    const world = await scene({ settings: NEVER_POLLS });
    const task = await world.start({ code: (session) => session.ask('Which colour?') });
    await task.reaches(({ jules }) => jules);
    await task.wake();
    await task.reaches('awaiting_user_feedback');
    const services = connect(world.host.runtimeOf('advance'));
    const worker = async () => (await listOpenWork(services))[0].value;
    const { generation } = await until(async () => (await worker()).token && worker());
    const query = async (range) => {
      const rows = await services.table.query(range);
      if (range.pk === 'open') await task.wake();
      return rows;
    };

    await sweep({ ...services, table: { ...services.table, query } }, { restart: true });

    expect((await worker()).generation).toBe(generation + 1);
  });

  test('a host that is restarted in each phase of a task carries on, and repeats nothing', async () => {
    const world = await scene();
    const [work, reading, fix] = [latch(), latch(), latch()];
    const code = async (session) => {
      await session.plan(['Write it']);
      await session.ask('Which colour?');
      await work;
      session.openPull({ [fileOf(session)]: 'Bug.\n' });
      session.complete();
      await session.nextMessage();
      await fix;
      session.push({ [fileOf(session)]: 'Fine.\n' });
    };
    world.jules.cap = 0;
    world.repo.ci = () => ({ conclusion: 'pending' });
    const review = after(reading, findsBugs);
    const task = await world.start({ code, review, auto_plan_approval: false, auto_merge: true });

    for (const [status, ready, moveOn] of [
      ['dispatching', () => task.waitsWith(/quota/), () => Object.assign(world.jules, { cap: 9 })],
      ['awaiting_plan_approval', () => true, () => task.do('approve')],
      ['awaiting_user_feedback', () => true, () => task.send('Red')],
      ['in_progress', () => true, work.open],
      ['reviewing', () => task.lanes().length, reading.open],
      ['needs_fix', () => task.session().messages[1], fix.open],
      ['review_passed', () => true, () => world.repo.setCheck(task.pull().head.sha, 'ci', 'success')],
    ]) {
      await task.reaches(status);
      await until(ready);
      await world.stopHost();
      await world.startHost();
      expect((await task.read()).status).toBe(status);
      await moveOn();
    }

    const { review: passed } = await task.reaches('merged');
    expect(task.pull().merge.head).toBe(passed.passed_head_sha);
    expect(task.sessions()).toMatchObject([{ approvals: 1, messages: { length: 2 } }]);
    expect(task.lanes()).toHaveLength(2);
    expect(world.repo.comments(1)).toHaveLength(1);
  });

  test('after 250 loops a task and a review roll over to a new execution, and the old worker stops quietly', async () => {
    const world = await scene();
    const rolledOver = (name) => () => new Set(ran(name).map(({ event }) => event.worker)).size === 2;
    const ran = (name) => world.steps.filter((step) => step.name === name);
    for (const name of ['poll', 'lane-poll'])
      world.around(
        name,
        (real, event) => real({ ...event, loops: 248 }),
        () => ran(name).length === 0,
      );
    const [work, reading] = [latch(), latch()];
    const code = after(work, opensPull());
    const task = await world.start({ code, review: after(reading, findsBugs), auto_merge: true });

    await until(rolledOver('poll'));
    const firstWorker = () => ran('poll').filter(({ event }) => event.worker === ran('poll')[0].event.worker);
    await until(() => firstWorker().length >= 3);
    expect(firstWorker().map(({ result }) => result.next)).toEqual(['poll', 'poll', 'stop']);
    const replayed = await world.host.invoke('poll', { ...ran('poll')[0].event, loops: 0 });
    expect(replayed).toMatchObject({ next: 'stop', status: 'replaced' });
    work.open();
    await until(rolledOver('lane-poll'));
    reading.open();

    await task.reaches('merged');
    expect(world.jules.sessions).toHaveLength(2);
    expect(world.errors()).toEqual([]);
  });
});

describe('waking', () => {
  test('webhooks take a task to its merge long before its next poll', async () => {
    const world = await scene({ settings: NEVER_POLLS, webhooks: true });
    world.repo.ci = () => ({ conclusion: 'pending' });
    const work = latch();
    const task = await world.start({ code: after(work, opensPull()), ...UNREVIEWED });
    await until(() => world.steps.some(({ name, result }) => name === 'poll' && result.waitSeconds === 3600));

    work.open();
    await task.waitsWith(/CI is still running/);
    world.repo.setCheck(task.pull().head.sha, 'ci', 'success');

    await task.reaches('merged');
    expect(task.merges()).toHaveLength(1);
  });

  test('a wake that comes between a step and its wait is not lost', async () => {
    const world = await scene({ settings: NEVER_POLLS });
    const [parking, woken] = [latch(), latch()];
    world.around('park', (real) => {
      parking.open();
      return woken.then(() => real());
    });
    const task = await world.start({ code: (session) => session.ask('Which colour?') });
    await until(() => task.session()?.state === 'AWAITING_USER_FEEDBACK');
    await task.wake();

    await parking;
    await task.do('cancel');
    woken.open();

    expect(await task.reaches('cancelled')).toMatchObject({ next_command: null });
  });
});

test('a restored table starts no execution under a name that has been used', async () => {
  const started = [];
  const ended = [];
  const world = await scene({
    onHistory({ type }, { name }) {
      if (type === 'ExecutionStarted') started.push(name);
      if (type === 'ExecutionSucceeded') ended.push(name);
    },
  });
  const task = await world.start({ code: never });
  await task.repeats('poll');
  const services = world.services();
  const readWorker = () => workers.read(services, { kind: 'task', repo: REPO, id: task.id });
  const replace = () => until(async () => replaceWorker(services, await readWorker()).then(() => true, lostTheRace));
  const backup = (await readWorker()).value;
  await replace();
  await replace();
  await until(() => started.length >= 3 && ended.length === started.length - 1);

  await (await readWorker()).update(() => backup);
  const used = [...started];
  await replace();
  await task.repeats('poll');

  expect(started.length).toBeGreaterThan(used.length);
  expect(used).not.toContain(started.at(-1));
});

function lostTheRace(error) {
  if (error.name !== 'Conflict') throw error;
}
