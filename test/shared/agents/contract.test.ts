import { describe, expect, test } from 'vitest';
import { isBusy } from '../../../shared/agents/agent.ts';
import { agentNamed } from '../../../shared/services/agents.ts';
import { agentWorld } from '../../support/agent-world.ts';
import { failureOf } from '../../support/loopback.ts';
import { never } from '../../support/scene.ts';
import { REPO, until } from '../../support/world.ts';

const MARKER = 'ja-0123456789abcde';
const basics = { marker: MARKER, repo: REPO, branch: 'main', title: `Work [${MARKER}]`, prompt: 'Look at the cart.' };
const owner = { kind: 'review', repo: REPO, id: 'rev_nobody' };

/** Each behaviour, as each agent's stand-in plays it. */
const PLAYS = {
  answers: {
    async jules(session) {
      for (let text = session.prompt; ; text = await session.nextMessage()) {
        session.say(text.includes('Again.') ? 'Second answer.' : 'First answer.');
        session.complete();
      }
    },
    simulated: (job) => job.say(job.prompt.includes('Again.') ? 'Second answer.' : 'First answer.'),
  },
  plans: {
    async jules(session) {
      await session.plan(['Read the cart']);
      await session.ask('Which currency?');
    },
    simulated: (job) => job.say(job.kind === 'plan' ? '1. Read the cart' : 'Which currency?'),
  },
  fails: {
    jules: (session) => session.fail('The tests would not start.'),
    simulated(job) {
      job.progress('The tests would not start.');
      job.exit(1);
    },
  },
  hangs: { jules: never, simulated: (job) => job.ended },
};

describe.each(['jules', 'simulated'])('%s, as an agent', (name) => {
  async function start(play, work = 'review') {
    const world = await agentWorld({ jules: true });
    world.jules.script = PLAYS[play].jules;
    world.sandbox.agent.script = PLAYS[play].simulated;
    const agent = agentNamed(world.services(), name);
    const lane = { lane: 'correctness', pinned: { commit: world.repo.head() }, requirePlanApproval: false, owner };
    await agent.requireReady(REPO, work);
    expect(await agent.findSession(MARKER)).toBeUndefined();
    // No code is written for a session that no task follows.
    const startTask = async () => {
      const task = await world.run({ agent: name, auto_plan_approval: false });
      return (await world.reaches(task, ({ session }) => session)).session;
    };
    const { id } = await (work === 'review' ? agent.createSession({ ...basics, ...lane }) : startTask());
    const reaches = (state) => until(async () => (await agent.getSession(id)).state === state);
    const texts = async (kind, after) =>
      (await agent.listActivities(id, after)).filter((one) => one.kind === kind).map(({ text }) => text);
    return { agent, id, reaches, texts };
  }

  test('is found by its marker, answers, and is woken by a message that can be found again', async () => {
    const { agent, id, reaches, texts } = await start('answers');
    await reaches('COMPLETED');
    expect(await agent.findSession(MARKER)).toMatchObject({ id });
    expect(await agent.getSession(id)).toMatchObject({ repo: REPO, prompt: basics.prompt, archived: false });
    const seen = (await agent.listActivities(id)).at(-1).time;

    await agent.sendMessage(id, 'Again.\n\n[ja-second]');
    await until(async () => (await texts('agent_message')).length === 2);

    expect(await texts('user_message')).toEqual(['Again.\n\n[ja-second]']);
    expect(await texts('agent_message', seen)).toEqual(['Second answer.']);
    const all = await agent.listActivities(id);
    expect(all.map(({ time }) => time)).toEqual(all.map(({ time }) => time).sort());
    expect(new Set(all.map((one) => one.id)).size).toBe(all.length);
  });

  test('waits for its plan to be approved, and then for an answer', async () => {
    const { agent, id, reaches, texts } = await start('plans', 'code');
    await reaches('AWAITING_PLAN_APPROVAL');
    const plan = (await agent.listActivities(id)).find(({ kind }) => kind === 'plan');
    expect(plan.text).toBe('1. Read the cart');

    await agent.approvePlan(id);
    await reaches('AWAITING_USER_FEEDBACK');

    expect(await agent.listActivities(id)).toContainEqual(
      expect.objectContaining({ kind: 'plan_approved', planId: plan.planId }),
    );
    expect(await texts('agent_message')).toEqual(['Which currency?']);
  });

  test('says why it failed', async () => {
    const { reaches, texts } = await start('fails');
    await reaches('FAILED');
    expect(await texts('failed')).toEqual([expect.stringContaining('The tests would not start.')]);
  });

  test('stops when it is archived, however often, and is still found', async () => {
    const { agent, id } = await start('hangs');
    expect(isBusy((await agent.getSession(id)).state)).toBe(true);

    await agent.archive(id);
    await agent.archive(id);

    expect(await agent.getSession(id)).toMatchObject({ state: 'PAUSED', archived: true });
    expect(await agent.findSession(MARKER)).toMatchObject({ id });
  });

  test('knows no other session', async () => {
    const { agent } = await start('hangs');
    expect((await failureOf(agent.getSession('404'))).failure).toBe('not_found');
    expect(await agent.listActivities('404')).toEqual([]);
    await expect(agent.archive('404')).resolves.toBeUndefined();
  });
});
