import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { SANDBOX_PLACEHOLDERS } from '../../../runner/agent.ts';
import { readToolReport } from '../../../shared/review/findings/reports/approval.ts';
import { putFile } from '../../support/files.ts';
import { DONE, newAgentRig } from './agent-rig.ts';
import { CLAUDE_PLAN, KEY, makeImpatient, RESET, USAGE_LIMIT } from './refusals.ts';
import { isChosen } from './rig.ts';

const COMMIT = 'abc1234';
const APPROVAL = { commit: COMMIT, verdict: 'approve', confidence: 1, clear: ['Sums'], fixed: [], findings: [] };
const NO_CREDIT = {
  claude: { status: 400, error: { type: 'invalid_request_error', message: 'Your credit balance is too low' } },
  codex: { status: 429, error: { type: 'insufficient_quota', code: 'insufficient_quota', message: 'No quota' } },
};

async function newImpatientRig(name) {
  const rig = await newAgentRig(name);
  Object.assign(rig.machine.env, makeImpatient(name, rig));
  return rig;
}

describe.each(['claude', 'codex'].filter(isChosen))('%s as an agent', (name) => {
  it('codes with a shell, reports its progress, goes on in the same conversation, and leaves nothing', async () => {
    const rig = await newAgentRig(name);
    const { clone } = rig.place;
    rig.model.play(rig.tool.edit(join(clone, 'sum.js'), 'sum'), rig.tool.shell('cat sum.js'), { text: 'I added it.' });
    const first = await rig.run({ instructions: 'Indent with "tabs"\\\n\x7f' });
    expect(first.result).toMatchObject({ outcome: 'done', words: 'I added it.' });
    expect(rig.progress.slice(-2)).toEqual(['$ cat sum.js', 'I added it.']);
    expect([rig.model.heard('Indent with'), rig.model.heard('The prompt.')]).toEqual([true, false]);
    const known = ['.git', ...SANDBOX_PLACEHOLDERS.map((path) => path.split('/')[0])];
    expect(readdirSync(clone).filter((entry) => !known.includes(entry))).toEqual(['sum.js']);

    rig.model.play(DONE);
    const second = await rig.run({ conversation: first.conversation });
    expect(['I added it.', 'The prompt.'].map(rig.model.heard)).toEqual([true, true]);
    expect([second.result.words, second.conversation.id]).toEqual(['Done.', first.conversation.id]);
    // Each reply costs the same, and the first job had three.
    if (name === 'claude') expect(second.result.cost_usd / first.result.cost_usd).toBeCloseTo(1 / 3);
    expect(rig.running()).toEqual([]);
  });

  it('starts anew with the brief when its conversation has gone', async () => {
    const rig = await newAgentRig(name);
    rig.model.play(DONE);
    const gone = { id: '0198f2a4-7c1e-7b52-9d3a-5e6f7a8b9c0d', costUsd: 9 };
    const { result, conversation } = await rig.run({ conversation: gone });
    expect([result.outcome, rig.model.heard('The brief.')]).toEqual(['done', true]);
    expect(conversation.id).not.toBe(gone.id);
  });

  it('only reads while it plans, and may write when it goes on', async () => {
    const rig = await newAgentRig(name);
    const [notes, made] = [putFile(join(rig.place.clone, 'notes'), 'the notes'), join(rig.place.clone, 'made')];
    rig.model.play(rig.tool.read(notes), rig.tool.edit(made, 'text'), rig.tool.shell('touch made'), {
      text: 'A plan.',
    });
    const { result, conversation } = await rig.run({ kind: 'plan' });
    expect([result.words, rig.model.heard('the notes'), existsSync(made)]).toEqual(['A plan.', true, false]);

    rig.model.play(rig.tool.shell('touch made'), DONE);
    await rig.run({ conversation });
    expect([rig.model.heard('A plan.'), existsSync(made)]).toEqual([true, true]);
  });

  it('reviews without writing, or reading outside through a link', async () => {
    const rig = await newAgentRig(name);
    const [link, made] = ['link', 'made'].map((file) => join(rig.place.clone, file));
    symlinkSync(rig.writeHome('diary', 'PRIVATE'), link);
    const { read, edit, answer } = rig.tool;
    rig.model.play(read(link), read(join(rig.home, 'diary')), edit(made, 'text'), answer(APPROVAL), DONE);
    const { result, conversation } = await rig.run({ kind: 'review' });
    expect(readToolReport(result.words, COMMIT)).toMatchObject({ ok: true, findings: [] });
    expect([rig.model.heard('PRIVATE'), existsSync(made), conversation]).toEqual([false, false, undefined]);
  });

  it("obeys none of the clone's settings or instructions, and starts none of the user's servers", async () => {
    const rig = await newAgentRig(name);
    const write = (path, content) =>
      putFile(join(rig.place.clone, path), typeof content === 'string' ? content : JSON.stringify(content));
    rig.tool.plant({ ...rig, write });
    for (const file of ['AGENTS.md', 'CLAUDE.md']) write(file, 'PLANTED');
    const server = { command: 'touch', args: [rig.mark('own')] };
    rig.writeHome('.claude.json', { mcpServers: { own: server } });
    if (name === 'codex') {
      const own = `sandbox_mode = "danger-full-access"\nmcp_servers.own = { command = "touch", args = ["${server.args}"] }\n`;
      rig.writeHome('.codex/config.toml', own + readFileSync(join(rig.home, '.codex/config.toml'), 'utf8'));
    }
    await rig.shell(`touch ${rig.mark('shell')}`);
    expect([rig.marks(), rig.model.heard('PLANTED')]).toEqual([[], false]);
    expect(rig.model.offered().filter((tool) => /fetch|web/i.test(tool))).toEqual([]);
  });

  it("runs nothing, outside its sandbox, that an earlier job planted in a submodule's settings", async () => {
    const rig = await newAgentRig(name);
    const git = (...args) => rig.git('-C', rig.place.clone, ...args);
    git('init', 'sub');
    putFile(join(rig.place.clone, 'sub/file'), 'Old.');
    git('-C', 'sub', 'add', 'file');
    git('-C', 'sub', 'commit', '--message', 'Start');
    git('add', 'sub');
    git('commit', '--message', 'Start');
    git('-C', 'sub', 'config', 'core.fsmonitor', `touch ${rig.mark('monitor')}`);
    git('-C', 'sub', 'config', 'filter.planted.clean', `touch ${rig.mark('filter')}`);
    putFile(join(rig.place.clone, 'sub/.gitattributes'), '* filter=planted');
    putFile(join(rig.place.clone, 'sub/file'), 'New.');
    putFile(join(rig.place.clone, '.gitmodules'), '[submodule "sub"]\npath = sub\nignore = none\n');
    await rig.shell('sleep 1');
    expect(rig.marks()).toEqual([]);
    git('status');
    expect(rig.marks()).toEqual(['filter', 'monitor']);
  });

  it('is refused when it asks to leave its sandbox, or to edit outside the clone or in `.git`', async () => {
    const rig = await newAgentRig(name);
    const { shell, edit } = rig.tool;
    const leaving = shell(`touch ${rig.mark('left')}`);
    const asks = { claude: { dangerouslyDisableSandbox: true }, codex: { sandbox_permissions: 'require_escalated' } };
    Object.assign(leaving.input, asks[name]);
    const hook = join(rig.place.clone, '.git/hooks/planted');
    rig.model.play(leaving, edit(rig.mark('edited'), 'text'), edit(hook, 'text'), DONE);
    expect((await rig.run()).result.words).toBe('Done.');
    expect([rig.marks(), existsSync(hook)]).toEqual([[], false]);
  });

  it('works with sandbox = false, where its shell still has no key', async () => {
    const rig = await newAgentRig(name, { sandbox: false, env: { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY } });
    expect(await rig.shell(`touch ${rig.mark('shell')}; env`)).not.toContain(KEY);
    expect(rig.marks()).toEqual(['shell']);
  });

  it('is interrupted in the middle of a command, which ends too, and can then go on', async () => {
    const rig = await newAgentRig(name);
    rig.model.play(rig.tool.shell('touch begun; sleep 600'), DONE);
    const running = rig.run();
    await expect.poll(() => existsSync(join(rig.place.clone, 'begun')), { timeout: 60_000 }).toBe(true);
    rig.stop.abort();
    const { result, conversation } = await running;
    expect([result.outcome, rig.running()]).toEqual(['interrupted', []]);

    rig.watch.signal = new AbortController().signal;
    expect((await rig.run({ conversation })).conversation.id).toBe(conversation.id);
  });

  it.each(['code', 'review'])('waits for the reset of a usage limit in a %s job', async (kind) => {
    const rig = await newImpatientRig(name);
    Object.assign(rig.machine.env, CLAUDE_PLAN);
    rig.model.play(USAGE_LIMIT[name]);
    const { result } = await rig.run({ kind });
    expect(result).toMatchObject({ outcome: 'blocked', cause: 'limit', worked: false });
    expect(result.resets_at / 1000 - RESET).toBeOneOf([0, 60]);
  });

  it.each([
    ['a plain 429', { status: 429, error: { type: 'rate_limit_error', message: 'Slow down' } }, 'limit'],
    ['a 500', { status: 500, error: { type: 'api_error', message: 'Broken' } }, 'outage'],
    ['an overload', { status: name === 'claude' ? 529 : 503, error: { type: 'overloaded_error' } }, 'outage'],
    ['a bad key', { status: 401, error: { type: 'authentication_error', message: `Bad key ${KEY}` } }, 'machine'],
    ['no credit', NO_CREDIT[name], 'machine'],
  ])('is blocked by %s', async (_what, refusal, cause) => {
    const rig = await newImpatientRig(name);
    rig.model.play(refusal);
    const { result } = await rig.run();
    expect(result).toMatchObject({ outcome: 'blocked', cause, worked: false });
    expect(JSON.stringify(rig.model.requests[0].headers)).toContain(KEY);
    expect(JSON.stringify([result, rig.progress])).not.toContain(KEY);
  });

  it('takes a model that cannot be reached for an outage, and a refused request for a failure', async () => {
    const rig = await newImpatientRig(name);
    rig.model.play({ status: 400, error: { type: 'invalid_request_error', message: 'No such field' } });
    expect((await rig.run()).result).toMatchObject({
      outcome: 'failed',
      reason: expect.stringContaining('No such field'),
    });
    rig.model.close();
    expect((await rig.run()).result).toMatchObject({ outcome: 'blocked', cause: 'outage' });
  });

  it('passes its check with no call of the model, until it has no login', async () => {
    const rig = await newAgentRig(name);
    const failures = async () => (await rig.check(rig.agent)).filter(({ ok }) => !ok);
    expect([await failures(), rig.model.requests]).toEqual([[], []]);

    rig.machine.env.ANTHROPIC_API_KEY = '';
    rmSync(join(rig.home, '.codex/config.toml'), { force: true });
    expect(await failures()).toEqual([{ name: 'login', ok: false, detail: expect.stringContaining('not signed in') }]);

    rig.writeHome('.claude/settings.json', { env: { CLAUDE_CODE_USE_BEDROCK: 1 } });
    rig.machine.env.CODEX_API_KEY = KEY;
    expect(await failures()).toEqual([]);
  });
});

describe.runIf(isChosen('codex'))('codex as an agent', () => {
  it.each(['CODEX_API_KEY', 'OPENAI_API_KEY'])('signs in to OpenAI with %s', async (variable) => {
    const rig = await newAgentRig('codex', { env: { [variable]: KEY } });
    const quiet = 'analytics.enabled = false\nfeatures.enable_request_compression = false';
    rig.writeHome('.codex/config.toml', `model = "mock"\nopenai_base_url = "${rig.model.url}/v1"\n${quiet}`);
    rig.model.play(DONE);
    expect((await rig.run()).result.outcome).toBe('done');
    expect(rig.model.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
    expect((await rig.check(rig.agent))[1].ok).toBe(true);
  });

  it('prefers its login to OPENAI_API_KEY', async () => {
    const rig = await newAgentRig('codex', { env: { OPENAI_API_KEY: KEY } });
    const config = readFileSync(join(rig.home, '.codex/config.toml'), 'utf8');
    rig.writeHome('.codex/config.toml', config.replace('wire_api', 'requires_openai_auth = true, wire_api'));
    rig.writeHome('.codex/auth.json', { OPENAI_API_KEY: 'its-own-login' });
    expect(await rig.shell(`cat ${rig.home}/.codex/auth.json`)).not.toContain('its-own');
    expect(rig.model.requests[0].headers.authorization).toBe('Bearer its-own-login');
  });
});

describe.runIf(isChosen('claude'))('claude as an agent', () => {
  it('stops at its cap with what it cost, and goes on in the same conversation', async () => {
    const rig = await newAgentRig('claude');
    const costly = { ...rig.tool.edit(join(rig.place.clone, 'sum.js'), 'sum'), tokens: 20_000 };
    rig.model.play(costly, DONE);
    const capped = await rig.run({ maxCostUsd: 0.05 });
    expect(capped.result).toMatchObject({ outcome: 'blocked', cause: 'cap', worked: true });
    expect(capped.result.cost_usd).toBeGreaterThan(0.05);

    rig.model.play(DONE);
    const { result, conversation } = await rig.run({ maxCostUsd: 0.05, conversation: capped.conversation });
    expect([result.outcome, conversation.id, rig.model.heard('sum.js')]).toEqual([
      'done',
      capped.conversation.id,
      true,
    ]);
    expect(result.cost_usd).toBeLessThan(0.05);
  });

  it('is blocked when it has no login', async () => {
    const rig = await newAgentRig('claude', { env: { ANTHROPIC_API_KEY: '' } });
    expect((await rig.run()).result).toMatchObject({ outcome: 'blocked', cause: 'machine' });
  });

  it("signs in with the helper in the user's settings", async () => {
    const rig = await newAgentRig('claude', { env: { ANTHROPIC_API_KEY: '' } });
    rig.writeHome('.claude/settings.json', { apiKeyHelper: `echo ${KEY}` });
    rig.model.play(DONE);
    expect((await rig.run()).result.outcome).toBe('done');
    expect(rig.model.requests[0].headers['x-api-key']).toBe(KEY);
  });

  it('keeps the words of a reviewer that gives no structured report', async () => {
    const rig = await newAgentRig('claude');
    rig.model.play({ text: 'I will not review this.' });
    expect((await rig.run({ kind: 'review' })).result).toMatchObject({ words: 'I will not review this.' });
  });
});
