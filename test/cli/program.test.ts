import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { failure, usersOfOneWorld } from '../support/user.ts';

const newUser = usersOfOneWorld();

test('`--version` and `help` answer with no repository, key or host', async () => {
  const user = await newUser();
  const bare = {
    cwd: user.home,
    env: { JULES_API_KEY: '', GITHUB_TOKEN: '', JULES_AGENT_HOME: join(user.home, 'none') },
  };
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  expect(await user.ok('--version', bare)).toBe(`${version}\n`);
  expect(await user.ok('help', 'merge', bare)).toMatch(/--delete-branch[\s\S]*Examples:\n {2}jules-agent merge/);
  expect(await user.cli('status', bare)).toMatchObject(failure('--repo OWNER/NAME'));
});
