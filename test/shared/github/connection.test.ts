import { createVerify, generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { githubWith, inTurn } from '../../support/github-stand-in.ts';
import { failureOf, reply } from '../../support/loopback.ts';

const main = { 'GET /branches/main': { commit: { sha: 'abc' } } };

const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
const appKeys = {
  github_token: 'unused',
  github_app_id: '7',
  github_app_private_key: privateKey.export({ type: 'pkcs1', format: 'pem' }),
};
const grant = (token, minutes = 60) =>
  reply(201, { token, expires_at: new Date(Date.now() + minutes * 60_000), permissions: { contents: 'write' } });
const installed = (...grants) => ({
  'GET /installation': { id: 5 },
  'POST /app/installations/5/access_tokens': inTurn(...grants),
});
const bearers = (requests, line) =>
  requests.filter((r) => r.line === line).map((r) => r.headers.authorization.slice(7));

test('an App is preferred, signs a valid JWT, and shares one token between calls', async () => {
  const routes = {
    ...installed(grant('one'), grant('two')),
    ...main,
    GET: { default_branch: 'main' },
    'GET /app': { slug: 'gate' },
  };
  const { repo, requests } = await githubWith(routes, appKeys);
  await Promise.all([repo.branchHead('main'), repo.branchHead('main')]);

  expect(bearers(requests, 'GET /branches/main')).toEqual(['one', 'one']);
  const [header, claims, signature] = bearers(requests, 'GET /installation')[0].split('.');
  expect(createVerify('RSA-SHA256').update(`${header}.${claims}`).verify(publicKey, signature, 'base64url')).toBe(true);
  expect(await repo.describe()).toMatchObject({
    name: 'o/r',
    defaultBranch: 'main',
    canWrite: true,
    mergeMethods: ['merge', 'squash', 'rebase'],
  });
  expect(await repo.self()).toBe('gate[bot]');
});

test('a token is renewed when it is about to expire, and after a 401', async () => {
  const found = reply(200, { commit: { sha: 'abc' } });
  const routes = {
    ...installed(grant('one', 1), grant('two'), grant('three')),
    'GET /branches/main': inTurn(found, reply(401), found),
  };
  const { repo, requests } = await githubWith(routes, appKeys);
  await repo.branchHead('main');
  expect(await repo.branchHead('main')).toBe('abc');
  expect(bearers(requests, 'GET /branches/main')).toEqual(['one', 'two', 'three']);
});

test.each([
  ['an App that is not installed', appKeys, 'refused_key', 'Install the GitHub App 7 on o/r'],
  ['a damaged private key', { ...appKeys, github_app_private_key: 'x' }, 'refused_key', 'PEM'],
  ['half an App', { github_app_id: '7' }, 'no_key', 'Set github_app_private_key.'],
  ['no key', {}, 'no_key', 'Set github_token.'],
])('%s is not taken for a missing branch', async (_, keys, failure, advice) => {
  const { repo } = await githubWith({}, keys);
  expect(await failureOf(repo.branchHead('main'))).toMatchObject({
    failure,
    message: expect.stringContaining(advice),
  });
});

test("our login is asked once for each token, and a workflow's token is the Actions bot", async () => {
  const keys = { github_token: 'first' };
  const { repo, requests } = await githubWith(
    { 'GET /user': inTurn(reply(200, { login: 'owner' }), reply(403)) },
    keys,
  );
  expect([await repo.self(), await repo.self()]).toEqual(['owner', 'owner']);
  keys.github_token = 'second';
  expect(await repo.self()).toBe('github-actions[bot]');
  expect(bearers(requests, 'GET /user')).toEqual(['first', 'second']);
});

test('an App updates its check run in place, and a token sets a status', async () => {
  const run = { id: 9, name: 'jules-agent/review', status: 'in_progress', app: { id: 7 } };
  const listed = inTurn(reply(200, { check_runs: [{ ...run, app: { id: 8 } }] }), reply(200, { check_runs: [run] }));
  const routes = {
    ...installed(grant('one')),
    'GET /commits/abc/check-runs': listed,
    'POST /check-runs': {},
    'PATCH /check-runs/9': {},
    'POST /statuses/abc': {},
  };
  const app = await githubWith(routes, appKeys);
  const token = await githubWith(routes);
  await app.repo.setStatus('abc', { state: 'pending', title: 't', summary: 's' });
  await app.repo.setStatus('abc', { state: 'failure', title: 't', summary: 's' });
  await token.repo.setStatus('abc', { state: 'success', title: 't'.repeat(200), summary: 's' });

  expect(app.requests.filter(({ json }) => json?.output).map(({ line, json }) => [line, json.conclusion])).toEqual([
    ['POST /check-runs', undefined],
    ['PATCH /check-runs/9', 'failure'],
  ]);
  expect(token.requests[0].json.description).toHaveLength(140);
});

test.each([
  [reply(401), { failure: 'refused_key' }],
  [reply(403, { message: 'Resource not accessible' }), { failure: 'rejected', details: { status: 403 } }],
  [
    reply(403, { message: 'You have exceeded a secondary rate limit' }),
    { failure: 'rate_limit', details: { retryAfterSeconds: 60 } },
  ],
  [reply(429, {}, { 'retry-after': 30 }), { failure: 'rate_limit', details: { retryAfterSeconds: 30 } }],
  [reply(403, {}, { 'x-ratelimit-remaining': 0, 'x-ratelimit-reset': 4e9 }), { failure: 'rate_limit' }],
])('a refusal is told by its kind (%#)', async (answer, expected) => {
  const { repo } = await githubWith({ 'GET /pulls/1': answer });
  expect(await failureOf(repo.pull(1))).toMatchObject(expected);
});
