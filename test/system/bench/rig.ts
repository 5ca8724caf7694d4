import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa, execaSync } from 'execa';
import { stringify } from 'smol-toml';
import { KEY_VARIABLES } from '../../../shared/base/keys.ts';
import { PROGRAM } from '../../support/program.ts';
import { REPO, startWorld, until, WEBHOOK_SECRET } from '../../support/world.ts';

export interface Row {
  measure: string;
  result: string;
  baseline?: string;
  goal: string;
  ok: boolean;
}

export const ms = (value: number) => `${value.toFixed(value < 20 ? 1 : 0)} ms`;
export const times = (ratio: number) => `${ratio.toFixed(2)}×`;
export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const range = (length: number) => Array.from({ length }, (_, index) => index);

export async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median time of each piece of work. They take turns, so that a busy moment slows them all alike. */
export async function medians(rounds: number, ...works: (() => unknown)[]): Promise<number[]> {
  const samples = works.map(() => []);
  for (const _ of range(rounds)) for (const [index, work] of works.entries()) samples[index].push(await timed(work));
  return samples.map(median);
}

/** A world in real time, with a user's checkout and settings file from which the built CLI reaches its host. */
export async function withUser<T>(settings: object, work: (world) => Promise<T>): Promise<T> {
  const world = await startWorld({ settings, secondMs: 1000 });
  try {
    const cwd = world.folder;
    await execa('git', ['init', '--quiet'], { cwd });
    await execa('git', ['remote', 'add', 'origin', `https://github.com/${REPO}`], { cwd });
    writeFileSync(join(cwd, '.jules-agent.toml'), stringify(world.settings));
    const keys = Object.entries(world.keys).map(([name, key]) => [KEY_VARIABLES[name], key]);
    const env = {
      PATH: process.env.PATH,
      HOME: cwd,
      JULES_AGENT_HOME: cwd,
      GITHUB_WEBHOOK_SECRET: WEBHOOK_SECRET,
      ...Object.fromEntries(keys),
    };
    const user = { cwd, env, extendEnv: false };
    const cli = (...args: string[]) => execa(process.execPath, [PROGRAM, ...args], user);
    return await work({ ...world, user, cli });
  } finally {
    await world.close();
  }
}

/** The same, with `jules-agent serve` as the host: the built one, in a process of its own. */
export const withServer = <T>(settings: object, work: (world) => Promise<T>): Promise<T> =>
  withUser(settings, async (world) => {
    await world.host.close();
    const server = world.cli('serve', '--webhook-port', '0');
    try {
      let said = '';
      server.stdout.on('data', (chunk) => {
        said += chunk;
      });
      const [, webhookUrl] = await Promise.race([until(() => /Webhooks: (\S+)\n/.exec(said)), server]);
      const residentMb = () => Number(execaSync`ps -o rss= -p ${server.pid}`.stdout) / 1024;
      return await work({ ...world, webhookUrl, residentMb, pid: server.pid });
    } finally {
      server.kill();
      await server;
    }
  });

/** Starts tasks whose sessions work for ever, and waits until every one has its session. */
export async function startLiveTasks(world, count: number): Promise<void> {
  world.jules.script = (session) => {
    session.progress('Working');
    return session.nextMessage();
  };
  const before = world.jules.sessions.length;
  for (const _ of range(count)) await world.run();
  await until(() => world.jules.sessions.length === before + count);
}

/** Waits until nothing has asked the sandbox anything for a second. */
export async function quiet({ sandbox }): Promise<void> {
  for (let seen = -1; seen < sandbox.requests.length; await sleep(1000)) seen = sandbox.requests.length;
}
