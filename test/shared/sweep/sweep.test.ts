import { expect, test } from 'vitest';
import { MINUTE } from '../../../shared/base/time.ts';
import { GRACE_MS } from '../../../shared/worker/workers.ts';
import { never, opensPull, REPO, scene, UNREVIEWED, until } from '../../support/scene.ts';

/** Ends the execution at this step without a word, while `dies` says so. */
function killAt(world, name, dies) {
  const deaths = [];
  const die = (_real, event) => {
    deaths.push(event);
    return { ...event, next: 'stop', wait: 'none' };
  };
  world.around(name, die, () => dies(deaths.length));
  return deaths;
}

async function sweepAfterEach(world, deaths, times) {
  for (let death = 1; death <= times; death++) {
    await until(() => deaths.length >= death);
    world.skip(GRACE_MS + MINUTE);
    await world.sweep();
  }
}

test('restarts an overdue review as well as a task, and starts the next task that a crash left behind', async () => {
  const world = await scene();
  const deaths = ['poll', 'pin', 'start-next'].map((name) => killAt(world, name, (before) => before === 0));
  const [, second] = await world.startSequence([opensPull(), never], { auto_merge: true });

  for (const at of deaths) await sweepAfterEach(world, at, 1);

  await second.reaches('dispatched');
  expect(world.jules.sessions).toHaveLength(3);
});

test.each(['poll', 'merge'])('stops restarting a worker that keeps dying at %s, and shows why', async (step) => {
  const world = await scene();
  let broken = true;
  const deaths = killAt(world, step, () => broken);
  const task = await world.start(UNREVIEWED);

  await sweepAfterEach(world, deaths, 6);

  expect(await task.read()).toMatchObject({
    reason: expect.stringContaining('restarted 5 times'),
    next_command: `jules-agent advance --repo ${REPO}`,
  });
  expect(world.logs.filter((line) => line.includes('"TasksNeedingPerson":1'))).toHaveLength(1);
  broken = false;
  await world.call('POST', '/advance', {});
  await task.reaches('merged');
});

test('a finished step resets the count of restarts', async () => {
  const world = await scene();
  let polls = 0;
  const deaths = killAt(world, 'poll', () => polls++ % 2 === 1);
  const task = await world.start({ code: never });

  await sweepAfterEach(world, deaths, 8);

  expect(await task.read()).toMatchObject({ status: 'dispatched', reason: null });
});
