import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { defineAgents } from '../../support/agent-user.ts';
import { failure, runOf, taskIn, usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld();
const run = (user, ...args) => user.cli('run', '--no-confirm', 'Add a note', ...args);
const settled = async (user, task, shell = {}) => JSON.parse((await user.cli('wait', task, '--json', shell)).stdout);

test("work that Jules left under release 1.1.0 moves to an agent without Jules's key, after the one step that is named", async () => {
  const user = await newUser({ ownHost: true });
  const plan = user.write('plan.toml', '[[tasks]]\ntitle = "First"\n[[tasks]]\ntitle = "Second"\n');
  user.write('jules-agent.toml', 'review_lanes = ["correctness"]\n');
  const first = taskIn(await user.ok('run', '--plan', plan));
  const second = `${runOf(first)}:TASK-002`;
  await settled(user, first);
  await user.ok('serve', '--stop');
  const ownerFile = join(user.env.JULES_AGENT_HOME, 'owner.json');
  writeFileSync(ownerFile, JSON.stringify({ ...JSON.parse(readFileSync(ownerFile, 'utf8')), jobs: undefined }));
  delete user.env.JULES_API_KEY;
  defineAgents(user, ['mine'], { agent: 'mine' });

  const refused = await user.cli('retry', first, '--agent', 'mine');
  expect(refused).toMatchObject(failure('different jules_api_key. Use the same, or run `jules-agent serve --stop`'));
  await user.ok('serve', '--stop');

  expect(await user.ok('retry', second, '--agent', 'mine')).toMatch(/^Moved .*TASK-002 to mine\.\n.*\[planned\]/);
  expect(await user.ok('retry', first, '--agent', 'mine')).toMatch(
    /^Moved .*TASK-001 to mine\. It keeps .*\/pull\/1\n/,
  );
  await settled(user, first);
  await user.ok('merge', first);
  expect(await settled(user, second)).toMatchObject({ status: 'review_passed', agent: 'mine' });
});

test('projects that differ only in their agents share a host, and one that names none starts none', async () => {
  const user = await newUser({ ownHost: true });
  const { jobs } = defineAgents(user, ['mine', 'other']);
  const project = (settings) => user.write('jules-agent.toml', settings);
  project('agent = "mine"\nreview_agent = "other"\n');
  const first = taskIn((await run(user)).stdout);
  const { pid } = await user.json('serve', '--status');

  project('agent = "other"\n');
  const second = await run(user);
  expect(second.stderr).not.toContain('host');
  await settled(user, first);
  expect((await settled(user, taskIn(second.stdout))).policy.agent).toBe('other');
  const started = jobs().length;

  project('');
  expect(await run(user, { env: { JULES_API_KEY: '' } })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Jules dispatch'),
  });
  const { latest_review } = await settled(user, taskIn((await run(user)).stdout));
  expect([latest_review.agent, jobs().length]).toEqual(['jules', started]);
  expect(await user.json('serve', '--status')).toMatchObject({ pid });
});

test("a job never gets another caller's agents, confinement, login or key unless its own caller is told", async () => {
  const user = await newUser({ ownHost: true });
  delete user.env.JULES_API_KEY;
  const define = (more) => defineAgents(user, ['mine'], { agent: 'mine', ...more }, { env: ['MINE_KEY'] });
  const { jobs } = define();
  // The host's own environment is cleared of every key's value.
  Object.assign(user.env, { MINE_KEY: 'sk-planted', OPENAI_API_KEY: 'sk-planted', CODEX_HOME: '/one' });
  await settled(user, taskIn((await run(user)).stdout));
  expect(jobs()[0].env.MINE_KEY).toBe('sk-planted');

  for (const name of ['MINE_KEY', 'CODEX_HOME', 'CLAUDE_CONFIG_DIR', 'ANTHROPIC_BASE_URL'])
    expect(await run(user, { env: { [name]: 'another' } })).toMatchObject(failure(`different ${name}`));
  define({ sandbox: true });
  expect(await run(user)).toMatchObject(failure('different sandbox'));

  const keyless = { env: { GITHUB_TOKEN: '', OPENAI_API_KEY: '', CODEX_HOME: '' } };
  expect((await user.cli('status', keyless)).stderr).toBe('');
  expect((await run(user, keyless)).stderr).toMatch(/run with the host's openai_api_key, sandbox, CODEX_HOME,/);
  user.writeHome('.jules-agent.toml', user.settings);
  expect(await run(user, keyless)).toMatchObject(failure('No agent is chosen'));
});
