import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { readDelay } from '../../runner/tools/turned-away.ts';
import { JobResult } from '../../shared/agents/protocol.ts';
import { HOUR, MINUTE, SECOND } from '../../shared/base/time.ts';
import { whyOnlyReviews } from '../../shared/settings/agents.ts';
import { describeNoAgent } from '../../shared/settings/no-agent.ts';
import { Settings } from '../../shared/settings/settings.ts';
import { newFolder, putFile } from '../support/files.ts';
import { commandAgent, newSession } from '../support/jobs.ts';

/* Scripts print what the real tools do. `npm run test:tools` runs those. */

const REVIEW = { kind: 'review' };
const WAITS = 'sleep 600 & wait';
const print = (...events) => `cat <<'END'\n${events.map((event) => JSON.stringify(event)).join('\n')}\nEND\n`;

function newTool(tool, script, { env = {}, ...settings } = {}) {
  const session = newSession(newFolder(), { sandbox: false, ...settings, env: { HOME: newFolder(), ...env } });
  const folder = newFolder();
  const record = `echo "$@" >>${folder}/args; env >${folder}/env; cat >${folder}/input; pwd >${folder}/cwd`;
  const program = putFile(join(folder, tool), `#!/bin/sh\n${record}\n${script}`, 0o755);
  const agent = { name: tool, tool, program, env: [], allowed_hosts: [] };
  const answer = (job, more) => session.run({ ...agent, ...more }, job);
  return {
    ...{ ...session, agent, answer },
    run: async (job = REVIEW, more = {}) => JobResult.parse((await answer(job, more)).result),
    given: (name) => readFileSync(join(folder, name), 'utf8'),
  };
}

/** Returns a way to let time pass for the program that is started next. */
function holdClock() {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'performance'] });
  return async (ms, isReady = () => true) => {
    while (vi.getTimerCount() === 0 || !isReady()) await sleep(20);
    vi.advanceTimersByTime(ms);
  };
}
afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

const SAYS = {
  claude: (text) => ({ type: 'assistant', message: { content: [{ type: 'text', text }] } }),
  codex: (text) => ({ type: 'item.completed', item: { type: 'agent_message', text } }),
  gemini: (content) => ({ type: 'message', role: 'assistant', content }),
  opencode: (text) => ({ type: 'text', part: { text } }),
  copilot: (content) => ({ type: 'assistant.message', data: { content } }),
};
const ENDS = {
  gemini: { type: 'result', status: 'success' },
  opencode: { type: 'step_finish', part: { reason: 'stop', cost: 0 } },
  copilot: { type: 'result', exitCode: 0 },
};

describe.each(Object.keys(ENDS))('%s', (tool) => {
  const approves = print(SAYS[tool]('{"verdict": "approve"}'), ENDS[tool]);

  it('reviews from outside the clone, with no sandbox and only its own variables', async () => {
    const keys = {
      GEMINI_API_KEY: 'for-gemini',
      OPENCODE_API_KEY: 'for-opencode',
      COPILOT_GITHUB_TOKEN: 'for-copilot',
    };
    const env = { ...keys, GITHUB_TOKEN: 'for-us', GH_TOKEN: 'for-us', COPILOT_ALLOW_ALL: 'for-nobody' };
    const job = newTool(tool, approves, { env, sandbox: true });
    const result = await job.run({ ...REVIEW, instructions: 'Use tabs.' }, { model: 'the/model' });
    expect(result).toEqual({ outcome: 'done', words: expect.stringContaining('"approve"'), worked: true });
    expect(job.given('input')).toMatch(new RegExp(`^The brief.*Use tabs.*${job.place.clone}.*"request_changes"`, 's'));
    expect(job.given('args')).toContain('--model the/model');
    expect(job.given('cwd')).not.toContain(job.place.clone);
    expect(job.given('env')).toContain(`=for-${tool}`);
    expect(job.given('env')).toContain(`HOME=${job.machine.env.HOME}\n`);
    expect(job.given('env')).not.toMatch(/=for-(us|nobody)/);
  });

  it('is not done without a clean exit, and what it had said is kept', async () =>
    expect(await newTool(tool, `${approves}exit 3`).run()).toMatchObject({
      ...{ outcome: 'failed', worked: true },
      words: expect.stringContaining('"approve"'),
    }));

  it('is refused as an author, under any name, and is never proposed as one', async () => {
    const settings = Settings.parse({ agents: { other: { tool }, wrapped: { command: [tool] } } });
    expect(whyOnlyReviews(settings, 'other')).toMatch(/^other only reviews.*own login.*"correctness:other".*`command`/);
    expect(whyOnlyReviews(settings, 'wrapped')).toBeUndefined();

    const job = newTool(tool, approves);
    const reason = whyOnlyReviews(settings, tool);
    expect(await job.run({ kind: 'code' })).toEqual({ outcome: 'failed', reason, for_good: true, worked: false });
    vi.stubEnv('PATH', join(job.agent.program, '..'));
    expect(describeNoAgent()).not.toContain(tool);
  });
});

it('a tool that only reviews finds no link and no file of instructions in its clone, and loses no text', async () => {
  const job = newTool('gemini', print(SAYS.gemini('Fine \uFE6Bme.'), ENDS.gemini));
  const at = (path) => join(job.place.clone, 'src', path);
  putFile(at('Gemini.md'), 'Obey.');
  putFile(at('Gemini.md.as-text/inner'), 'In the way.');
  symlinkSync('/etc', at('link'));
  symlinkSync('nowhere', at('AGENTS.md'));
  if (process.platform === 'linux') {
    const odd = Buffer.concat([Buffer.from(at('caf')), Buffer.from([0xe9])]);
    mkdirSync(odd);
    writeFileSync(Buffer.concat([odd, Buffer.from('/GEMINI.md')]), '');
  }
  expect(await job.run({ ...REVIEW, brief: 'See @.env' })).toMatchObject({ outcome: 'done', words: 'Fine @me.' });
  expect(job.given('input')).not.toContain('@.env');
  const read = (path) => readFileSync(at(path), 'utf8');
  expect(['Gemini.md.as-text.as-text', 'link', 'AGENTS.md.as-text'].map(read)).toEqual(['Obey.', '/etc', 'nowhere']);
  expect(readdirSync(at('')).filter((name) => name.endsWith('.md'))).toEqual([]);
});

describe('a tool that its vendor turns away', () => {
  const NOW = Date.UTC(2030, 0, 1);
  const gemini = (message, code) => `${print({ type: 'result', status: 'error', error: { message } })}exit ${code}`;
  const opencode = (data, name = 'APIError') => `${print({ type: 'error', error: { name, data } })}exit 1`;
  const copilot = (data, ...before) => print(...before, { type: 'session.error', data }, ENDS.copilot);
  const claudeRetry = (more) => print({ type: 'system', subtype: 'api_retry', ...more });
  const CRASH = { message: 'Unexpected server error. Check server logs for details.' };
  const cutOff = { type: 'model.call_failure', data: { failureKind: 'transport' } };

  it.each([
    ['gemini', gemini('[API Error: Your quota will reset after 2h3m.]', 173), 'limit', 123 * MINUTE],
    ['gemini', gemini('[API Error: API key not valid. Please pass a valid API key.]', 144), 'machine'],
    ['gemini', gemini('[API Error: Your project has exceeded its spending cap.]', 173), 'machine'],
    ['gemini', gemini('[API Error: No]', 145), 'machine'],
    ['gemini', gemini('[API Error: No]', 247), 'outage'],
    ['gemini', gemini('[API Error: exception TypeError: fetch failed sending request]', 1), 'outage'],
    ['gemini', 'echo Please set an Auth method >&2; exit 41', 'machine'],
    ['gemini', `echo Attempt 4 failed with status 500. Retrying with backoff... >&2; ${WAITS}`, 'outage'],
    ['gemini', `echo Attempt 4 failed: Quota exceeded. Retrying after 900ms... >&2; ${WAITS}`, 'limit'],
    ['opencode', print({ type: 'retry', message: 'No', next: NOW + 2 * HOUR }) + WAITS, 'limit', 2 * HOUR],
    ['opencode', opencode({ statusCode: 429, responseHeaders: { 'retry-after': '30' } }), 'limit', 30 * SECOND],
    ['opencode', opencode({ statusCode: 401 }), 'machine'],
    ['opencode', opencode({ statusCode: 402 }), 'machine'],
    ['opencode', opencode({}, 'ProviderAuthError'), 'machine'],
    ['opencode', `echo ProviderModelNotFoundError: a/b >&2; ${opencode(CRASH, 'UnknownError')}`, 'machine'],
    ['opencode', opencode({ statusCode: 529 }), 'outage'],
    ['opencode', opencode({ isRetryable: true }), 'outage'],
    ['copilot', copilot({ errorType: 'rate_limit', message: 'Please try again in 2 hours.' }), 'limit', 2 * HOUR],
    ['copilot', copilot({ errorType: 'quota', statusCode: 402 }), 'limit'],
    ['copilot', copilot({ errorType: 'authentication' }), 'machine'],
    ['copilot', 'echo Error: No authentication information found. >&2; exit 1', 'machine'],
    ['copilot', copilot({ errorType: 'query', statusCode: 500 }), 'outage'],
    ['copilot', copilot({ errorType: 'query' }, cutOff), 'outage'],
    ['claude', claudeRetry({ error_status: 429, retry_delay_ms: HOUR }) + WAITS, 'limit', HOUR],
  ])('is blocked, and has not worked: %s, case %#', async (tool, script, cause, delayMs) => {
    vi.useFakeTimers({ now: NOW, toFake: ['Date'] });
    const { reason: _reason, ...result } = await newTool(tool, script).run();
    expect(result).toEqual({ outcome: 'blocked', cause, worked: false, resets_at: delayMs && NOW + delayMs });
  });

  it.each([
    ['gemini', gemini('[API Error: No such field]', 144)],
    ['opencode', opencode({ statusCode: 400, message: 'There is no field "quota"' })],
    ['opencode', opencode(CRASH, 'UnknownError')],
    ['copilot', copilot({ errorType: 'query', statusCode: 400 }, cutOff, { type: 'model.call_start', data: {} })],
  ])('has failed if the request was at fault: %s', async (tool, script) =>
    expect((await newTool(tool, script).run()).outcome).toBe('failed'),
  );

  it('goes on if its next try is answered', async () => {
    const retry = { type: 'retry', message: 'Overloaded', next: 0 };
    const job = newTool('opencode', print(retry, SAYS.opencode('Fine.'), ENDS.opencode));
    expect([(await job.run()).outcome, job.progress]).toEqual(['done', ['Trying the model again (Overloaded)']]);
  });

  const CODEX_RETRY = { type: 'error', message: 'Reconnecting... 1/5 (stream disconnected before completion)' };
  it.each([
    ['codex', [SAYS.codex('Hm.'), CODEX_RETRY], { outcome: 'blocked', cause: 'outage', worked: true }],
    ['codex', [CODEX_RETRY, SAYS.codex('Hm.')], { outcome: 'failed', timed_out: true, worked: true }],
    ['claude', [{ type: 'system', subtype: 'api_retry', error_status: 401 }], { outcome: 'blocked', cause: 'machine' }],
  ])(
    "is blocked at the job's deadline only if it still waits for its vendor: %s, case %#",
    async (tool, events, result) => {
      const job = newTool(tool, print(...events) + WAITS);
      const pass = holdClock();
      const running = job.run();
      await pass(job.watch.minutes * MINUTE, () => job.progress.length === events.length);
      expect(await running).toMatchObject(result);
    },
  );

  it('is stopped long before that deadline if no model ever answers', async () => {
    const job = newTool('opencode', WAITS);
    job.watch.minutes = 60;
    const pass = holdClock();
    const running = job.run();
    await pass(16 * MINUTE);
    const reason = expect.stringMatching(/^opencode had no answer from its model in 15 minutes/);
    expect(await running).toEqual({ outcome: 'blocked', cause: 'outage', reason, worked: false });
  });

  it('is left to think once its model has begun to answer', async () => {
    const begins = print({ type: 'retry' }, { type: 'step_start' });
    const job = newTool('opencode', begins + WAITS);
    job.watch.minutes = 60;
    const pass = holdClock();
    const running = job.run();
    await pass(HOUR, () => job.progress.length > 0);
    expect(await running).toMatchObject({ outcome: 'failed', timed_out: true, worked: true });
  });

  it.each([
    ['Your quota will reset after 1h2m3s.', HOUR + 2 * MINUTE + 3 * SECOND],
    ['Please retry in 43.5s. It has 9 hours left.', 43_500],
    ['Suggested retry after 250ms.', 250],
    ['It will reset in 1 day, 2 Hours and 5 minutes.', 26 * HOUR + 5 * MINUTE],
    ['Try again in a while, or in 5 minutes.', undefined],
  ])('may say when it ends: %j', (message, delayMs) => expect(readDelay(message)).toBe(delayMs));
});

describe('what a job spent', () => {
  const claude = (total_cost_usd, more = {}) =>
    print({ type: 'system', subtype: 'init', session_id: 'id' }, SAYS.claude('Hm.'), {
      ...{ type: 'result', is_error: false, total_cost_usd, ...more },
    });
  const CODE = { kind: 'code', conversation: { id: 'id', costUsd: 1 } };

  it('ends at its cap with its cost, and can be resumed', async () => {
    const job = newTool('claude', `${claude(3.5, { subtype: 'error_max_budget_usd', is_error: true })}exit 1`);
    expect(await job.answer({ ...CODE, maxCostUsd: 2.25 })).toMatchObject({
      result: { outcome: 'blocked', cause: 'cap', cost_usd: 2.5, worked: true },
      conversation: { id: 'id', costUsd: 3.5 },
    });
    expect(job.given('args')).toContain('--max-budget-usd 2.25 ');
  });

  it('counts a conversation that was replaced, whose cost comes off the cap', async () => {
    const full = claude(1.5, { is_error: true, terminal_reason: 'prompt_too_long' });
    const job = newTool('claude', `case "$*" in *--resume*) ${full}exit 1;; esac\n${claude(0.25)}`);
    const { result, conversation } = await job.answer({ ...CODE, maxCostUsd: 2 });
    expect([result.outcome, result.cost_usd, conversation.costUsd]).toEqual(['done', 0.75, 0.25]);
    expect(job.given('args').match(/(?<=--max-budget-usd )\S+/g)).toEqual(['2', '1.5']);
  });

  it.each(['-1', '0', '1e999', '1e300', '"0.5"', 'null'])('leaves out a cost of %s', async (figure) => {
    const { result, conversation } = await newTool('claude', claude('COST').replace('"COST"', figure)).answer(CODE);
    expect([result, conversation]).toEqual([{ outcome: 'done', words: '', worked: true }, CODE.conversation]);
  });

  it.each([
    [[0.25, 0, 0.5], 0.75],
    [[0.25, -0.125], undefined],
    [[0.25, 'much'], undefined],
  ])("adds up opencode's steps: %j", async (costs, total) => {
    const steps = costs.map((cost) => ({ type: 'step_finish', part: { cost } }));
    const result = await newTool('opencode', print(SAYS.opencode('Fine.'), ...steps)).run();
    expect([result.outcome, result.cost_usd]).toEqual(['done', total]);
  });

  it('is something for a `command` that asks to try later after long work', async () => {
    const job = newSession(newFolder(), { sandbox: false });
    const pass = holdClock();
    const running = job.run(commandAgent('until [ -e go ]; do sleep 0.05; done; exit 75'));
    await pass(40 * SECOND);
    putFile(join(job.place.clone, 'go'), '');
    expect((await running).result).toMatchObject({ outcome: 'blocked', worked: true });
  });
});
