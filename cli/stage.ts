/** What the demo and the playground run on: a sandbox, and a home with none of the user's settings, keys or data. */
import { once } from 'node:events';
import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { execa } from 'execa';
import { stringify } from 'smol-toml';
import which from 'which';
import type { Files } from '../local/sandbox/git.ts';
import { type Sandbox, startSandbox } from '../local/sandbox/index.ts';
import { shellQuote } from '../runner/confine/sandbox.ts';
import { systemPath } from '../runner/program/run.ts';
import { KEY_VARIABLES } from '../shared/base/keys.ts';
import { loadConfig } from './config/load.ts';
import { Cancelled } from './failures.ts';
import { type Client, connectOnDemand } from './service/client.ts';
import { stopHost } from './service/serve.ts';

export interface StageOptions {
  /** The files of each repository, by its name. Commands run in a clone of the first. */
  repos: Record<string, Files>;
  settings: object;
  /** The names that the simulated agent goes by, each with more of its table. */
  agents?: Record<string, object>;
  /** The shell command that stands in for a backend. */
  backend: string;
}

export type Stage = Awaited<ReturnType<typeof buildStage>>;
type Undo = () => unknown;

/** What the runner starts beside git. The rest of the user's `PATH` stays out, with its coding tools and its `gh`. */
const UTILITIES = ['chmod', 'du', 'grep', 'rm', 'sleep'];

/** The shell command that runs one of the built programs, with the arguments of the script that holds it. */
export const commandFor = (program: string) =>
  `exec ${shellQuote(process.execPath)} ${shellQuote(createRequire(import.meta.url).resolve(program))} "$@"`;

/** Runs `work` with a signal for Ctrl-C, `kill` and a closed terminal, so that it can clean up before the process ends. */
export async function untilInterrupted(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const interrupt = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interrupt.abort());
  try {
    await work(interrupt.signal);
  } catch (error) {
    throw interrupt.signal.aborted ? new Cancelled() : error;
  }
}

/** Runs `play` on a new stage, and leaves no process or file behind. */
export async function onStage(options: StageOptions, signal: AbortSignal, play: (stage: Stage) => Promise<void>) {
  const undo: Undo[] = [];
  try {
    await play(await buildStage(options, signal, undo));
  } finally {
    await undoAll(undo);
  }
}

/** Runs the clean-ups in reverse order, and goes on after one that fails. */
async function undoAll(undo: Undo[]): Promise<void> {
  try {
    await undo.pop()?.();
  } finally {
    if (undo.length > 0) await undoAll(undo);
  }
}

async function buildStage(options: StageOptions, signal: AbortSignal, undo: Undo[]) {
  const git = which.sync('git', { nothrow: true });
  if (!git) throw new Error('The simulation needs git. Install it, and try again.');
  const folder = await mkdtemp(join(tmpdir(), 'jules-agent-stage-'));
  undo.push(() => rm(folder, { recursive: true, force: true, maxRetries: 3 }));
  const sandbox = await startSandbox();
  undo.push(() => sandbox.close());

  const repos = Object.entries(options.repos).map(([name, files]) => sandbox.github.createRepo(name, files));
  const env = await prepareHome(folder, sandbox, options, git);
  const cwd = join(folder, basename(repos[0]?.name ?? ''));
  const config = loadConfig({ cwd, env });
  const spawning = { cwd, env, extendEnv: false, stdin: 'ignore', cancelSignal: signal } as const;
  const run = async (program: string, ...args: string[]) => (await execa(program, args, spawning)).stdout;
  const newClient = () => connectOnDemand(config, () => {});
  let client = newClient();
  const call: Client['call'] = async (...args) => {
    signal.throwIfAborted();
    return client.call(...args);
  };

  return {
    signal,
    sandbox,
    folder,
    cwd,
    env,
    config,
    /** These run in the clone, and return what was printed. */
    cli: (...args: string[]) => run('jules-agent', ...args),
    git: (...args: string[]) => run('git', ...args),
    node: (program: string) => run(process.execPath, '--input-type=module', '--eval', program),

    /** Calls the host, without a process for each call. */
    call,

    /** Clones each repository as it is now, side by side, and starts the host. */
    async open() {
      for (const { name } of repos) await execa('git', ['clone', remoteOf(name)], { ...spawning, cwd: folder });
      client = newClient();
      const host = execa('jules-agent', ['serve'], { ...spawning, cancelSignal: undefined });
      undo.push(async () => {
        host.kill();
        await Promise.allSettled([host]);
        // After `serve --stop`, a command starts another host in the background.
        await stopHost(config);
      });
      await Promise.race([once(host.stdout, 'data', { signal }), host]);
    },
  };
}

const remoteOf = (repo: string) => `https://github.com/${repo}`;

/** Makes a home, and gives the whole environment that goes with it. */
async function prepareHome(folder: string, sandbox: Sandbox, options: StageOptions, git: string) {
  const bin = join(folder, '.bin');
  const writeProgram = (name: string, command: string) =>
    writeFile(join(bin, name), `#!/bin/sh\n${command}\n`, { mode: 0o700 });
  await mkdir(bin);
  await symlink(git, join(bin, 'git'));
  for (const name of UTILITIES) await symlink(which.sync(name, { path: systemPath() }), join(bin, name));
  await writeProgram('jules-agent', commandFor('#dist/cli/main.js'));
  await writeProgram('backend', options.backend);

  const { simulated } = sandbox.agent.settings.agents;
  const agents = Object.entries(options.agents ?? { simulated: {} });
  const settings = {
    ...sandbox.agent.settings,
    agents: Object.fromEntries(agents.map(([name, table]) => [name, { ...simulated, ...table }])),
    github_api_url: sandbox.githubUrl,
    poll_seconds: 1,
    tool: 'codex',
    tool_bin: join(bin, 'backend'),
    ...options.settings,
  };
  await writeFile(join(folder, '.jules-agent.toml'), stringify(settings));

  // Each clone's origin names its repository as a real one does, and git fetches from the sandbox instead.
  const remotes = [...sandbox.github.repos.values()].map(
    ({ name, dir }) => `[url ${JSON.stringify(dir)}]\ninsteadOf = ${remoteOf(name)}\n`,
  );
  await writeFile(join(folder, '.gitconfig'), `[user]\nname = You\nemail = you@example.com\n${remotes.join('')}`);

  return {
    PATH: bin,
    HOME: folder,
    TMPDIR: folder,
    JULES_AGENT_HOME: join(folder, '.data'),
    GIT_CONFIG_NOSYSTEM: '1',
    // On EC2, `deploy` and `doctor` would otherwise find the machine's own role.
    AWS_EC2_METADATA_DISABLED: 'true',
    [KEY_VARIABLES.github_token]: sandbox.keys.github_token,
  };
}
