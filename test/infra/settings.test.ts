import { expect, test } from 'vitest';
import { readContext, readProps } from '../../infra/settings.ts';
import { functions, resources, synth } from '../support/template.ts';

test("the functions get the service's settings, and the stack follows and remembers its own", async () => {
  const { template, exitCode } = await synth({
    settings: JSON.stringify({ stack_name: 'Staging', poll_seconds: 10, dashboard: true, log_retention_days: 7 }),
    max_sessions: '15',
    required_lanes: 'security,scanner',
    table_name: 'restored',
    'aws:cdk:enable-path-metadata': true,
  });

  expect(exitCode).toBe(0);
  expect(template.Outputs.NextCommand.Value).toContain('--stack Staging');
  expect(JSON.parse(functions(template).poll.env.SETTINGS)).toEqual({
    poll_seconds: 10,
    max_sessions: 15,
    required_lanes: ['security', 'scanner'],
  });
  expect(resources('CloudWatch::Dashboard', template)).toHaveLength(1);
  expect(resources('Logs::LogGroup', template).map((group) => group.RetentionInDays)).toEqual([7, 7]);
  expect(resources('DynamoDB::Table', template)).toEqual([]);
  expect(functions(template).poll).toMatchObject({
    env: { TABLE_NAME: 'restored' },
    grants: expect.arrayContaining(['dynamodb:PutItem arn:aws:dynamodb:us-east-1:123456789012:table/restored']),
  });
  const remembered = JSON.parse(template.Outputs.StackSettings.Value);
  expect(remembered).toEqual({ dashboard: true, log_retention_days: 7, table_name: 'restored' });
});

test('every wrong setting is named at once, with no stack trace', async () => {
  const wrong = {
    poll_seconds: 'soon',
    model: 'gpt',
    repositories: 'not a repository',
    alarm_email: 'nobody',
    log_retention_days: '2',
    stack_name: 'my stack',
    max_session: '3',
    settings: '{"broken',
  };

  const { exitCode, stderr } = await synth(wrong);

  expect(exitCode).toBe(1);
  for (const key of Object.keys(wrong)) expect(stderr).toContain(key);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test.each([
  ['dashboard', 'false', false],
  ['repositories', 'acme/a, acme/b', ['acme/a', 'acme/b']],
  ['repositories', '["acme/*"]', ['acme/*']],
  ['triggers', '{"label":"go"}', { label: 'go' }],
  ['jev_model', '2', '2'],
])('-c %s=%s is read as the type of that setting', (key, text, value) => {
  expect(readContext({ [key]: text }).props).toEqual({ [key]: value });
});

test('a single key wins over the settings object', () => {
  expect(readContext({ settings: { poll_seconds: 10 }, poll_seconds: '20' }).props).toEqual({ poll_seconds: 20 });
});

test('an empty key unsets what the settings object holds', () => {
  expect(readContext({ settings: { alarm_email: 'ops@example.com' }, alarm_email: '' }).props).toEqual({});
});

test("settings that would not fit in a Lambda's environment are refused", () => {
  const repositories = Array.from({ length: 200 }, (_, index) => `acme/repository-${index}`);
  expect(() => readProps({ repositories })).toThrow(/bytes.*OWNER\/\*/);
});

test.each([
  [{ agent: 'claude' }, 'agent: claude needs a runner, and a deployment has none'],
  [
    { agent: 'jules', triggers: { policy: { review_agent: 'codex' } } },
    'triggers.policy.review_agent: codex needs a runner',
  ],
  [{ required_lanes: ['security:codex'] }, 'required_lanes: codex needs a runner'],
  [{ agents: { claude: {} } }, 'claude'],
  [{ sandbox: false }, 'sandbox'],
])("%j is a runner's, and is refused", (props, cause) => {
  expect(() => readProps(props)).toThrow(cause);
  expect(() => readContext({ settings: props })).toThrow(cause);
});

test('the model may review, if one is set, and may not write', () => {
  const named = { review_agent: 'model', required_lanes: ['security:model'], agents: { model: { job_cost_usd: 0.1 } } };
  const model = 'bedrock:amazon.nova-pro-v1:0';

  expect(JSON.parse(readProps({ ...named, model }).serviceJson)).toMatchObject(named);
  expect(() => readProps(named)).toThrow(/review_agent: .*no model is set/);
  expect(() => readProps({ model, triggers: { policy: { agent: 'model' } } })).toThrow('model only reviews');
});
