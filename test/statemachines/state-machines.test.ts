import validate from 'asl-validator';
import { StateMachine } from 'aws-local-stepfunctions';
import { describe, expect, test } from 'vitest';
import '../../local/with-resolvers.ts';
import { LANE_STEPS, TASK_STEPS } from '../../shared/worker/steps.ts';
import { functions, resources } from '../support/template.ts';

const [task, review] = resources('StepFunctions::StateMachine').map((machine) => JSON.parse(machine.DefinitionString));
const statesOf = (graph) =>
  Object.entries(graph.States).flatMap(([name, state]) => [
    { name, ...state },
    ...(state.ItemProcessor ? statesOf(state.ItemProcessor) : []),
  ]);
const lambdaOf = (state) => (state.Parameters?.FunctionName ?? state.Resource).split(':').pop();

const go = (next, more = {}) => ({ next, wait: 'none', waitSeconds: 0, status: '', ...more });
const after = (wait, next, more = {}) => go(next, { wait, waitSeconds: 1, ...more });
const fail = () => {
  throw new Error('broken');
};

/** Runs a graph with no delays. Each function answers from its list in turn, and says `done` once that is empty. */
async function run(graph, script) {
  const calls = [];
  const states = statesOf(graph);
  const each = (type, value) =>
    Object.fromEntries(states.filter(({ Type }) => Type === type).map((state) => [state.name, value(state)]));
  const handler = (state) => (input) => {
    const name = lambdaOf(state);
    calls.push({ name, input: input.Payload ?? input });
    const answer = script[name] ?? [];
    return typeof answer === 'function' ? answer(input) : (answer.shift() ?? go('done'));
  };
  // AWS reads `TimeoutSecondsPath` from a state's input, but the engine reads it from what `Parameters` made.
  const definition = JSON.parse(JSON.stringify(graph), (key, value) =>
    key === 'Parameters' ? { ...value, 'waitSeconds.$': '$.waitSeconds' } : value,
  );
  const execution = new StateMachine(definition, { validationOptions: { noValidate: true } }).run(
    {},
    {
      context: { Task: { Token: 'token' } },
      overrides: {
        taskResourceLocalHandlers: each('Task', handler),
        waitTimeOverrides: each('Wait', () => 0),
        retryIntervalOverrides: each('Task', () => 0),
      },
    },
  );
  await execution.result;
  const path = [];
  for await (const event of execution.eventLogs) if (event.type === 'StateEntered') path.push(event.state.name);
  return { calls, called: calls.map(({ name }) => name), path };
}

describe.each([
  ['task', task],
  ['review', review],
])('the %s definition', (_name, graph) => {
  test('passes asl-validator', () => {
    expect(validate(graph)).toMatchObject({ isValid: true, errors: [] });
  });

  test('uses JSONPath alone, which is all that the embedded engine follows', () => {
    expect(JSON.stringify(graph)).not.toMatch(/JSONata|\{%|"(Assign|Arguments|Output)"/);
  });

  test('retries every step alike, and outlasts its function', () => {
    const lambdas = functions();
    const tasks = statesOf(graph).filter(({ Type }) => Type === 'Task');
    for (const state of tasks) {
      expect(state.Retry).toEqual(task.States.Resume.Retry);
      if (lambdaOf(state) !== 'park') expect(state.TimeoutSeconds).toBeGreaterThan(lambdas[lambdaOf(state)].Timeout);
    }
  });
});

describe('a task', () => {
  test('reads as its lifecycle, without the general router', async () => {
    const { path } = await run(task, {
      resume: [go('dispatch')],
      dispatch: [go('poll')],
      poll: [after('timer', 'poll'), go('announce'), after('timer', 'poll'), go('announce')],
      'request-review': [go('announce'), go('announce')],
      message: [go('poll')],
      'merge-gate': [go('merge')],
      merge: [go('announce')],
      announce: [
        go('request-review'),
        go('message', { status: 'needs_fix' }),
        go('request-review'),
        go('merge-gate'),
        go('follow-base'),
      ],
      'follow-base': [go('start-next')],
    });
    const round = ['Poll the agent', 'Wait for the agent', 'Poll the agent', 'Announce', 'Review', 'Announce'];
    const finish = ['Merge gate', 'Merge', 'Announce', "Follow the base's CI", 'Start the next task', 'Done'];
    expect(path.filter((name) => !name.endsWith('?'))).toEqual(
      ['Resume', 'Dispatch', round, 'Send fixes', round, finish].flat(),
    );
    expect(path).not.toContain('Wait first?');
  });

  test('spends three transitions on each poll', async () => {
    const polls = (count) => ({ resume: [go('poll')], poll: Array(count).fill(after('timer', 'poll')) });
    expect((await run(task, polls(11))).path.length - (await run(task, polls(1))).path.length).toBe(30);
  });

  test.each(TASK_STEPS)('can go from %s to any step', async (from) => {
    for (const to of TASK_STEPS) {
      expect((await run(task, { resume: [go(from)], [from]: [go(to)] })).called).toEqual(['resume', from, to]);
    }
  });

  test.each([
    ['is woken', () => ({ ignored: true })],
    ['times out', () => new Promise(() => {})],
  ])('keeps its progress when a token wait %s', async (_how, park) => {
    const progress = after('wake', 'merge-gate', { wakeSeq: 7 });
    const { calls } = await run(task, { resume: [progress], park });
    expect(calls.slice(1)).toEqual([
      { name: 'park', input: { token: 'token', progress } },
      { name: 'merge-gate', input: progress },
    ]);
  });

  test('stops when a newer worker has taken over', async () => {
    expect((await run(task, { resume: [go('poll')], poll: [go('stop')] })).called).toEqual(['resume', 'poll']);
  });

  test('fails once a step has run out of retries', async () => {
    await expect(run(task, { resume: [go('poll')], poll: fail })).rejects.toThrow('broken');
  });
});

describe('a review', () => {
  const withLanes = (...lanes) => ({ pin: [go('lanes', { lanes })], gate: [go('publish')] });

  test('waits where a step asks, then gates once every lane has ended', async () => {
    const script = withLanes(...LANE_STEPS.map((step) => after('timer', step)));
    script.pin.unshift(after('timer', 'pin'));
    const { called } = await run(review, script);
    expect(called.slice(2, -2).sort()).toEqual([...LANE_STEPS].sort());
    expect(called.toSpliced(2, LANE_STEPS.length)).toEqual(['pin', 'pin', 'gate', 'publish']);
  });

  test("spends three transitions on each of a lane's polls", async () => {
    const polls = (count) => ({
      ...withLanes(go('lane-poll')),
      'lane-poll': Array(count).fill(after('timer', 'lane-poll')),
    });
    expect((await run(review, polls(11))).path.length - (await run(review, polls(1))).path.length).toBe(30);
  });

  test('abandons a broken lane and goes on to the gate', async () => {
    const broken = go('lane-scan', { lane: 'scanner' });
    const script = { ...withLanes(broken, go('lane-tool')), 'lane-scan': fail };
    const { calls, called } = await run(review, script);
    expect(calls).toContainEqual({ name: 'lane-abandon', input: broken });
    expect(called).toContain('lane-tool');
    expect(called.slice(-2)).toEqual(['gate', 'publish']);
  });
});
