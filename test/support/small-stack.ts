import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { onTestFinished, vi } from 'vitest';
import { startHost } from '../../local/host.ts';
import { Settings } from '../../shared/settings/settings.ts';
import { newFolder } from './files.ts';

const arn = (id) => ({ 'Fn::GetAtt': [id, 'Arn'] });
const resource = (type, Properties) => ({ Type: `AWS::${type}`, Properties });
const lambda = (name, Variables = {}) =>
  resource('Lambda::Function', { Handler: `${name}.handler`, Timeout: 100, Environment: { Variables } });
const route = (RouteKey, integration, AuthorizationType) =>
  resource('ApiGatewayV2::Route', {
    RouteKey,
    AuthorizationType,
    Target: { 'Fn::Join': ['', ['integrations/', { Ref: integration }]] },
  });

export const STEP = 'arn:aws:lambda:us-east-1:000000000000:function:step';

/** A stack with one of each kind of resource, whose state machine starts at the first of `States`. */
const templateWith = (States = { Done: { Type: 'Succeed' } }) => ({
  Resources: {
    Table: resource('DynamoDB::Table', {
      KeySchema: [{ AttributeName: 'pk', KeyType: 'HASH' }],
      AttributeDefinitions: [{ AttributeName: 'pk', AttributeType: 'S' }],
    }),
    Keys: resource('SecretsManager::Secret'),
    Signing: resource('SecretsManager::Secret'),
    Dead: resource('SQS::Queue'),
    Queue: resource('SQS::Queue', { RedrivePolicy: { deadLetterTargetArn: arn('Dead'), maxReceiveCount: 3 } }),
    Source: resource('Lambda::EventSourceMapping', { EventSourceArn: arn('Queue'), FunctionName: { Ref: 'Events' } }),
    Rule: resource('Events::Rule', { ScheduleExpression: 'rate(1 minute)', Targets: [{ Arn: arn('Advance') }] }),
    Machine: resource('StepFunctions::StateMachine', {
      DefinitionString: JSON.stringify({ StartAt: Object.keys(States)[0], States }),
    }),
    Api: lambda('api', {
      SETTINGS: '{}',
      TABLE_NAME: { Ref: 'Table' },
      TASK_MACHINE_ARN: { Ref: 'Machine' },
      KEYS_SECRET_ARN: { Ref: 'Keys' },
    }),
    Webhook: lambda('webhook', {
      QUEUE_URL: { Ref: 'Queue' },
      DEAD_URL: { Ref: 'Dead' },
      WEBHOOK_SECRET_ARN: { Ref: 'Signing' },
    }),
    Events: lambda('events'),
    Advance: lambda('advance'),
    Step: lambda('step'),
    ToApi: resource('ApiGatewayV2::Integration', { IntegrationUri: arn('Api') }),
    ToWebhook: resource('ApiGatewayV2::Integration', { IntegrationUri: arn('Webhook') }),
    Read: route('GET /v1/repos/{owner}/{name}/tasks/{task}', 'ToApi', 'AWS_IAM'),
    Send: route('POST /v1/repos/{owner}/{name}/tasks/{task}/send', 'ToApi', 'AWS_IAM'),
    Hook: route('POST /webhooks/github', 'ToWebhook', 'NONE'),
  },
});

export const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 20 });

/** A host on the small stack, with `handlers` in place of its functions. */
export async function smallHost({ states, handlers = {}, folder = newFolder(), ...options } = {}) {
  const history = [];
  const log = [];
  const host = await startHost({
    folder,
    settings: Settings.parse({}),
    keys: {},
    secondMs: 1,
    template: templateWith(states),
    invoke: (name, event, context) => handlers[name]?.(event, context),
    onHistory: (event, { name }) => history.push({ name, ...event }),
    writeLog: (line) => log.push(line),
    ...options,
  });
  onTestFinished(host.close);
  const { aws, env } = host.runtimeOf('api');
  const sfn = new SFNClient(aws);
  const start = (name, input = {}) =>
    sfn.send(new StartExecutionCommand({ stateMachineArn: env.TASK_MACHINE_ARN, name, input: JSON.stringify(input) }));
  const endOf = (name) =>
    eventually(() => {
      const end = history.find((event) => event.name === name && /^Execution(Succeeded|Failed)/.test(event.type));
      if (!end) throw new Error(`${name} still runs`);
      return end;
    });
  return { host, folder, aws, env, sfn, start, endOf, history, log };
}

export const ask = ({ socketPath }, method, path, body) =>
  new Promise((resolve, reject) => {
    request({ socketPath, agent: false, method, path }, async (response) =>
      resolve({ status: response.statusCode, json: JSON.parse(await text(response)) }),
    )
      .on('error', reject)
      .end(body);
  });
