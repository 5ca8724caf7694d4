import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { newFolder } from './files.ts';

export const UNTOUCHED = ['.gitconfig', '.jules-agent.toml', 'tmp'];

/** A user whose every setting would break a simulation that read it. Temporary files go in that home too. */
export async function withBrokenHome() {
  const home = newFolder();
  await mkdir(join(home, 'tmp'));
  await writeFile(join(home, '.jules-agent.toml'), 'not toml');
  await writeFile(join(home, '.gitconfig'), '[not git');
  const env = {
    HOME: home,
    TMPDIR: join(home, 'tmp'),
    SHELL: '/bin/sh',
    JULES_AGENT_HOME: join(home, 'data'),
    JULES_AGENT_URL: 'not a url',
    JULES_API_KEY: 'not-the-sandboxes',
    NODE_DISABLE_COMPILE_CACHE: '1',
  };
  return {
    start(program, args, options = {}) {
      const child = execa(program, args, { cwd: home, env, reject: false, ...options });
      onTestFinished(async () => {
        child.kill();
        await child;
      });
      return child;
    },
    files: async () => (await readdir(home, { recursive: true })).sort(),
  };
}
