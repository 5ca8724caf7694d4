import { expect, test } from 'vitest';
import { doctor } from '../../../cli/aws/doctor.ts';
import manifest from '../../../package.json' with { type: 'json' };
import { awsMachine, NO_CREDENTIALS } from '../../support/aws.ts';
import { serveStatuses } from '../../support/loopback.ts';

const REFUSED = { name: 'Jules', ok: false, detail: 'Jules refused the key.' };
const service =
  (checks, version = manifest.version) =>
  ({ path }) => [200, path === '/v1/service' ? { version, caller: 'arn:user' } : { checks }];

async function examine(answer, { variables, values, down } = {}) {
  const { config } = awsMachine(variables);
  const { url, requests, close } = await serveStatuses(answer);
  if (down) await close();
  return { requests, checks: await doctor(config({ values: { url, ...values } }), { repo: 'octo/app' }) };
}

test("doctor lists its own checks, then the service's for the repository", async () => {
  const { checks, requests } = await examine(service([REFUSED], '0.9.0'));
  expect(checks.filter(({ ok }) => ok).map(({ name }) => name)).toEqual([
    'git',
    'Backend tool',
    'AWS credentials',
    'Service',
    'Versions',
  ]);
  expect(checks.slice(-2)).toEqual([expect.objectContaining({ detail: expect.stringContaining('0.9.0') }), REFUSED]);
  expect(requests.at(-1).path).toBe('/v1/service/checks?repo=octo%2Fapp');
});

test.each([
  ['git', service([]), { variables: { PATH: '/nowhere' } }, 'Install it'],
  [
    'Backend tool',
    service([]),
    { values: { tool: 'claude', tool_bin: '/nowhere/claude' } },
    '/nowhere/claude was not found',
  ],
  ['AWS credentials', service([]), { variables: NO_CREDENTIALS }, 'aws sso login'],
  ['Service', () => [403, { message: 'Forbidden' }], {}, 'UserPolicyArn'],
  ['Service', service([]), { down: true }, 'ECONNREFUSED'],
])('a fault in %s fails that check alone, and says what to do', async (name, answer, options, nextStep) => {
  const { checks } = await examine(answer, options);
  expect(checks.filter(({ ok }) => !ok)).toEqual([{ name, ok: false, detail: expect.stringContaining(nextStep) }]);
});
