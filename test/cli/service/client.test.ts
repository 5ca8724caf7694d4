import aws4 from 'aws4';
import { expect, test } from 'vitest';
import { connect } from '../../../cli/service/client.ts';
import { API_VERSION } from '../../../shared/api/routes.ts';
import { awsMachine, CREDENTIALS, NO_CREDENTIALS } from '../../support/aws.ts';
import { serveStatuses } from '../../support/loopback.ts';

const ids = { owner: 'octo', name: 'my.repo', task: 'run_20260101_001:TASK-001' };
const READ = ['GET /v1/repos/{owner}/{name}/tasks/{task}/timeline', ids, { cursor: "a b+c/=é&*'~" }];
const SEND = [
  'POST /v1/repos/{owner}/{name}/tasks/{task}/send',
  ids,
  { idempotency_key: 'abcdefgh', message: 'héllo' },
];
const MERGE = ['POST /v1/repos/{owner}/{name}/tasks/{task}/merge', ids, {}];
const OVERRIDE = ['POST /v1/overrides/{owner}/{name}/tasks/{task}/merge', ids, {}];

async function deployment(answer, { variables, values, suffix = '' } = {}) {
  const { config } = awsMachine(variables);
  const server = await serveStatuses(answer);
  const given = config({ values: { url: server.url + suffix, ...values }, keys: { jules_api_key: 'planted-key' } });
  return { ...server, client: await connect(given, { onNotice() {} }) };
}

test.each([
  ['a colon and a query', READ, {}, 'eu-west-1'],
  ['a body', SEND, { values: { aws_region: 'us-west-2' } }, 'us-west-2'],
  ['a base path', READ, { suffix: '/prod/' }, 'eu-west-1'],
])('aws4 makes the same signature for a request with %s, which holds no key', async (_, call, options, region) => {
  const { client, requests } = await deployment(() => [200, { fine: true }], options);
  expect(await client.call(...call)).toEqual({ fine: true });

  const [{ method, path, body, headers }] = requests;
  const signed = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1].split(';');
  const signer = new aws4.RequestSigner(
    {
      service: 'execute-api',
      region,
      method,
      path,
      body,
      doNotModifyHeaders: true,
      headers: Object.fromEntries(signed.map((name) => [name, headers[name]])),
    },
    CREDENTIALS,
  );
  signer.datetime = headers['x-amz-date'];
  expect(headers.authorization).toBe(signer.authHeader());
  expect(signed).toEqual(expect.arrayContaining(['host', 'x-amz-security-token']));
  expect(path).toMatch(/^(\/prod)?\/v1\/repos\/octo\/my\.repo\/tasks\/run_20260101_001:TASK-001\//);
  expect(headers['x-jules-agent-api']).toBe(String(API_VERSION));
  expect(JSON.stringify(requests)).not.toContain('planted-key');
});

const mismatch = (api) => [
  400,
  { error: { code: 'version_mismatch', message: '' } },
  { 'x-jules-agent-api': api, 'x-jules-agent-version': '9.9.9' },
];

test.each([
  [
    "the API's own error",
    MERGE,
    [409, { error: { code: 'conflict', message: 'Not passed.' } }],
    'conflict',
    'Not passed.',
  ],
  ['a 403', MERGE, [403, { message: 'Forbidden' }], 'forbidden', 'UserPolicyArn'],
  ['a 403 on a read', READ, [403, { message: 'Forbidden' }], 'forbidden', 'ViewerPolicyArn'],
  ['a 403 on an override', OVERRIDE, [403, { message: 'Forbidden' }], 'forbidden', 'overrides policy'],
  [
    'an expired token',
    MERGE,
    [403, { message: 'The security token included in the request is expired' }],
    'credentials',
    'aws sso login',
  ],
  ['a wrong clock', MERGE, [403, { message: 'Signature expired: 20260101T000000Z' }], 'clock', 'clock'],
  ['a route that the gateway lacks', MERGE, [404, { message: 'Not Found' }], 'version_mismatch', 'jules-agent deploy'],
  ['an older API', MERGE, mismatch(API_VERSION - 1), 'version_mismatch', 'jules-agent deploy'],
  ['a newer API', MERGE, mismatch(API_VERSION + 1), 'version_mismatch', 'Install jules-agent 9.9.9'],
  ['a web page', MERGE, [200, '<html>'], 'bad_url', 'ApiUrl'],
])('%s gives the next step', async (_, call, answer, code, nextStep) => {
  const { client } = await deployment(() => answer);
  const message = expect.stringContaining(nextStep);
  await expect(client.call(...call)).rejects.toMatchObject({ name: 'ApiError', status: answer[0], code, message });
});

test.each([
  ['credentials', NO_CREDENTIALS, 'aws sso login'],
  ['region', { AWS_REGION: undefined }, 'AWS_REGION'],
])('a machine with no %s is told how to get them', async (_, variables, nextStep) => {
  await expect(deployment(() => [200, {}], { variables })).rejects.toThrow(nextStep);
});

test.each([
  ['a read that got no answer', READ, undefined, 2],
  ['a call with an idempotency key that met a 502', SEND, [502, ''], 2],
  ['a merge that was throttled', MERGE, [429, { message: 'Too Many Requests' }], 2],
  ['a merge that got no answer', MERGE, undefined, 1],
  ['a merge that met a 503', MERGE, [503, ''], 1],
])('%s is sent only as often as is safe', async (_, call, first, times) => {
  const { client, requests } = await deployment((_request, nth) => (nth === 1 ? first : [200, {}]));
  const result = await client.call(...call).catch(({ message }) => message);
  expect(requests).toHaveLength(times);
  expect(result).toEqual(times === 2 ? {} : expect.stringContaining('may have taken effect'));
});

test('an id that would name another route is never sent', async () => {
  const { client, requests } = await deployment(() => [200, {}]);
  await expect(client.call(READ[0], { ...ids, task: '..' }, {})).rejects.toThrow('not a valid task');
  expect(requests).toEqual([]);
});
