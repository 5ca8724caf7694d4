import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { readContext } from '../../infra/settings.ts';
import { functions, resources, stackWith } from './template.ts';

/** Runs the app as the CDK's CLI does. */
async function synth(context) {
  const out = mkdtempSync(join(tmpdir(), 'jules-agent-synth-'));
  onTestFinished(() => rmSync(out, { recursive: true }));
  const env = { CDK_OUTDIR: out, CDK_CONTEXT_JSON: JSON.stringify(context), CDK_VALIDATION: 'false' };
  return { out, ...(await execa({ env, reject: false })`node dist/infra/app.js`) };
}

test('the functions get the given service settings, and none that are only for the stack', async () => {
  const { out, exitCode } = await synth({
    settings: JSON.stringify({ stack_name: 'Staging', poll_seconds: 10, dashboard: true, log_retention_days: 7 }),
    max_sessions: '15',
    'aws:cdk:enable-path-metadata': true,
  });

  expect(exitCode).toBe(0);
  const template = JSON.parse(readFileSync(join(out, 'Staging.template.json'), 'utf8'));
  expect(JSON.parse(functions(template).poll.env.SETTINGS)).toEqual({ poll_seconds: 10, max_sessions: 15 });
  expect(resources('CloudWatch::Dashboard', template)).toHaveLength(1);
  expect(resources('Logs::LogGroup', template).map((group) => group.RetentionInDays)).toEqual([7, 7]);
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

test("settings that would not fit in a Lambda's environment are refused", () => {
  const repositories = Array.from({ length: 200 }, (_, index) => `acme/repository-${index}`);
  expect(() => stackWith({ repositories })).toThrow(/bytes.*OWNER\/\*/);
});
