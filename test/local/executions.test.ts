import { SendTaskSuccessCommand, SFNClient } from '@aws-sdk/client-sfn';
import { expect, test } from 'vitest';
import { eventually, STEP, smallHost } from '../support/small-stack.ts';

const step = (more) => ({ Type: 'Task', Resource: STEP, ...more });
const Retry = [{ ErrorEquals: ['States.TaskFailed'], IntervalSeconds: 2, MaxAttempts: 2 }];
const parking = {
  Park: {
    Type: 'Task',
    Resource: 'arn:aws:states:::lambda:invoke.waitForTaskToken',
    Parameters: { FunctionName: STEP, Payload: { 'token.$': '$$.Task.Token' } },
    TimeoutSecondsPath: '$.seconds',
    Retry,
    Catch: [{ ErrorEquals: ['States.Timeout'], ResultPath: null, Next: 'Late' }],
    End: true,
  },
  Late: { Type: 'Pass', Result: 'late', End: true },
};
const wake = (sfn, taskToken) => sfn.send(new SendTaskSuccessCommand({ taskToken, output: '"woken"' }));
const refusal = (name) => expect.objectContaining({ name });

test('a Wait passes its input on, and a Map runs a function for each item', async () => {
  const { host, start, endOf } = await smallHost({
    handlers: { step: (n) => n * 2 },
    states: {
      Pause: { Type: 'Wait', SecondsPath: '$.seconds', Next: 'Each' },
      Each: {
        Type: 'Map',
        ItemsPath: '$.items',
        End: true,
        ItemProcessor: {
          StartAt: 'Double',
          States: {
            Double: step({
              Resource: 'arn:aws:states:::lambda:invoke',
              Parameters: { FunctionName: STEP, 'Payload.$': '$' },
              OutputPath: '$.Payload',
              End: true,
            }),
          },
        },
      },
    },
  });
  await start('a', { seconds: 300, items: [1, 2, 3] });
  expect((await endOf('a')).output).toEqual([2, 4, 6]);
  expect(host.counts.transitions).toBe(5);
});

test('each wait has its own token, which works once', async () => {
  const tokens = [];
  const { sfn, start, endOf } = await smallHost({
    states: parking,
    handlers: { step: ({ token }) => tokens.push(token) },
  });
  await start('a', { seconds: 1e6 });
  await start('b', { seconds: 1e6 });
  await eventually(() => expect(new Set(tokens).size).toBe(2));

  await wake(sfn, tokens[0]);

  expect((await endOf('a')).output).toBe('woken');
  await expect(wake(sfn, tokens[0])).rejects.toEqual(refusal('TaskTimedOut'));
  await expect(wake(sfn, 'nonsense')).rejects.toEqual(refusal('InvalidToken'));
});

test('a function may hand its token back before it returns', async () => {
  const handlers = { step: ({ token }, { runtime }) => wake(new SFNClient(runtime.aws), token) };
  const { start, endOf } = await smallHost({ states: parking, handlers });
  await start('a', { seconds: 1e6 });
  expect((await endOf('a')).output).toBe('woken');
});

test('a wait that times out is caught, is not retried as a failure, and leaves a dead token', async () => {
  const tokens = [];
  const { sfn, start, endOf } = await smallHost({
    states: parking,
    handlers: { step: ({ token }) => tokens.push(token) },
  });
  await start('a', { seconds: 200 });
  expect((await endOf('a')).output).toBe('late');
  expect(tokens).toHaveLength(1);
  await expect(wake(sfn, tokens[0])).rejects.toEqual(refusal('TaskTimedOut'));
});

test('names and inputs that AWS would refuse are refused', async () => {
  const { start, endOf } = await smallHost({
    states: { Pause: { Type: 'Wait', SecondsPath: '$.seconds', End: true } },
  });
  await start('ended', { seconds: 0 });
  await endOf('ended');
  const { executionArn } = await start('running', { seconds: 1e6 });

  expect((await start('running', { seconds: 1e6 })).executionArn).toBe(executionArn);
  await expect(start('running', { seconds: 1 })).rejects.toEqual(refusal('ExecutionAlreadyExists'));
  await expect(start('ended', { seconds: 0 })).rejects.toEqual(refusal('ExecutionAlreadyExists'));
  for (const name of ['a:b', 'a/b', 'a b', 'x'.repeat(81)])
    await expect(start(name)).rejects.toEqual(refusal('InvalidName'));
  await expect(start('big', 'é'.repeat(131_072))).rejects.toEqual(refusal('ValidationException'));
});

test('a crash or an oversized result ends that execution alone, and its log holds no key', async () => {
  let crashes = 0;
  const handlers = {
    step(what) {
      if (what !== 'crash') return what === 'big' ? 'x'.repeat(262_144) : 'fine';
      crashes++;
      throw new RangeError('said planted-key');
    },
  };
  const keys = { jules_api_key: 'planted-key' };
  const { start, endOf, log } = await smallHost({ states: { Step: step({ Retry, End: true }) }, handlers, keys });
  for (const what of ['crash', 'big', 'fine']) await start(what, what);

  expect((await endOf('crash')).Error).toBe('RangeError');
  expect(crashes).toBe(3);
  expect((await endOf('big')).Error).toBe('States.DataLimitExceeded');
  expect((await endOf('fine')).output).toBe('fine');
  await eventually(() => expect(log.join()).toContain('said [redacted]'));
});

test('closing lets a running step finish, starts no other, and leaves no timer or socket', async () => {
  const open = () => process.getActiveResourcesInfo().filter((kind) => /Timeout|Pipe|TCP/.test(kind)).length;
  const before = open();
  const seen = [];
  let finish = () => {};
  const handlers = {
    async step(input) {
      if (input.token) return;
      seen.push('began');
      await new Promise((resolve) => (finish = resolve));
      seen.push('ended');
      return input;
    },
  };
  const Which = {
    Type: 'Choice',
    Choices: ['Park', 'Pause'].map((Next) => ({ Variable: '$.to', StringEquals: Next, Next })),
    Default: 'Step',
  };
  const states = { Which, ...parking, Pause: { Type: 'Wait', Seconds: 1e6, End: true }, Step: step({ Next: 'Step' }) };
  const { host, start } = await smallHost({ states, handlers, webhook: { port: 0, secret: 's' } });
  for (let n = 0; n < 30; n++) await start(`w${n}`, { to: n % 2 ? 'Park' : 'Pause', seconds: 1e6 });
  await start('working', { to: 'Step' });
  await eventually(() => expect(seen).toEqual(['began']));

  const closing = host.close();
  setTimeout(finish, 50);
  await closing;

  expect(seen).toEqual(['began', 'ended']);
  // The wait for this has two timers of its own.
  await eventually(() => expect(open()).toBeLessThanOrEqual(before + 2));
});
