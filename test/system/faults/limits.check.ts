import { readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { Client, request } from 'undici';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { socketPathOf } from '../../../local/folder.ts';
import { startSandbox } from '../../../local/sandbox/index.ts';
import { LIMITS } from '../../../shared/base/limits.ts';
import { machine } from '../../support/machine.ts';
import { REPO, signatureOf, until, WEBHOOK_SECRET } from '../../support/world.ts';

const MB = 2 ** 20;
const HEAP_MB = 256;
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const zeros = (count) => `[${'0,'.repeat(count - 1)}0]`;

function* repeat(chunk, times = Number.POSITIVE_INFINITY) {
  for (let sent = 0; sent < times; sent++) yield chunk;
}

test('docs/limits.md gives every limit, with its value', () => {
  const rows = readFileSync(new URL('../../../docs/limits.md', import.meta.url), 'utf8').matchAll(
    /^\| `(\w+)` +\| ([\d,.]+)( MB)?/gm,
  );
  const stated = [...rows].map(([, name, number, mb]) => [name, Number(number.replaceAll(',', '')) * (mb ? MB : 1)]);
  expect(Object.fromEntries(stated)).toEqual(LIMITS);
});

describe(`with ${HEAP_MB} MB of heap for the CLI and for the host`, () => {
  let sandbox, user, host, client, webhookUrl;

  beforeAll(async () => {
    sandbox = await startSandbox();
    sandbox.github.createRepo(REPO, { 'README.md': '# Shop\n' });
    const settings = { base_url: sandbox.julesUrl, github_api_url: sandbox.githubUrl, poll_seconds: 1 };
    const variables = { GITHUB_WEBHOOK_SECRET: WEBHOOK_SECRET };
    user = machine({ settings, keys: sandbox.keys }, { heapMb: HEAP_MB, variables });
    host = user.cli('serve', '--webhook-port', '0');
    let said = '';
    host.stdout.on('data', (chunk) => {
      said += chunk;
    });
    webhookUrl = await until(() => /Webhooks: (\S+)\n/.exec(said)?.[1]);
    client = new Client('http://localhost', { socketPath: socketPathOf(user.home, 'api') });
  });

  afterAll(async () => {
    host.kill('SIGKILL');
    await Promise.all([host, client.destroy(), sandbox.close()]);
    user.remove();
  });

  async function call(method, path, body) {
    const reply = await client.request({
      method,
      path: `/v1/${path === '/state' ? 'overrides' : 'repos'}/${REPO}${path}`,
      body,
    });
    return { status: reply.statusCode, ...(await reply.body.json()) };
  }

  /** It takes no room on disk. */
  function sparse(bytes) {
    truncateSync(join(user.dir, user.file(`${bytes}.bin`, '')), bytes);
    return `${bytes}.bin`;
  }

  function expectRefusal({ exitCode, all }, wantedCode, words) {
    expect(all).toMatch(words);
    expect(all).not.toMatch(/^\s+at /m);
    expect(all.length).toBeLessThan(3000);
    expect(exitCode).toBe(wantedCode);
  }

  test('run refuses a request one character too long, and an endless one', async () => {
    const run = ['run', '--no-confirm', '--no-plan'];
    const file = user.file('request.md', 'x'.repeat(LIMITS.requestChars + 1));
    expectRefusal(await user.cli(...run, '--file', file), 1, /over 250,?000 characters/);
    const input = Readable.from(repeat('x'.repeat(MB)));
    expectRefusal(await user.start([...run, '-'], { input }), 1, /over 250,?000 characters/);
  });

  test.each([
    ['a settings file one byte too large', () => sparse(LIMITS.fileBytes + 1), /limit of 2 MB/],
    ['deeply nested TOML', () => user.file('deep.toml', `repo = ${nested(500_000)}`), /deep\.toml, line 1/],
    [
      'TOML with a million wrong values',
      () => user.file('wide.toml', `review_ignore = ${zeros(1e6)}`),
      /review_ignore/,
    ],
  ])('status refuses %s', async (_, file, words) => {
    expectRefusal(await user.cli('status', '--config', file()), 1, words);
  });

  test.each([
    ['one byte too large', () => sparse(LIMITS.stateFileBytes + 1), /larger than the limit/],
    ['deeply nested and cut short', () => user.file('deep.json', '['.repeat(500_000)), /not valid JSON/],
    ['with a million wrong runs', () => user.file('wide.json', `{"runs":${zeros(1e6)}}`), /is damaged/],
  ])('import refuses a state file %s', async (_, file, words) => {
    expectRefusal(await user.cli('import', '--state', file()), 1, words);
  });

  test('gate counts each report or SARIF file that is past a limit as a failed lane, and says why', async () => {
    const many = (entry) => JSON.stringify(Array(LIMITS.findingsPerLane + 1).fill(entry));
    const sarif = (results) => `{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"t"}},"results":${results}}]}`;
    const clean = '{"findings":[]}';
    const inputs = [
      ['--report', user.file('long.md', clean.padEnd(LIMITS.reportChars + 1)), /limit of 4,194,304 characters/],
      ['--report', sparse(4096 * MB), /limit of 4,194,304 characters/],
      ['--report', user.file('many.md', `{"findings":${many({ title: 't' })}}`), /limit of 20,000 findings/],
      ['--report', user.file('nested.md', `{"findings":[],"clear":${nested(LIMITS.jsonDepth)}}`), /too deeply/],
      ['--report', user.file('abyss.md', `{"findings":${nested(MB)}}`), /too deeply/],
      ['--report', user.file('numbers.md', `{"findings":${zeros(1e6)}}`), /list of objects/],
      ['--sarif', sparse(LIMITS.sarifBytes + 1), /limit of 64 MB/],
      ['--sarif', sparse(8192 * MB), /limit of 64 MB/],
      ['--sarif', user.file('results.sarif', sarif(many({ message: { text: 't' } }))), /limit of 20,000 findings/],
      ['--sarif', user.file('wrong.sarif', sarif(zeros(1e6))), /SARIF/],
      ['--sarif', user.file('deep.sarif', sarif(nested(500_000))), /SARIF/],
    ];

    const { stdout, stderr, exitCode } = await user.cli(
      'gate',
      '--json',
      ...inputs.flatMap((input) => input.slice(0, 2)),
    );

    expect({ exitCode, stderr }).toEqual({ exitCode: 4, stderr: '' });
    const { lanes } = JSON.parse(stdout);
    for (const [, file, words] of inputs) {
      const lane = lanes.find(({ name }) => file.startsWith(`${name}.`));
      expect(lane, file).toMatchObject({ outcome: 'FAILED', reason: expect.stringMatching(words) });
    }
  });

  test('a review of a repository that unpacks to 4 GB ends with the reason', async () => {
    const tar = pack();
    tar.entry({ name: 'shop/zeros.txt', size: 4096 * MB });
    const header = await until(() => tar.read());
    const body = Buffer.concat([gzipSync(header), ...repeat(gzipSync(Buffer.alloc(MB)), 4096)]);
    sandbox.fault({ path: /\/tarball\//, status: 200, body, times: Number.POSITIVE_INFINITY });

    const { all, exitCode } = await user.cli('review', '--branch', 'main', '--whole', '--lanes', 'scanner', '--wait');

    expectRefusal({ all, exitCode }, 4, /100 MB/);
  });

  test.each([
    ['deeply nested', () => `{"repository":${nested(500_000)}}`, 200],
    ['one byte too large', () => '{}'.padEnd(LIMITS.bodyBytes + 1), 413],
  ])('a signed webhook that is %s is set aside', async (_, make, status) => {
    const body = make();
    const headers = { 'x-github-event': 'pull_request', ...signatureOf(body) };
    const reply = await request(webhookUrl, { method: 'POST', body, headers });
    expect(reply.statusCode, await reply.body.text()).toBe(status);
  });

  const json = (fields) => JSON.stringify({ idempotency_key: 'past-a-limit', ...fields });
  const withPlan = (tasks) => `{"idempotency_key":"past-a-limit","request":"r","plan":{"tasks":${tasks}}}`;
  const withTask = (task) => `{"run":{"tasks":[${task}]}}`;
  const tooMany = { strategy: 'sequential_subtasks', tasks: Array(LIMITS.tasksPerRun + 1).fill({ title: 't' }) };
  const tooLong = (limit) => 'x'.repeat(limit + 1);

  test.each([
    ['a body one byte too large', '/runs', () => '{}'.padEnd(LIMITS.bodyBytes + 1), 413, /5242880 bytes|5 MB/],
    ['a body larger than the heap', '/runs', () => Readable.from(repeat(Buffer.alloc(MB), 300)), 413, /bytes|5 MB/],
    ['a long request', '/runs', () => json({ request: tooLong(LIMITS.requestChars) }), 400, /request.*250000/],
    ['a long message', '/tasks/1/send', () => json({ message: tooLong(LIMITS.messageChars) }), 400, /message.*100000/],
    ['one task too many', '/runs', () => json({ request: 'r', plan: tooMany }), 400, /plan\.tasks.*50/],
    ['deep nesting', '/runs', () => withPlan(nested(500_000)), 400, /plan|nested/],
    ['a million wrong tasks', '/runs', () => withPlan(zeros(1e6)), 400, /plan/],
    ['a million wrong criteria', '/state', () => withTask(`{"acceptance_criteria":${zeros(1e6)}}`), 400, /run/],
  ])('the API refuses %s, and stores nothing', async (_, path, body, status, words) => {
    const reply = await call('POST', path, body());

    expect(reply.error.message).toMatch(words);
    expect(reply.status).toBe(status);
    expect((await call('GET', '/runs?all=true')).runs).toEqual([]);
  });
});
