import { expect, test } from 'vitest';
import { DAY, HOUR } from '../../../shared/base/time.ts';
import { runtimesOnAws } from '../../support/on-aws.ts';
import { scene, until } from '../../support/scene.ts';

test.each([
  ['embedded', undefined, [30, 300, 300], 30],
  ['on AWS', runtimesOnAws(), [300, 720, 3600], 300],
])('%s, the poll slows only while a person must act, and a wake ends it', async (_host, contextOf, slowing, usual) => {
  const world = await scene({ settings: { poll_seconds: 30 }, secondMs: 5, contextOf });
  const forPerson = await world.start({ skip_review: true });
  world.repo.ci = () => ({ conclusion: 'pending' });
  const forCi = await world.start({ skip_review: true, auto_merge: true });
  await Promise.all([forPerson.reaches('pr_created'), forCi.waitsWith(/still running/)]);
  async function nextWait(task) {
    const from = world.steps.push({});
    await task.wake();
    const isWait = ({ id, name, startedAfter, result }) =>
      id === task.id && name === 'merge-gate' && startedAfter >= from && result.wait === 'wake';
    return (await until(() => world.steps.find(isWait))).result.waitSeconds;
  }

  for (const [index, skipped] of [0, 2 * HOUR, DAY].entries()) {
    world.skip(skipped);
    expect((await nextWait(forPerson)) / slowing[index]).toBeCloseTo(1, 0);
    expect(await nextWait(forCi)).toBe(usual);
  }
});
