import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { ServiceError, stackOf } from '../../../shared/base/errors.ts';
import { jsonAs, send } from '../../../shared/base/http.ts';
import { failureOf, hangUp, reply, serve } from '../../support/loopback.ts';

const service = {
  name: 'Service',
  setting: 'base_url',
  keys: { github_token: 's3cret' },
  explain: ({ status, message, retryAfterSeconds }) =>
    new ServiceError(status === 429 ? 'rate_limit' : 'rejected', message, { status, retryAfterSeconds }),
};
const call = (method, url, extra = {}) =>
  send(service, {
    method,
    url,
    headers: { authorization: 's3cret' },
    read: jsonAs(z.object({ ok: z.boolean() })),
    ...extra,
  });

const faults = {
  'a 503': reply(503),
  'a reset': hangUp,
  'a page that is not JSON': reply(200, '<html>'),
  'JSON of another shape': reply(200, { ok: 'yes' }),
  'a body cut short': (response) =>
    response.writeHead(200, { 'content-length': 99 }).write('{', () => response.destroy()),
};

test.each(Object.entries(faults))('after %s a read is repeated, and a write is unclear', async (_, fault) => {
  const { url, requests } = await serve((_request, n) => (n < 3 ? fault : { ok: true }));
  expect((await failureOf(call('POST', url))).failure).toBe('unclear');
  expect(requests).toHaveLength(1);
  expect(await call('GET', url)).toEqual({ ok: true });
});

test.each([
  ['a reset', faults['a reset'], 'Caused by SocketError: UND_ERR_SOCKET\n    at '],
  ['a key that the parser would quote', (response) => response.end('t0ken'), 'Caused by SyntaxError\n    at '],
])('the error for %s keeps where it came from, and nothing of the answer', async (_, fault, cause) => {
  const { url } = await serve(() => fault);
  const error = await call('POST', url).catch((thrown) => thrown);
  expect(stackOf(error)).toContain(cause);
  expect(inspect(error, { depth: null, showHidden: true })).not.toMatch(/t0ken|s3cret/);
});

test('a read gives up after three attempts', async () => {
  const { url, requests } = await serve(() => reply(500));
  expect(await failureOf(call('GET', url))).toMatchObject({
    failure: 'unavailable',
    message: expect.stringContaining('base_url'),
  });
  expect(requests).toHaveLength(3);
});

test.each([
  ['no answer', () => {}],
  ['a body that never ends', (response) => response.writeHead(200).write('{')],
])('a write that gets %s times out as unclear', async (_, stall) => {
  const { url } = await serve(() => stall);
  expect((await failureOf(call('POST', url, { timeoutMs: 100 }))).failure).toBe('unclear');
});

test('a write whose connection is refused never left', async () => {
  const { url, close } = await serve(() => ({}));
  await close();
  expect((await failureOf(call('POST', url))).failure).toBe('unavailable');
});

test('a short Retry-After is waited out, and a long one is handed to the caller', async () => {
  const { url } = await serve((_, n) => (n === 2 ? { ok: true } : reply(429, {}, { 'retry-after': n === 1 ? 0 : 90 })));
  expect(await call('GET', url)).toEqual({ ok: true });
  expect(await failureOf(call('GET', url))).toMatchObject({
    failure: 'rate_limit',
    details: { retryAfterSeconds: 90 },
  });
});

test('an answer past the cap is refused', async () => {
  const { url } = await serve(() => ({ ok: true, padding: 'x'.repeat(2000) }));
  expect((await failureOf(call('GET', url, { maxBytes: 1000 }))).failure).toBe('too_large');
});

test('a key that the service echoes is left out of the error', async () => {
  const { url } = await serve(() => reply(400, { message: 'Bad s3cret', errors: [{ message: '\u001b[2Jreally' }] }));
  expect((await failureOf(call('GET', url))).message).toBe('Bad [redacted]: really');
});

test('a redirect to another origin gets no key and no write', async () => {
  const other = await serve(() => ({ ok: true }));
  const { url } = await serve(() => reply(307, '', { location: `${other.url}/file?token=signed` }));

  await call('GET', url);
  expect((await failureOf(call('POST', url))).failure).toBe('rejected');

  expect(other.requests.map(({ line, headers }) => [line, headers.authorization])).toEqual([['GET /file', undefined]]);
});

test('a redirect within the origin keeps the key, and a loop of them ends', async () => {
  const { url, requests } = await serve(() => reply(301, '', { location: '/again' }));
  expect((await failureOf(call('GET', url))).failure).toBe('rejected');
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(Array(4).fill('s3cret'));
});
