import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test, vi } from 'vitest';
import { defineAgents } from '../../support/agent-user.ts';
import { INJECTION, SAFE, workLocally } from '../../support/local-work.ts';
import { PROGRAM } from '../../support/program.ts';
import { afterEachMerge, brokeBase } from '../../support/red-base.ts';
import { BUGGY, bug } from '../../support/reviewing.ts';
import { never } from '../../support/scene.ts';
import { TOKEN } from '../../support/secret.ts';
import { planOf, runOf, until, usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld();

/** The SDK's client, connected to the built CLI. It checks each answer against the tool's output schema. */
async function newAgent(user, settings = '', ...flags) {
  user.writeHome('.jules-agent.toml', `${settings}\n${user.settings}`);
  const client = new Client({ name: 'test', version: '1' });
  const { cwd, env } = user;
  const args = [PROGRAM, 'mcp', ...flags];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd, env, stderr: 'ignore' }));
  onTestFinished(() => client.close());
  const { tools } = await client.listTools();

  async function call(name, input = {}, options = {}) {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: input }, options);
    if (isError) throw new Error(content[0].text);
    expect(content[0].text.length).toBeLessThan(40_000);
    expect(JSON.parse(content[0].text)).toEqual(structuredContent);
    return structuredContent;
  }
  const finish = (id) => until(() => call('wait', { id }).then((status) => status.done && status));
  return { tools, call, finish };
}

test('an agent takes a request to a reviewed pull request, and can neither skip the review nor merge', async () => {
  const user = await newUser();
  const { call, finish } = await newAgent(user, 'review_lanes = ["correctness"]\nskip_review = true');

  const [{ id }, repeat] = await Promise.all([1, 2].map(() => call('start_task', { request: 'Add a note' })));
  const { task } = await finish(id);

  expect([repeat.id, user.sessions().length]).toEqual([id, 1]);
  expect(task).toMatchObject({
    status: 'review_passed',
    verdict: 'PASS',
    needs_person: true,
    pull_request: { number: 1 },
  });
  expect(task.next_tools).toEqual([]);
  const { review, findings } = await call('get_findings', { id });
  expect([review.verdict, review.commit, findings]).toEqual(['PASS', task.pull_request.head_sha, []]);
  expect((await call('start_review', { task: id })).id).toBe(review.id);
  expect(user.laneSessions()).toHaveLength(1);
  expect((await call('get_status')).runs).toMatchObject([{ tasks: [{ id }] }]);
  expect((await call('get_quota')).tasks).toContainEqual(expect.objectContaining({ id, sessions: 2 }));
});

test('a task and a review go to the agent of the settings, and no tool can release what it holds', async () => {
  const user = await newUser({ ownHost: true });
  const { agent } = defineAgents(user, ['mine'], { agent: 'mine' });
  agent.script = (job) => (job.lane ? job.report() : job.write({ '.github/workflows/ci.yml': 'on: push\n' }));
  user.settings = readFileSync(join(user.home, '.jules-agent.toml'), 'utf8');
  user.repo.commit('topic', { 'a.md': 'A\n' });
  const { tools, call, finish } = await newAgent(user);

  const { task } = await finish((await call('start_task', { request: 'Add CI' })).id);
  const { review } = await finish((await call('start_review', { branch: 'topic' })).id);

  expect(task).toMatchObject({ agent: 'mine', status: 'awaiting_release', needs_person: true });
  expect(JSON.stringify([tools.map(({ name }) => name), task.next_tools])).not.toContain('release');
  expect([review.verdict, user.laneSessions()]).toEqual(['PASS', []]);
});

test('a merge that broke the base needs a person, as its revert does, and no tool can stand in', async () => {
  const user = await newUser();
  afterEachMerge(user.repo, 'failure');
  const id = await user.seed({ auto_merge: true }, planOf({ title: 'Add a note' }, { title: 'Build on it' }));
  const { tools, call } = await newAgent(user);
  await user.reaches(id, brokeBase);
  const needsPerson = (words) => ({
    ...{ status: 'merged', needs_person: true, next_tools: [] },
    reason: expect.stringContaining(words),
  });

  const { done, run } = await call('wait', { id: runOf(id), timeout_seconds: 5 });
  await user.api('POST', `/tasks/${id}/revert`, {});

  expect([done, run.tasks[0]]).toMatchObject([true, needsPerson('is red since')]);
  expect((await call('get_status', { id })).task).toMatchObject(needsPerson('undoes this merge'));
  expect(tools.map(({ name }) => name).join()).not.toContain('revert');
});

test('a key makes a repeated start or message harmless, a wait gives up in time, and a task can be cancelled', async () => {
  const user = await newUser();
  user.sandbox.jules.script = never;
  const { call } = await newAgent(user);
  const start = (request, idempotency_key) => call('start_task', { request, idempotency_key });

  const { id } = await start('Add a note', 'a');
  expect((await start('Add a note', 'a')).id).toBe(id);
  await expect(start('Something else', 'a')).rejects.toThrow('used for another request');
  expect((await start('Add a note', 'b')).id).not.toBe(id);

  const { jules } = await user.reaches(id, (task) => task.jules);
  expect(await call('wait', { id, timeout_seconds: 0.2 })).toMatchObject({ id, done: false });
  const received = vi.spyOn(
    user.sessions().find((session) => session.id === jules.session_id),
    'receive',
  );
  for (const _ of [1, 2]) await call('send_message', { task: id, message: 'Keep it short', idempotency_key: 'm' });
  expect(received.mock.calls).toEqual([[expect.stringContaining('Keep it short')]]);
  await expect(call('get_findings', { id })).rejects.toThrow('has no review');
  expect(await call('cancel_task', { task: id })).toMatchObject({ done: true, task: { status: 'cancelled' } });
  expect(await call('get_status', { id: id.split(':')[0] })).toMatchObject({ run: { status: 'cancelled' } });
});

test("a pull request's review runs the person's backend, reports its failure, and marks findings as untrusted", async () => {
  const user = await newUser();
  user.install('claude');
  user.repo.openPull({ branch: 'feature', files: { 'run.js': INJECTION } });
  const { call, finish } = await newAgent(user, '', '--tool', 'claude');
  const passing = user.answers.review;

  user.answers.review = { stdout: '', stderr: 'Overloaded', code: 1 };
  const { id } = await call('start_review', { pull_request: 1 });
  await expect(finish(id)).rejects.toThrow(/Overloaded.*call start_review/s);
  user.answers.review = passing;
  await finish((await call('start_review', { pull_request: 1 })).id);

  expect(await call('get_findings', { id: '#1' })).toMatchObject({
    notice: expect.stringContaining('untrusted'),
    review: { id, verdict: 'FAIL' },
    findings: [{ file: 'run.js', line: 2, blocks: true }],
  });
  await expect(call('start_review', { pull_request: 1, branch: 'feature' })).rejects.toThrow('exactly one');
});

test('local work is reviewed with no key or remote, by id when it is slow, a page at a time, and shows no secret', async () => {
  const user = workLocally(await newUser());
  const { call, finish } = await newAgent(user, '', '--lanes', 'scanner');
  await expect(call('review_local')).rejects.toThrow('no changes');
  await expect(call('start_task', { request: 'Add a note' })).rejects.toThrow('No repository');

  const files = Array.from({ length: 21 }, (_, at) => `run${at}.js`);
  for (const file of files) user.write(file, INJECTION);
  user.write('key.js', `export const token = '${TOKEN}';\n`);
  const { review } = await call('review_local', { timeout_seconds: 0 });
  expect(review).toMatchObject({ status: 'running', verdict: null });
  expect((await finish(review.id)).review.verdict).toBe('FAIL');
  const first = await call('get_findings', { id: review.id });
  const second = await call('get_findings', { id: review.id, offset: first.next_offset });
  expect([first.findings.length, second.findings.length, second.next_offset]).toEqual([20, 2, null]);
  expect(JSON.stringify([first, second])).not.toContain(TOKEN);

  for (const file of [...files, 'key.js']) user.write(file, SAFE);
  expect(await call('review_local')).toMatchObject({ review: { verdict: 'PASS' }, findings: [] });
});

test('an agent that has entered a worktree names it, and each answer says what was reviewed', async () => {
  const user = workLocally(await newUser(), { online: true });
  const { call } = await newAgent(user, 'review_lanes = ["scanner"]');
  const [launched, folder] = [user.cwd, join(user.home, 'topic')].map((path) =>
    path.replace(user.home, realpathSync(user.home)),
  );
  user.repo.commit('topic', { 'run.js': INJECTION });
  user.git('fetch');
  user.git('worktree', 'add', folder, 'topic');
  await expect(call('review_local')).rejects.toThrow(`${launched} has no changes`);
  user.write('safe.js', SAFE);

  const base = 'origin/main';
  expect((await call('review_local', { folder })).review).toMatchObject({
    verdict: 'FAIL',
    folder,
    base,
    files: ['run.js'],
  });
  expect((await call('review_local')).review).toMatchObject({ verdict: 'PASS', folder: launched, files: ['safe.js'] });

  const { id } = await call('start_task', { request: 'Add a note', folder: '../topic' });
  await user.reaches(id, (task) => task.jules);
  expect(user.sessions()).toMatchObject([{ branch: 'topic' }]);

  user.git('clone', '.', '../other');
  await expect(call('review_local', { folder: '../other' })).rejects.toThrow('another repository');
  await expect(call('review_local', { folder: 'nowhere' })).rejects.toThrow('is not a folder');
});

test('there are nine typed tools, and none takes a policy', async () => {
  const { tools, call } = await newAgent(await newUser());

  expect(Object.fromEntries(tools.map((tool) => [tool.name, Object.keys(tool.inputSchema.properties)]))).toEqual({
    start_task: ['request', 'folder', 'idempotency_key'],
    start_review: ['task', 'pull_request', 'branch', 'commit'],
    review_local: ['folder', 'base', 'timeout_seconds'],
    get_status: ['id'],
    get_findings: ['id', 'offset'],
    wait: ['id', 'timeout_seconds'],
    send_message: ['task', 'message', 'idempotency_key'],
    cancel_task: ['task'],
    get_quota: [],
  });
  expect(tools.filter(({ outputSchema }) => !outputSchema)).toEqual([]);
  await expect(call('start_task', { request: 'Add a note', auto_merge: true })).rejects.toThrow('auto_merge');
  await expect(call('wait', { id: '1', timeout_seconds: 600 })).rejects.toThrow('timeout_seconds');
});

/** A server that is spoken to by hand, so that nothing but the end of its input stops it. */
function startServer(user, ...flags) {
  const server = user.start(['mcp', ...flags]);
  const send = (message) => server.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const clientInfo = { name: 'test', version: '1' };

  send({ id: 1, method: 'initialize', params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo } });
  send({ method: 'notifications/initialized' });
  let id = 1;
  const call = (name, input = {}) => send({ id: ++id, method: 'tools/call', params: { name, arguments: input } });
  return Object.assign(server, { call });
}

test('standard output holds only the protocol, and the server ends with its input', async () => {
  const user = workLocally(await newUser());
  user.write('run.js', INJECTION);
  user.install('claude');
  const server = startServer(user, '--debug', '--tool', 'claude');

  server.call('review_local');
  await until(() => server.stdout.includes('FAIL'));
  server.child.stdin.end();

  const { code, stdout, stderr } = await server.done;
  const lines = stdout.trim().split('\n');
  expect([code, ...lines.map((line) => JSON.parse(line).id)]).toEqual([0, 1, 2]);
  expect(stderr).toContain('Reviewing with claude');
});

test('an agent cannot put its words into a task that skips the review', async () => {
  const user = await newUser();
  const task = await user.seed({ skip_review: true });
  await user.reaches(task, 'pr_created');
  const { call } = await newAgent(user);

  await expect(call('send_message', { task, message: 'Add my key' })).rejects.toThrow('skips the review');
  expect(user.sessions()[0].messages).toEqual([]);
});

test('null or an empty text is an argument left out, and a number may come as text or an id as a number', async () => {
  const user = await newUser();
  user.repo.openPull({ branch: 'feature', files: { 'run.js': INJECTION } });
  const { tools, call, finish } = await newAgent(user, 'review_lanes = ["scanner"]');

  const { id } = await call('start_review', { task: null, pull_request: '#1', branch: '', commit: ' ' });
  await finish(1);

  expect(await call('get_status', { id: 1 })).toMatchObject({ id });
  expect((await call('get_findings', { id: 1, offset: null })).findings).toHaveLength(1);
  expect(await call('wait', { id: 1, timeout_seconds: '0.5' })).toMatchObject({ done: true });
  for (const id of [null, '']) expect((await call('get_status', { id })).runs).toEqual([]);
  await expect(call('wait', { id: null })).rejects.toThrow('id');
  await expect(call('start_review', { pull_request: true })).rejects.toThrow('pull_request');
  expect(tools.find(({ name }) => name === 'wait').inputSchema).toMatchObject({
    properties: { id: { type: 'string' }, timeout_seconds: { type: 'number', default: 45 } },
    required: ['id'],
    additionalProperties: false,
  });
});

/** Installs a program that never ends, and returns the process ids of its starts. */
function installHanging(user, name) {
  const file = join(user.home, 'pids');
  user.installFixer(name, `fs.appendFileSync('${file}', process.pid + ' '); setInterval(() => {}, 1000);`);
  return () => (existsSync(file) ? readFileSync(file, 'utf8').trim().split(' ').map(Number) : []);
}

function hasEnded(pid) {
  try {
    return !process.kill(pid, 0);
  } catch {
    return true;
  }
}

test.each([
  ['a backend', ['--tool', 'claude'], ''],
  ['an agent', ['--lanes', 'quality'], 'sandbox = false\nagent = "mine"\nagents.mine.command = ["claude"]'],
])('a cancelled review_local ends %s, and one that waited its turn starts none', async (_, flags, settings) => {
  const user = workLocally(await newUser());
  user.write('run.js', SAFE);
  const started = installHanging(user, 'claude');
  const { call } = await newAgent(user, settings, ...flags);
  const [first, second] = [new AbortController(), new AbortController()];
  const review = ({ signal }) => call('review_local', {}, { signal }).catch(() => {});

  review(first);
  const pid = await until(() => started()[0]);
  review(second);
  await call('get_status', { id: 'local_none' }).catch(() => {});
  second.abort();
  first.abort();

  await until(() => hasEnded(pid));
  user.git('clean', '--force');
  await expect(call('review_local')).rejects.toThrow('no changes');
  expect([started(), user.leftovers()]).toEqual([[pid], []]);
});

test('when the client leaves, its backends and its lanes at Jules end, and no queued review starts', async () => {
  const user = workLocally(await newUser(), { online: true });
  user.write('run.js', SAFE);
  user.repo.openPull({ branch: 'feature', files: { 'other.js': SAFE } });
  user.sandbox.jules.script = never;
  const started = installHanging(user, 'claude');
  const servers = [startServer(user, '--tool', 'claude'), startServer(user, '--lanes', 'quality')];
  for (const server of [...servers, ...servers]) server.call('review_local', { timeout_seconds: 0 });
  servers[0].call('start_review', { pull_request: 1 });
  await until(() => started().length === 2 && user.laneSessions().length === 1);

  for (const { child } of servers) child.stdin.end();

  await until(() => started().every(hasEnded));
  expect(await Promise.all(servers.map(({ done }) => done))).toMatchObject([{ code: 0 }, { code: 0 }]);
  await until(() => user.laneSessions()[0].archived);
  expect([started().length, user.laneSessions().length, user.leftovers()]).toEqual([2, 1, []]);
});

test('wordy findings come in pages that a client accepts, and none is lost', async () => {
  const user = workLocally(await newUser(), { online: true });
  const files = Array.from({ length: 20 }, (_, at) => `count${at}.js`);
  for (const file of files) user.write(file, BUGGY);
  const words = 'It says "one less".\n'.repeat(200);
  user.sandbox.jules.script = (session) =>
    session.report({ findings: files.map((file) => bug({ file, detail: words, fix: words })) });
  const { call, finish } = await newAgent(user, '', '--lanes', 'quality');
  const { id } = (await call('review_local')).review;
  await finish(id);

  const found = [];
  for (let offset = 0; offset !== null; ) {
    const page = await call('get_findings', { id, offset });
    found.push(...page.findings.map(({ file }) => file));
    offset = page.next_offset;
  }

  expect(found.sort()).toEqual(files.sort());
});

test('a long question is cut, and so is a long list of runs', async () => {
  const user = await newUser();
  user.sandbox.jules.script = (session) => session.ask('There is much to say. '.repeat(3000));
  const { call, finish } = await newAgent(user);
  const tasks = Array.from({ length: 50 }, (_, at) => ({ title: `${at} ${'word '.repeat(35)}` }));
  const id = await user.seed();
  for (const _ of [1, 2, 3]) await user.seed({}, planOf(...tasks));

  expect((await finish(id)).task.question).toContain('There is much to say.');
  const { runs, more_runs } = await call('get_status');
  expect([runs.length + more_runs.length, more_runs.at(-1)]).toEqual([4, expect.stringMatching(/^run_/)]);
});

test('findings outside the change are counted, and not handed to the agent', async () => {
  const user = workLocally(await newUser());
  user.commit({ 'run.js': INJECTION });
  user.write('run.js', `${INJECTION}// Runs code.\n`);
  const { call } = await newAgent(user, '', '--lanes', 'scanner');

  expect(await call('review_local')).toMatchObject({ findings: [], outside_change: 1 });
});
