import { expect, test } from 'vitest';
import { readUsage } from '../../../shared/agents/usage/record.ts';
import { takeRoom } from '../../../shared/agents/usage/runs.ts';
import { HOUR, MINUTE } from '../../../shared/base/time.ts';
import { endAbandonedRuns } from '../../../shared/commands/jobs/abandoned.ts';
import { worldWithoutRunner } from '../../support/agent-world.ts';

/** One job runs, and a claim has taken room for a second task's job and gone no further. */
async function worldAfterCrash() {
  const world = await worldWithoutRunner({ settings: { agent: ['claude', 'codex'] } });
  await world.run();
  const running = await world.take();
  await world.run();
  const second = await world.take({ holding: [running.id] });
  await world.handIn(second, { outcome: 'interrupted' });
  const job = second.id;
  const services = world.services();
  await takeRoom(services, { id: `${job}#2`, agents: ['claude'] });
  const reserved = async () => (await readUsage(services)).value.running.map((run) => run.id);
  return { world, services, running, job, reserved };
}

test('the room of a crashed claim is given back for nothing, and its number is not used again', async () => {
  const { world, services, running, job, reserved } = await worldAfterCrash();
  world.skip(3 * MINUTE);
  await endAbandonedRuns(services);

  expect(await reserved()).toEqual([`${running.id}#1`]);
  expect((await world.call('GET', '/v1/quota')).budget.spent_usd).toBe(0.5);
  await world.take({ holding: [running.id] });
  expect(await reserved()).toContain(`${job}#3`);
});

test('the room of a crashed claim gives no job to an agent that has met a limit since', async () => {
  const { world, running, job } = await worldAfterCrash();
  await world.handIn(running, { outcome: 'blocked', cause: 'limit', reason: 'Limited.', resets_at: Date.now() + HOUR });

  expect(await world.take({ holding: [running.id] })).toMatchObject({ id: job, agent: 'codex' });
});
