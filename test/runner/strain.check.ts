import { spawnSync } from 'node:child_process';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { newFolder, putFile } from '../support/files.ts';

/** Runs `body` in a process of its own, where `session` is an unconfined session in `data`. */
async function inRunner(data, body, before = []) {
  const code = `import { existsSync, readdirSync } from 'node:fs';
    import { commandAgent, newSession } from '${new URL('../support/jobs.ts', import.meta.url)}';
    const session = newSession('${data}', { sandbox: false, env: { HOME: '${data}' } });
    console.log(JSON.stringify(await (async () => { ${body} })()));`;
  const [program, ...args] = [...before, process.execPath, '--import', 'tsx', '--input-type=module', '-e', code];
  return JSON.parse((await execa(program, args)).stdout);
}

const GIGABYTE = 'head -c 1000000000';
const EVENT = JSON.stringify({ type: 'assistant', message: { content: [{ type: 'text', text: 'x'.repeat(20_000) }] } });

it.each([
  ['command', 'short lines', `yes | ${GIGABYTE}`],
  ['command', 'one line', `${GIGABYTE} /dev/zero >&2`],
  ['claude', 'events', `yes '${EVENT}' | ${GIGABYTE}`],
  ['claude', 'short lines', `yes | ${GIGABYTE}`],
  ['claude', 'one line', `printf '{'; ${GIGABYTE} /dev/zero`],
])('%s prints 1 GB as %s, and memory grows by less than 120 MB', async (tool, _form, flood) => {
  const data = newFolder();
  const end = `echo; echo '{"type":"result","is_error":false}'`;
  const program = putFile(`${data}/flood`, `#!/bin/sh\n${flood}; ${end}`, 0o755);
  const agent = { name: tool, tool, program, command: [program], env: [], allowed_hosts: [] };
  const { outcome, grownMb } = await inRunner(
    data,
    `const before = process.memoryUsage.rss();
    const { result } = await session.run(${JSON.stringify(agent)});
    return { ...result, grownMb: (process.resourceUsage().maxRSS * 1024 - before) / 1e6 };`,
  );
  expect(outcome).toBe('done');
  expect(grownMb).toBeLessThan(120);
});

const OWN_MOUNTS = ['unshare', '--mount', '--map-root-user'];

it.runIf(spawnSync('unshare', [...OWN_MOUNTS.slice(1), 'true']).status === 0)(
  'a job that fills the disk is stopped and its files go, while one beside it only waits',
  async () => {
    const data = newFolder();
    const onSmallDisk = [...OWN_MOUNTS, 'sh', '-c', 'mount -t tmpfs -o size=40m small "$0" && exec "$@"', data];
    const [filler, bystander, after] = await inRunner(
      data,
      `const other = newSession('${data}/other', { sandbox: false });
      const waiting = other.run(commandAgent('sleep 600'));
      const filled = session.run(commandAgent('trap "" TERM; sleep 1; cat /dev/zero >junk; sleep 600'));
      return [await filled, await waiting, await other.run(commandAgent('true'))].map(({ result }) => result);`,
      onSmallDisk,
    );
    expect(filler).toMatchObject({ outcome: 'failed', reason: expect.stringContaining('mine filled the disk') });
    expect(bystander).toMatchObject({ outcome: 'blocked', reason: expect.stringContaining('nearly full') });
    expect(after.outcome).toBe('done');
  },
);
