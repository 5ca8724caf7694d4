import { expect, test } from 'vitest';
import { HOUR, isoMinuteAfter } from '../../../shared/base/time.ts';
import { agentWorld, worldWithoutRunner, writes } from '../../support/agent-world.ts';

const BOTH = { agent: ['claude', 'codex'] };
const limit = (hours) => ({
  ...{ outcome: 'blocked', cause: 'limit', reason: 'The limit is reached.' },
  resets_at: Date.now() + hours * HOUR,
});
const asks = { outcome: 'done', words: 'Which one?' };

test('at a limit the next agent finishes the job from the files that were left, on the same pull request', async () => {
  const world = await agentWorld();
  const { command } = world.settings.agents.simulated;
  const named = (name) => ({ command: ['env', `WHO=${name}`, ...command] });
  await world.stopHost();
  Object.assign(world.settings, { agent: ['one', 'two'], agents: { one: named('one'), two: named('two') } });
  await world.startHost();
  world.turns(
    writes({ 'note.md': 'Bug.\n' }),
    (job) => {
      job.write({ 'half.md': 'Half.\n' });
      job.exit(75);
    },
    writes({ 'note.md': 'Fine.\n' }),
  );

  const id = await world.run({ auto_merge: true });
  expect(await world.reaches(id, 'merged')).toMatchObject({ agent: 'two', attempts: 1 });
  expect(world.coding().map(({ env }) => env.WHO)).toEqual(['one', 'one', 'two']);
  expect(world.reviews()[0].env.WHO).toBe('two');
  expect(world.coding()[2].prompt).toMatch(/^Add a note.*A bug.*Another agent worked on this/s);
  expect(world.repo.pulls).toHaveLength(1);
  expect(['half.md', 'note.md'].map((file) => world.repo.read('main', file))).toEqual(['Half.\n', 'Fine.\n']);
  expect(JSON.stringify(await world.timeline(id))).toMatch(/two takes the work on\. one exited with code 75/);
});

test('one task that meets a limit spares the others, and only new work returns after the reset', async () => {
  const world = await worldWithoutRunner({ settings: BOTH });
  const id = await world.run();
  await world.handIn(await world.take(), limit(5));
  const moved = await world.take();
  await world.run();
  const second = await world.take({ holding: [moved.id] });
  expect([moved.agent, second.agent]).toEqual(['codex', 'codex']);
  await world.handIn(moved, asks);
  await world.reaches(id, 'awaiting_user_feedback');

  world.skip(5 * HOUR);
  await world.send(id, 'The first.');
  const reply = await world.take({ holding: [second.id] });
  await world.run();
  expect([reply.agent, (await world.take({ holding: [second.id, reply.id] })).agent]).toEqual(['codex', 'claude']);
});

test('with every agent turned away the task waits for the first reset, and calls a person only if none will come', async () => {
  const world = await worldWithoutRunner({ settings: BOTH });
  const id = await world.run();
  const login = { outcome: 'blocked', cause: 'machine', reason: 'Sign in again.' };
  await world.handIn(await world.take(), login);
  const refused = limit(2);
  await world.handIn(await world.take(), refused);

  const { reason, wait } = await world.waitsWith(id, /limit is reached/);
  expect(wait).toMatchObject({ kind: 'agent_limited', needs_person: false });
  expect(reason).toContain('Sign in again.');
  expect(reason).toContain(isoMinuteAfter(refused.resets_at));
  expect((await world.call('GET', '/v1/quota')).agents).toMatchObject([
    { name: 'claude', spent_usd: 0, limit: { cause: 'machine', resets_at: null } },
    { name: 'codex', spent_usd: 0, limit: { cause: 'limit', resets_at: new Date(refused.resets_at).toISOString() } },
  ]);

  world.skip(2 * HOUR);
  await world.handIn(await world.take(), login);
  await world.handIn(await world.take(), login);
  expect(await world.reaches(id, (task) => task.wait?.needs_person)).toMatchObject({ attempts: 0 });
});

test('what stops one job, such as a fetch that fails, moves no work and limits no agent', async () => {
  const world = await worldWithoutRunner({ settings: BOTH });
  const id = await world.run();
  await world.handIn(await world.take(), { outcome: 'blocked', cause: 'outage', of_job: true, reason: 'No fetch.' });
  await world.waitsWith(id, /No fetch/);
  const other = await world.run();
  await world.reaches(other, 'dispatched');

  expect(await world.take()).toMatchObject({ agent: 'claude', session: (await world.task(other)).session.id });
});

test('a person can have a limit forgotten before its reset', async () => {
  const world = await worldWithoutRunner();
  await world.run();
  const job = await world.take();
  await world.handIn(job, limit(100));
  expect((await world.claim()).job).toBeNull();

  await world.call('POST', '/v1/quota/forget-limits', {});
  expect((await world.take()).id).toBe(job.id);
});

test('jobs that meet one limit together back off once', async () => {
  const world = await worldWithoutRunner({ settings: { poll_seconds: 100 } });
  await Promise.all([world.run(), world.run()]);
  const first = await world.take();
  const second = await world.take({ holding: [first.id] });
  for (const job of [first, second])
    await world.handIn(job, { outcome: 'blocked', cause: 'limit', reason: 'Limited.' });

  expect((await world.claim()).retry_seconds).toBeLessThanOrEqual(100);
});

test("an agent's own max_sessions sends the rest to the next, and then they wait", async () => {
  const one = { max_sessions: 1 };
  const world = await worldWithoutRunner({ settings: { ...BOTH, agents: { claude: one, codex: one } } });
  const holding = [];
  for (const agent of ['claude', 'codex']) {
    await world.run();
    const job = await world.take({ holding });
    expect(job.agent).toBe(agent);
    holding.push(job.id);
  }
  const id = await world.run();
  await world.reaches(id, 'dispatched');

  expect((await world.claim({ runner: 'two' })).job).toBeNull();
  await world.call('POST', '/sync', {});
  expect((await world.task(id)).wait).toMatchObject({ kind: 'agent_busy', agents: ['claude', 'codex'] });
});

test("a limit holds back its own agent's backlog, and no other agent's work", async () => {
  const world = await worldWithoutRunner({ settings: { agent: 'claude', max_sessions: 1 } });
  await world.run();
  await world.handIn(await world.take(), limit(100));
  const behind = await world.run();
  expect(await world.waitsWith(behind, /limit is reached/)).toMatchObject({ status: 'dispatching', session: null });

  await world.run({ agent: 'codex' });
  expect((await world.take()).agent).toBe('codex');
});

test('a job that has no slot after a reset does not blame the runner', async () => {
  const world = await worldWithoutRunner({ settings: { agent: 'claude', max_sessions: 1 } });
  const id = await world.run();
  await world.handIn(await world.take(), limit(1));
  await world.run({ agent: 'codex' });
  expect((await world.take()).agent).toBe('codex');
  world.skip(HOUR);
  await world.call('POST', '/sync', {});

  expect((await world.task(id)).wait).toMatchObject({ kind: 'slot' });
});
