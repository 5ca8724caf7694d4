import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { onTestFinished } from 'vitest';
import { testWorld, until } from './test-world.ts';

/** A process that has ended but has not been reaped counts as gone. */
export const isAlive = (pid) => /^[^Z]/.test(execaSync({ reject: false })`ps -o stat= -p ${pid}`.stdout.trim());

/**
 * A world whose author runs `scripts` in turn, one for each job, and the last again after that. The sandbox's agent reviews.
 * In a script, `$T` is a folder that the test can see, and `hold` waits until the test calls `release`.
 */
export async function shellWorld(scripts, { settings, ...options } = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'jules-agent-test-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const cases = scripts.map((script, at) => `${at === scripts.length - 1 ? '*' : at + 1}) ${script}\n;;`);
  const program = `T=${dir}; echo $$ >> $T/pids; n=$(($(wc -l < $T/pids))); cat > $T/prompt$n
    hold() { echo $$ > $T/holding; until rm $T/release 2> /dev/null; do test -d $T; sleep 0.05; done; }
    case $n in ${cases.join('\n')} esac`;
  const mine = { command: ['sh', '-ec', program], env: ['MINE_API_KEY'] };
  const world = await testWorld({
    ...options,
    settings: ({ agent }) => ({
      ...{ agent: 'mine', review_agent: 'simulated', sandbox: false, agents: { ...agent.settings.agents, mine } },
      // No poll can stand in for a wake that is missing.
      ...{ poll_seconds: 3600, ...settings },
    }),
  });
  const read = (name) => (existsSync(join(dir, name)) ? readFileSync(join(dir, name), 'utf8') : '');

  return Object.assign(world, {
    read,
    jobCount: () => read('pids').split('\n').length - 1,
    /** Waits until a job has come to `hold`, and gives its pid. */
    async holding() {
      const pid = await until(() => Number(read('holding')));
      rmSync(join(dir, 'holding'));
      return pid;
    },
    release: () => writeFileSync(join(dir, 'release'), ''),
    log: async (id) => (await world.call('GET', `/tasks/${id}/logs`)).lines.map(({ text }) => text),
    /** The paths on the base branch. */
    merged: () => [...world.repo.at('main').tree.keys()].sort(),
  });
}
