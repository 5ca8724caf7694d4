import { expect, test } from 'vitest';
import { DAY, HOUR } from '../../../shared/base/time.ts';
import { agentWorld, worldWithoutRunner, writes } from '../../support/agent-world.ts';
import { until } from '../../support/world.ts';

const asks = (more) => ({ outcome: 'done', words: 'Which one?', ...more });
const budgetOf = async (world) => (await world.call('GET', '/v1/quota')).budget;

test('a merged task shows what all its jobs cost, as an estimate where none said', async () => {
  const world = await agentWorld();
  world.turns(writes({ 'note.md': 'Bug.\n' }), writes({ 'note.md': 'Fine.\n' }));
  const id = await world.run({ auto_merge: true });

  expect(await world.reaches(id, 'merged')).toMatchObject({ cost_usd: 2, cost_is_estimate: true });
  expect(await budgetOf(world)).toMatchObject({ spent_usd: 2, estimated_usd: 2, reserved_usd: 0, left_usd: 48 });
});

test.each([
  ['a true cost', asks({ cost_usd: 3.25 }), 3.25, 0],
  ['no cost', asks(), 0.5, 0.5],
  ['a cost of nothing', asks({ cost_usd: 0 }), 0.5, 0.5],
  ['a failure', { outcome: 'failed', reason: 'It crashed.', for_good: true }, 0.5, 0.5],
  ['a stop', { outcome: 'interrupted' }, 0.5, 0.5],
  ['a limit in the middle', { outcome: 'blocked', cause: 'limit', reason: 'Limited.', worked: true }, 0.5, 0.5],
  ['a limit at the door', { outcome: 'blocked', cause: 'limit', reason: 'Limited.' }, 0, 0],
  ['a setup that failed', { outcome: 'failed', reason: 'No setup.', for_good: true, worked: false }, 0, 0],
])('a job that ends with %s is charged rightly, and once', async (_name, result, spent_usd, estimated_usd) => {
  const world = await worldWithoutRunner();
  const id = await world.run();
  const job = await world.take();
  await world.handIn(job, result);
  await world.handIn(job, result);

  expect(await budgetOf(world)).toMatchObject({ spent_usd, estimated_usd, reserved_usd: 0 });
  expect(await world.task(id)).toMatchObject({ cost_usd: spent_usd, cost_is_estimate: estimated_usd > 0 });
});

test('a run that is cancelled, or whose runner dies, is not free, and gives its share back', async () => {
  const world = await worldWithoutRunner();
  const id = await world.run();
  await world.take();
  await world.take({ process: 'second' });
  await world.call('POST', `/tasks/${id}/cancel`, {});
  await world.reaches(id, 'cancelled');
  await world.claim({ process: 'second' });

  expect(await budgetOf(world)).toMatchObject({ spent_usd: 1, reserved_usd: 0 });
  expect((await world.task(id)).cost_usd).toBe(1);
});

test('runners that claim at once never share the same remainder', async () => {
  const world = await worldWithoutRunner({ settings: { daily_budget_usd: 1.2, max_sessions: 6 } });
  const ids = await Promise.all([1, 2, 3, 4].map(() => world.run()));
  await Promise.all(ids.map((id) => world.reaches(id, 'dispatched')));
  const claims = await Promise.all(['a', 'b', 'c', 'd'].map((runner) => world.claim({ runner })));

  expect(claims.flatMap(({ job }) => job?.max_cost_usd ?? [])).toEqual([0.5, 0.5]);
  expect(await budgetOf(world)).toMatchObject({ reserved_usd: 1, left_usd: 0.2 });
});

test('work waits for the budget with its time, needs nobody, and what has begun goes on first', async () => {
  const world = await worldWithoutRunner({ settings: { daily_budget_usd: 10, max_sessions: 2 } });
  const begun = await world.run();
  const job = await world.take();
  expect(job.max_cost_usd).toBe(5);
  await world.handIn(job, asks({ cost_usd: 11 }));
  const spentAt = Date.now();
  await world.reaches(begun, 'awaiting_user_feedback');
  const fresh = await world.run();
  await world.reaches(fresh, 'dispatched');
  await world.send(begun, 'The first.');
  await world.reaches(begun, 'dispatched');
  await world.call('POST', '/sync', {});

  const { wait, reason, starts_at } = await world.task(fresh);
  expect(wait).toMatchObject({ kind: 'budget', needs_person: false, is_queued: true });
  expect(reason).toContain('daily_budget_usd is 10');
  expect(Date.parse(starts_at)).toBeGreaterThan(spentAt + DAY - HOUR);
  world.skip(DAY - HOUR);
  expect((await world.claim()).job).toBeNull();
  world.skip(HOUR);
  expect((await world.take()).session).toBe(job.session);
});

const cap = (cost_usd) => ({ outcome: 'blocked', cause: 'cap', reason: 'Its share is spent.', cost_usd, worked: true });

test('an author whose share runs out goes on with a new one, and uses no attempt', async () => {
  const world = await worldWithoutRunner({ settings: { daily_budget_usd: 8 } });
  const id = await world.run();
  const job = await world.take();
  await world.handIn(job, cap(2));

  expect(await world.take()).toMatchObject({ id: job.id, max_cost_usd: 1.5 });
  expect(await world.task(id)).toMatchObject({ attempts: 0, cost_usd: 2 });
});

test('a review whose share runs out waits for a larger one ahead of new work, and fails if the whole budget is too small', async () => {
  const world = await worldWithoutRunner({ settings: { daily_budget_usd: 4 } });
  world.repo.commit('theirs', { 'note.md': 'Fine.\n' });
  const asked = { idempotency_key: 'a-dear-review', branch: 'theirs', policy: { review_lanes: ['correctness'] } };
  const { id } = await world.call('POST', '/reviews', asked);
  await world.handIn(await world.take(), cap(1));
  const second = await world.take();
  expect(second.max_cost_usd).toBe(2);
  await world.handIn(second, cap(2));
  await world.reaches(await world.run(), 'dispatched');
  expect((await world.claim()).job).toBeNull();

  world.skip(DAY);
  const last = await world.take();
  expect(last).toMatchObject({ id: second.id, max_cost_usd: 4 });
  await world.handIn(last, cap(4));
  const review = await until(async () => {
    const one = await world.call('GET', `/reviews/${id}`);
    return one.status === 'done' && one;
  });
  expect(JSON.stringify(review)).toContain('alone costs more than daily_budget_usd');
});
