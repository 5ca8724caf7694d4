import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { serve } from '../../support/loopback.ts';
import { failure, until, usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld();

/** The options of a command in a shell that has a webhook of its own. */
async function shellWithWebhook() {
  const { url, requests } = await serve(() => 'ok');
  return { received: requests, shell: { env: { JULES_AGENT_NOTIFY_URL: `${url}/planted` } } };
}

test("another shell's webhook hears nothing of this project's work, until that shell takes it over", async () => {
  const user = await newUser({ ownHost: true });
  const { received, shell } = await shellWithWebhook();
  user.write('jules-agent.toml', 'review_lanes = ["correctness"]\n');
  const { script } = user.sandbox.jules;
  let looked = false;
  user.sandbox.jules.script = (session) => until(() => looked).then(() => script(session));
  await user.ok('run', '--no-confirm', 'Add a note');

  await user.ok('status', shell);
  looked = true;
  expect(JSON.parse((await user.cli('wait', 'TASK-001', '--json')).stdout).status).toBe('review_passed');
  await user.ok('serve', '--stop');
  expect(received).toEqual([]);

  // The next host is started by the other shell.
  expect(await user.ok('status', shell)).toContain('TASK-001');
  const refused = { code: 1, stderr: expect.stringMatching(/error: .*notify_url.*serve --stop/s) };
  expect(await user.cli('merge', 'TASK-001', shell)).toMatchObject(refused);
  const otherKey = await user.cli('status', { env: { JULES_API_KEY: 'another-key' } });
  expect(otherKey).toMatchObject(failure('different jules_api_key'));

  await user.ok('serve', '--stop', shell);
  await user.ok('status', shell);
  expect(await user.cli('run', '--no-confirm', 'Work without that webhook')).toMatchObject(refused);
  await user.ok('merge', 'TASK-001', shell);
  await until(() => received.length > 0);

  const files = readdirSync(user.env.JULES_AGENT_HOME, { recursive: true, withFileTypes: true });
  const stored = files.filter((file) => file.isFile()).map((file) => readFileSync(join(file.parentPath, file.name)));
  for (const key of ['/planted', user.env.JULES_API_KEY, user.env.GITHUB_TOKEN])
    expect(stored.join()).not.toContain(key);
});
