import examples from '@octokit/webhooks-examples' with { type: 'json' };
import { expect, test } from 'vitest';
import { LIMITS } from '../../../shared/base/limits.ts';
import { scene, until } from '../../support/scene.ts';
import { teamWorld } from '../../support/team.ts';
import { REPO, signatureOf, WEBHOOK_SECRET } from '../../support/world.ts';

test('unsigned, malformed, oversized, unknown and misdirected webhooks do no harm', async () => {
  const team = await teamWorld();
  const { repo, world, webhooks } = team;
  async function post(event, body, secret = WEBHOOK_SECRET, type = 'application/json') {
    const headers = { 'x-github-event': event, ...signatureOf(body, secret), 'content-type': type };
    const response = await fetch(world.host.webhookUrl, { method: 'POST', headers, body });
    await response.arrayBuffer();
    return response.status;
  }
  const first = repo.openPull({ branch: 'one', files: { 'a.js': 'a\n' } });
  const second = repo.openPull({ branch: 'two', files: { 'b.js': 'b\n' } });
  webhooks.hold();
  repo.comment(first.number, `/jules-agent pass ${first.head.sha}`);
  const { payload } = webhooks.deliveries.at(-1);
  await webhooks.release(() => []);

  expect(await post('issue_comment', JSON.stringify(payload), 'another secret')).toBe(401);
  expect(await post('issue_comment', '{"action":')).toBe(400);
  expect(await post('issue_comment', JSON.stringify({ ...payload, pad: 'x'.repeat(LIMITS.bodyBytes * 1.3) }))).toBe(
    413,
  );
  expect(await post('issue_comment', JSON.stringify({ ...payload, issue: { number: second.number } }))).toBe(202);
  expect(await post('teleport', JSON.stringify(payload))).toBe(200);
  for (const odd of ['null', '[]', '{"repository":{"full_name":"../.."}}']) expect(await post('status', odd)).toBe(200);
  const queued = new Set();
  for (const { name, examples: samples } of examples) {
    const body = JSON.stringify({ ...samples[0], repository: { full_name: REPO } });
    if ((await post(name, body)) !== 200) queued.add(name);
  }
  await team.drained();
  expect([...queued]).toEqual([
    'check_run',
    'check_suite',
    'issue_comment',
    'pull_request',
    'pull_request_review',
    'status',
  ]);
  expect([...team.answers(first.number), ...team.answers(second.number), ...repo.allStatuses]).toEqual([]);

  const form = new URLSearchParams({ payload: JSON.stringify(payload) }).toString();
  expect(await post('issue_comment', form, WEBHOOK_SECRET, 'application/x-www-form-urlencoded')).toBe(202);
  await team.eventually(() => team.gate(first.head.sha) === 'success');
  expect(world.errors()).toEqual([]);
});

test('every example of a GitHub webhook gets a 2xx when signed, and a 401 that queues nothing when not', async () => {
  const world = await scene({ webhooks: true });
  const payloads = examples.flatMap(({ name, examples: samples }) =>
    samples.map((payload) => [name, JSON.stringify(payload)]),
  );
  const answers = async (signature) => {
    const statuses = [];
    for (const [index, [event, body]] of payloads.entries()) {
      const headers = { 'content-type': 'application/json', 'x-github-event': event, ...signature(body, index) };
      const response = await fetch(world.host.webhookUrl, { method: 'POST', headers, body });
      await response.arrayBuffer();
      statuses.push(response.status);
    }
    return statuses;
  };
  const consumed = () => world.steps.filter(({ name }) => name === 'events').flatMap(({ event }) => event.Records);

  expect(new Set(await answers((body, index) => index % 2 && signatureOf(body, 'another-secret')))).toEqual(
    new Set([401]),
  );
  const signed = await answers((body) => signatureOf(body));

  expect(new Set(signed)).toEqual(new Set([200, 202]));
  const queued = signed.filter((status) => status === 202).length;
  await until(() => consumed().length >= queued);
  expect(new Set(consumed().map(({ messageId }) => messageId)).size).toBe(queued);
  expect([...world.errors(), ...world.sandbox.requests]).toEqual([]);
});
