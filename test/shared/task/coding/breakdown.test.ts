import { describe, expect, test } from 'vitest';
import { agreePlan } from '../../../../local/sandbox/scripts.ts';
import { agentWorld, worldWithoutRunner, writes } from '../../../support/agent-world.ts';
import { after, fails, fileOf, latch, opensPull, scene, until } from '../../../support/scene.ts';

const AUTO = { auto_merge: true };
const BROKE = { outcome: 'failed', reason: 'It crashed.' };
const crashes = (files) => (job) => {
  job.write(files);
  job.progress('Out of memory.');
  job.exit(1);
};
const restartsIn = (timeline) => timeline.filter(({ text }) => text.includes('is started again once'));

describe('on a runner', () => {
  test('a job that breaks down goes on from its files, with no attempt and no person', async () => {
    const world = await agentWorld();
    world.turns(crashes({ 'half.md': 'Half.\n' }), writes({ 'note.md': 'Fine.\n' }));
    const id = await world.run(AUTO);

    expect(await world.reaches(id, 'merged')).toMatchObject({ attempts: 0 });
    expect([world.repo.read('main', 'half.md'), world.repo.read('main', 'note.md')]).toEqual(['Half.\n', 'Fine.\n']);
    const timeline = await world.timeline(id);
    expect(restartsIn(timeline)).toMatchObject([{ text: expect.stringContaining('Out of memory.') }]);
    expect(timeline.map(({ status }) => status)).not.toContain('failed');
  });

  test('a fix that breaks down goes on with its findings, on the same pull request', async () => {
    const world = await agentWorld();
    world.turns(writes({ 'note.md': 'Bug.\n' }), crashes({}), writes({ 'note.md': 'Fine.\n' }));

    expect(await world.reaches(await world.run(AUTO), 'merged')).toMatchObject({ attempts: 1 });
    expect(world.coding()[2].prompt).toMatch(/A bug.*broke down/s);
    expect([world.asked('POST', /\/pulls$/).length, world.reviews().length]).toEqual([1, 2]);
  });

  test('the second breakdown of a task waits for a person, although a push lies between them', async () => {
    const world = await agentWorld();
    world.turns(crashes({}), writes({ 'note.md': 'Bug.\n' }), crashes({}));

    const { wait, reason } = await world.reaches(await world.run(AUTO), 'waiting_human_review');
    expect([wait.kind, reason]).toEqual([
      'session_failed',
      expect.stringMatching(/A second breakdown.*Out of memory/s),
    ]);
    expect(world.coding()).toHaveLength(3);
  });

  test('a conversation that goes on is told again what the broken job was told', async () => {
    const world = await worldWithoutRunner();
    const id = await world.run();
    await world.handIn(await world.take(), { outcome: 'done', words: 'Which currency?' });
    await world.reaches(id, 'awaiting_user_feedback');
    await world.send(id, 'Use euros.');
    await world.handIn(await world.take(), BROKE);

    const { prompt } = await world.take();
    expect(prompt).toMatch(/Use euros\..*broke down/s);
    expect(prompt).not.toContain('Which currency?');
  });

  test('`retry` and a move each give a fresh allowance, and `send` does not', async () => {
    const world = await worldWithoutRunner();
    const id = await world.run();
    async function breakDown(times) {
      for (let time = 0; time < times; time++) await world.handIn(await world.take(), BROKE);
      return (await world.reaches(id, 'failed')).reason;
    }

    expect(await breakDown(2)).toBe('A second breakdown. simulated failed: It crashed.');
    await world.send(id, 'Try once more.');
    expect(await breakDown(1)).toContain('Another breakdown');
    await world.call('POST', `/tasks/${id}/retry`, {});
    expect(await breakDown(2)).toContain('A second breakdown');
    await world.call('POST', `/tasks/${id}/retry`, { agent: 'simulated' });
    expect(await breakDown(2)).toContain('A second breakdown');
  });

  test.each([{ timed_out: true }, { for_good: true }])('a failure with %j is no breakdown', async (limit) => {
    const world = await worldWithoutRunner();
    const id = await world.run();
    await world.handIn(await world.take(), { ...BROKE, ...limit });

    expect((await world.reaches(id, 'failed')).reason).toBe('simulated failed: It crashed.');
  });

  test('nothing starts again during a pause', async () => {
    const world = await worldWithoutRunner();
    const id = await world.run();
    const job = await world.take();
    await world.call('POST', '/pause');
    await world.handIn(job, BROKE);
    await until(async () => restartsIn(await world.timeline(id)).length === 1);

    expect((await world.claim()).job).toBeNull();
    await world.call('POST', '/resume');
    expect(await world.take()).toMatchObject({ session: job.session, number: 2 });
  });
});

describe('on Jules', () => {
  test('a session that has only its brief is archived and replaced, out of the quota', async () => {
    const world = await scene({ settings: { daily_sessions: 15 } });
    let sessions = 0;
    const task = await world.start({ ...AUTO, code: (session) => (sessions++ ? opensPull() : fails)(session) });

    expect(await task.reaches('merged')).toMatchObject({ attempts: 0 });
    expect(task.sessions()).toMatchObject([{ archived: true, messages: [] }, { prompt: task.sessions()[0].prompt }]);
    expect(await task.statuses()).not.toContain('failed');
    expect(await world.call('GET', '/v1/quota')).toMatchObject({ used: 3, reserved: 0 });
  });

  test('its replacement waits for the quota, and is not replaced in turn', async () => {
    const world = await scene({ settings: { daily_sessions: 2 } });
    const task = await world.start({ code: fails });
    await task.waitsWith(/daily quota/);
    expect(task.sessions()).toHaveLength(1);

    world.skip(25 * 3600_000);
    await world.sweep();
    expect((await task.reaches('failed')).reason).toMatch(/A second breakdown.*would not start/);
    expect(task.sessions()).toHaveLength(2);
  });

  test('one with a pull request, an answer or an approved plan is told to go on', async () => {
    const world = await scene();
    const breaksAfter = (before, rest) => async (session) => {
      await before(session);
      fails(session);
      await session.nextMessage();
      return rest(session);
    };
    async function opensBug(session) {
      session.openPull({ [fileOf(session)]: 'Bug.\n' });
      session.complete();
      await session.nextMessage();
    }
    const mends = (session) => session.push({ [fileOf(session)]: 'Fine.\n' });
    const fixing = await world.start({ ...AUTO, code: breaksAfter(opensBug, mends) });
    const asking = await world.start({ ...AUTO, code: breaksAfter((one) => one.ask('Which?'), opensPull()) });
    const planning = await world.start({
      ...AUTO,
      auto_plan_approval: false,
      code: breaksAfter(agreePlan, opensPull()),
    });
    await asking.reaches('awaiting_user_feedback');
    await asking.send('The first.');
    await planning.reaches('awaiting_plan_approval');
    await planning.do('approve');

    for (const task of [fixing, asking, planning]) {
      await task.reaches('merged');
      expect(task.sessions().map(({ messages }) => messages.at(-1))).toEqual([expect.stringContaining('broke down')]);
    }
  });

  test('a message that Jules refuses is no second breakdown', async () => {
    const world = await scene();
    world.sandbox.fault({ service: 'jules', method: 'POST', path: /:sendMessage$/, status: 404 });
    const task = await world.start({
      code(session) {
        session.openPull({ [fileOf(session)]: 'Fine.\n' });
        fails(session);
      },
    });

    expect((await task.reaches('waiting_human_review')).reason).toBe('Jules failed: The tests would not start.');
  });

  test('a session that is only watched is left as it is', async () => {
    const world = await scene();
    const imported = latch();
    world.jules.script = after(imported, fails);
    const sourceContext = { source: 'sources/github/example/shop', githubRepoContext: { startingBranch: 'main' } };
    const session = world.jules.start(world.repo, { prompt: 'Tidy up.', sourceContext });
    const { run } = await world.call('POST', '/imports', { session: session.id });
    imported.open();

    await world.reaches(`${run.id}:TASK-001`, 'failed');
    expect(world.jules.sessions).toMatchObject([{ archived: false, messages: [] }]);
  });
});
