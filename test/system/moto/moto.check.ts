import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { CreateStateMachineCommand, ListExecutionsCommand, SFNClient } from '@aws-sdk/client-sfn';
import { expect, onTestFinished, test } from 'vitest';
import { createGateway } from '../../../local/gateway.ts';
import { ACCOUNT, REGION, readBuiltTemplate, TABLE_NAME } from '../../../local/template.ts';
import { nameIn, readWiring } from '../../../local/wiring.ts';
import { oneFixRound } from '../../support/one-fix-round.ts';
import { testSandbox } from '../../support/sandbox.ts';
import { REPO } from '../../support/world.ts';
import { loadBundles } from '../bundles/bundles.ts';
import { startMoto } from './moto.ts';

const wiring = readWiring(readBuiltTemplate());

/** moto's CloudFormation skips the HTTP API, so the resources are made one by one. Returns the ARN of the keys. */
async function createResources(aws, keys) {
  await new DynamoDBClient(aws).send(
    new CreateTableCommand({ ...wiring.table, TableName: TABLE_NAME, BillingMode: 'PAY_PER_REQUEST' }),
  );
  for (const { arn, definition } of wiring.machines) {
    const roleArn = `arn:aws:iam::${ACCOUNT}:role/machine`;
    await new SFNClient(aws).send(new CreateStateMachineCommand({ name: nameIn(arn), definition, roleArn }));
  }
  const secret = new CreateSecretCommand({ Name: 'keys', SecretString: JSON.stringify(keys) });
  return (await new SecretsManagerClient(aws).send(secret)).ARN;
}

/** One server stands for both the HTTP API and Lambda's Invoke. */
async function serveFunctions(invoke) {
  const gateway = createGateway(wiring.routes, invoke);
  const server = createServer(async (request, response) => {
    const arn = /^\/2015-03-31\/functions\/(.+)\/invocations/.exec(request.url)?.[1];
    if (!arn) return gateway(request, response);
    try {
      response.end(JSON.stringify((await invoke(nameIn(decodeURIComponent(arn)), await json(request))) ?? null));
    } catch ({ name, message }) {
      response.setHeader('x-amz-function-error', 'Unhandled');
      response.end(JSON.stringify({ errorType: name, errorMessage: message }));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return server.address().port;
}

test("moto's interpreter and table take a task through a fix round to its merge", async () => {
  const { sandbox, repo } = await testSandbox();
  repo.ci = () => ({ conclusion: 'success' });
  sandbox.jules.script = oneFixRound(sandbox.jules);

  const SETTINGS = JSON.stringify({ base_url: sandbox.julesUrl, github_api_url: sandbox.githubUrl, poll_seconds: 1 });
  const port = await serveFunctions((name, event) => {
    const { env } = wiring.functions.find((candidate) => candidate.name === name);
    return bundles.invoke(name, { ...env, SETTINGS, KEYS_SECRET_ARN }, event);
  });
  const endpoint = await startMoto(port);
  const aws = { endpoint, region: REGION, credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' } };
  const KEYS_SECRET_ARN = await createResources(aws, sandbox.keys);
  const bundles = loadBundles(endpoint);
  const call = async (path, init) => (await fetch(`http://127.0.0.1:${port}/v1/repos/${REPO}${path}`, init)).json();

  const policy = { auto_merge: true, review_lanes: ['correctness', 'scanner'] };
  const body = JSON.stringify({ idempotency_key: 'one-task', request: 'Add a note', policy });
  const run = await call('/runs', { method: 'POST', body });
  await bundles.waitFor(() => bundles.invoked.has('start-next'));

  const task = await call(`/tasks/${run.id}:TASK-001`);
  expect(task.status).toBe('merged');
  expect(task.review.attempts.map(({ status }) => status)).toEqual(['changes_requested', 'pass']);
  expect(repo.pulls.map(({ head }) => head.sha)).toEqual([task.review.passed_head_sha]);
  expect(sandbox.jules.sessions).toHaveLength(3);
  expect(bundles.invoked).toContain('park');
  expect(bundles.logs.filter((line) => line.includes('"level":"error"'))).toEqual([]);
  for (const { arn: stateMachineArn } of wiring.machines) {
    const statuses = async () => {
      const { executions } = await new SFNClient(aws).send(new ListExecutionsCommand({ stateMachineArn }));
      return new Set(executions.map(({ status }) => status));
    };
    await expect.poll(statuses, { timeout: 60_000, interval: 500 }).toEqual(new Set(['SUCCEEDED']));
  }
});
