import { describe, expect, test } from 'vitest';
import { MINUTE } from '../../../shared/base/time.ts';
import { reply, serve } from '../../support/loopback.ts';
import { anthropicSays } from '../../support/model-replies.ts';
import { after, allReach, latch, never, opensPull, scene, UNREVIEWED, until } from '../../support/scene.ts';

/** A notification webhook, and the messages that it got about a task. */
async function channel(answer = () => 'ok') {
  const { url, requests } = await serve(answer);
  const about = (task) => requests.map(({ json }) => json.text).filter((text) => text.includes(task.id));
  return { keys: { notify_url: url }, about };
}

describe("a deployment's keys", () => {
  /** The handlers believe that they are on AWS, and read a secret that the test can change. */
  async function deployment(more = {}) {
    const secret = {};
    const live = (name) => [name, { toJSON: () => secret[name] }];
    const runtimes = new Map();
    const world = await scene({
      keys: { ...Object.fromEntries(['jules_api_key', 'github_token'].map(live)), ...more },
      contextOf(name, context) {
        if (!runtimes.has(name)) runtimes.set(name, { ...context.runtime, embedded: false });
        return { ...context, runtime: runtimes.get(name) };
      },
    });
    const store = (keys) => Object.assign(secret, keys);
    const aMinuteLater = () => {
      world.skip(MINUTE + 1);
      return world.call('POST', '/advance', {});
    };
    return { world, store, aMinuteLater };
  }

  test('with none yet a task waits and says so once, and it goes on when they arrive', async () => {
    const { keys, about } = await channel();
    const { world, store, aMinuteLater } = await deployment(keys);
    const task = await world.start(UNREVIEWED);

    expect((await task.waitsWith(/jules-agent setup/)).status).toBe('dispatching');
    await until(() => about(task).length);
    await Promise.all([task.repeats('dispatch'), aMinuteLater()]);
    expect(about(task)).toEqual([expect.stringMatching(/needs you.*jules-agent setup/s)]);
    store(world.sandbox.keys);
    await aMinuteLater();

    await task.reaches('merged');
    expect(task.session().branch).toBe('main');
  });

  test('a rotated key takes effect within a minute, and no task fails meanwhile', async () => {
    const { world, store, aMinuteLater } = await deployment();
    store(world.sandbox.keys);
    const work = latch();
    const working = await world.start({ code: after(work, opensPull()), ...UNREVIEWED });
    const [first, second] = await world.startSequence([opensPull(), never], { skip_review: true });
    await Promise.all([working.reaches('dispatched'), first.reaches('pr_created')]);
    world.skip(10 * MINUTE);

    world.jules.key = 'the-rotated-key';
    await first.do('merge');
    await Promise.all([working, second].map((task) => task.waitsWith(/refused the API key.*JULES_API_KEY/)));
    store({ jules_api_key: world.jules.key });
    work.open();
    await aMinuteLater();

    expect(await second.statuses()).not.toContain('failed');
    await Promise.all([working.reaches('merged'), second.reaches('dispatched')]);
  });
});

describe("the service's model", () => {
  const MODEL = 'anthropic:claude-sonnet-4-5';
  const approve = { suggestion: '', explanation: 'It fits.', approval_recommended: true };
  const suggest = (suggestion) => ({ suggestion, explanation: 'Simplest.', approval_recommended: false });

  /** `answer` gets the prompt, and returns the model's JSON or a `reply`. */
  async function withModel(answer) {
    const model = await serve(({ json }) => {
      const given = answer(JSON.stringify(json.messages));
      return typeof given === 'function' ? given : anthropicSays(JSON.stringify(given));
    });
    const { keys, about } = await channel();
    const settings = { model: MODEL, model_base_url: model.url };
    const world = await scene({ settings, keys: { ...keys, anthropic_api_key: 'a-model-key' } });
    return { world, about, calls: model.requests };
  }

  test('previews a graph without storing it, and starts all that can start when it plans a run', async () => {
    const tasks = [
      { id: 'page', title: 'Page', depends_on: ['api'] },
      { id: 'api', title: 'Api', depends_on: [] },
      { id: 'logo', title: 'Logo', depends_on: [] },
    ];
    const { world } = await withModel(() => ({ strategy: 'sequential_subtasks', tasks }));
    world.jules.script = never;
    expect(await world.call('POST', '/plan-preview', { request: 'r', plan: 'model' })).toMatchObject({ sessions: 12 });
    expect((await world.call('GET', '/runs?all=true')).runs).toEqual([]);

    const first = world.follow(await world.run({}, { plan: 'model' }), 'Api');
    await until(() => world.codingSessions().length === 2);

    expect((await first.read()).policy.merge_fresh).toBe(true);
    expect((await first.run()).tasks).toMatchObject([
      { title: 'Api' },
      { title: 'Logo' },
      { title: 'Page', reason: 'Waiting for TASK-001 to merge.' },
    ]);
  });

  test('plans a request, judges the plans and answers the questions, with nobody there', async () => {
    const answers = [
      reply(503),
      { strategy: 'sequential_subtasks', tasks: [{ title: 'First' }, { title: 'Second' }] },
      suggest('Do less.'),
      approve,
      suggest('Red.'),
    ];
    const { world, about, calls } = await withModel(() => answers.shift());
    world.jules.script = async (session) => {
      if (session.prompt === 'First') {
        await session.plan(['Rewrite everything']);
        await session.plan(['Add one note']);
        await session.ask('Which colour?');
      }
      return opensPull()(session);
    };
    const id = await world.run({ judge_plans: true, auto_feedback: true, ...UNREVIEWED }, { plan: 'model' });
    const first = world.follow(id, 'First');

    await first.reaches('merged');
    await world.idle();

    expect(await first.run()).toMatchObject({
      strategy: 'sequential_subtasks',
      tasks: [{ title: 'First' }, { title: 'Second' }],
    });
    await world.reaches(id.replace(/1$/, 2), 'merged');
    expect(first.session()).toMatchObject({
      approvals: 1,
      messages: [expect.stringContaining('Do less.'), expect.stringContaining('Red.')],
    });
    expect(JSON.stringify(calls.at(-1).json)).toContain('Which colour?');
    expect((await first.timeline()).filter(({ by }) => by === MODEL)).toHaveLength(4);
    expect(about(first)).toEqual([expect.stringContaining('is merged')]);
  });

  test('stops at three replies, two objections or one useless answer, and then a person is asked', async () => {
    const { world, about, calls } = await withModel((prompt) => (prompt.includes('Riddle') ? {} : suggest('Again.')));
    const start = (step) => {
      const code = async (session) => {
        for (;;) await step(session);
      };
      return world.start({ code, judge_plans: true, auto_feedback: true });
    };
    const tasks = [
      await start((session) => session.ask('Which colour?')),
      await start((session) => session.plan(['Rewrite everything'])),
      await start((session) => session.ask('Riddle me this?')),
    ];

    await Promise.all(tasks.map((task) => task.waitsWith(/automatic answers are used up/)));
    await world.call('POST', '/advance', { auto_feedback: true, auto_plan_approval: true });
    await Promise.all(tasks.map((task) => task.repeats('poll')));

    expect(tasks.map((task) => task.session().messages.length)).toEqual([3, 2, 0]);
    expect(calls).toHaveLength(6);
    expect(tasks.map((task) => about(task).length)).toEqual([1, 1, 1]);
    expect(await tasks[0].send('Blue', { advisor: 'codex' })).toMatchObject({ status: 409 });
    expect(await tasks[0].send('Blue')).toMatchObject({ status: 200 });
  });

  test('is not asked again and again about a plan that Jules keeps after an objection', async () => {
    const { world, about, calls } = await withModel(() => suggest('Do less.'));
    const code = async (session) => {
      await session.plan(['Rewrite everything']);
      session.say('I stand by my plan.');
      session.state = 'AWAITING_PLAN_APPROVAL';
    };
    const task = await world.start({ code, judge_plans: true });

    await until(() => about(task).length || calls.length > 2);

    expect(about(task)).toEqual([expect.stringContaining(`jules-agent approve ${task.id}`)]);
    expect(task.session().messages).toHaveLength(1);
  });

  test('answers for `advance` with the flag, for that call alone', async () => {
    const { world, calls } = await withModel(() => suggest('Red.'));
    const code = async (session) => {
      await session.ask('Which colour?');
      await session.ask('Which size?');
    };
    const task = await world.start({ code });
    await task.reaches('awaiting_user_feedback');

    await world.call('POST', '/advance', { auto_feedback: true });

    await task.reaches(({ question }) => question?.text === 'Which size?');
    await task.repeats('poll');
    expect(calls).toHaveLength(1);
  });
});

describe('notifications', () => {
  test('one message goes out when a task needs a person, fails or merges, with the command that moves it on', async () => {
    const { keys, about } = await channel();
    const world = await scene({ keys });
    const code = (session) => after(session.ask('Which colour, <!channel>?'), opensPull())(session);
    const task = await world.start({ code });
    const failing = await world.start({ code: (session) => session.fail('No disk left.') });

    await until(() => about(task).length && about(failing).length);
    await world.stopHost();
    await world.startHost();
    await task.repeats('poll');
    await task.send('Red');
    await until(() => about(task).length === 2);
    await task.repeats('merge-gate');
    await task.do('merge');
    await world.idle();

    expect(about(task)).toEqual([
      expect.stringMatching(`needs you[^]*Which colour, &lt;!channel&gt;[^]*jules-agent send ${task.id}`),
      expect.stringMatching(
        `needs you[^]*jules-agent merge ${task.id} --commit ${task.pull().head.sha} --repo example/shop\n${task.pull().url}`,
      ),
      expect.stringContaining('is merged'),
    ]);
    expect(about(failing)).toEqual([
      expect.stringMatching(`has failed[^]*No disk left[^]*jules-agent retry ${failing.id}`),
    ]);
  });

  test('a webhook that fails holds nothing up, and the timeline says so without its URL', async () => {
    const { keys } = await channel(() => reply(500));
    const world = await scene({ keys });

    const tasks = await world.startSequence([opensPull(), opensPull()], UNREVIEWED);

    await allReach(tasks, 'merged');
    const timeline = JSON.stringify(await tasks[0].timeline());
    expect(timeline).toContain('A notification failed.');
    expect(timeline + world.logs.join()).not.toContain(keys.notify_url);
  });
});
