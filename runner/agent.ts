/** Runs one program for a job: an agent, or the repository's `setup`. */
import { execa } from 'execa';
import which from 'which';
import type { JobKind, JobResult } from '../shared/agents/protocol.ts';
import type { RunnerCheck } from '../shared/services/runtime.ts';
import type { AgentSpec } from '../shared/settings/agents.ts';
import type { Settings } from '../shared/settings/settings.ts';

export interface Machine {
  settings: Settings;
  /** The user's, vendors' keys included. */
  env: NodeJS.ProcessEnv;
  /** What no job may read, besides every user's home and the settings: the data folder and the user's checkouts. */
  hidden: string[];
}

export interface Place {
  clone: string;
  home: string;
  tmp: string;
  /** The runner's own, for prompts, schemas and settings. No job can write there. */
  scratch: string;
  /** More that the job may read, such as a mirror's objects that the clone borrows. */
  readable?: string[];
}

export interface Watch {
  minutes: number;
  signal: AbortSignal;
  onProgress(line: string): void;
}

/** JSON that the caller stores between a session's jobs. */
export interface Conversation {
  id: string;
  costUsd: number;
}

export interface AgentJob {
  agent: AgentSpec;
  kind: JobKind;
  /** For a conversation that is still there. */
  prompt: string;
  /** For a new one. */
  brief: string;
  conversation?: Conversation;
  /** The text of the base's AGENTS.md and its like, or empty. */
  instructions: string;
  /** The hosts that the base's `setup` reached. */
  hosts: string[];
}

export interface SetupJob {
  command: string;
  on: 'base' | 'agent-files';
  hosts: string[];
}

/** Paths that a sandbox may leave in a clone, as empty files or folders. */
export const SANDBOX_PLACEHOLDERS: string[] = [
  ...['.bash_profile', '.bashrc', '.gitconfig', '.gitmodules', '.profile', '.ripgreprc', '.zprofile', '.zshrc'],
  ...['.mcp.json', '.vscode', '.idea', '.claude/agents', '.claude/commands'],
];

async function run(
  [program = '', ...args]: string[],
  input: string,
  env: NodeJS.ProcessEnv,
  place: Place,
  watch: Watch,
) {
  const ran = await execa(program, args, {
    cwd: place.clone,
    env: { ...env, HOME: place.home, TMPDIR: place.tmp },
    extendEnv: false,
    input,
    reject: false,
    cancelSignal: watch.signal,
    timeout: Math.ceil(watch.minutes * 60_000),
  });
  for (const line of ran.stderr?.split('\n') ?? []) if (line) watch.onProgress(line);
  const reason = `${ran.shortMessage}\n${ran.stderr}`.slice(-4000);
  let result: JobResult = { outcome: 'done', words: ran.stdout };
  if (ran.failed) result = { outcome: 'failed', reason, timed_out: ran.timedOut };
  if (ran.exitCode === 75) result = { outcome: 'blocked', cause: 'limit', reason };
  return ran.isCanceled ? ({ outcome: 'interrupted' } as const) : result;
}

export async function runAgent(
  { env }: Machine,
  place: Place,
  { agent, kind, brief }: AgentJob,
  watch: Watch,
): Promise<{ result: JobResult; conversation?: Conversation }> {
  if (agent.tool !== 'command') return { result: { outcome: 'failed', reason: `${agent.tool} cannot be started.` } };
  const given = Object.fromEntries(['PATH', ...agent.env].map((name) => [name, env[name]]));
  return { result: await run(agent.command, brief, { ...given, JULES_AGENT_JOB: kind }, place, watch) };
}

export async function runSetup(
  { env }: Machine,
  place: Place,
  { command, hosts }: SetupJob,
  watch: Watch,
): Promise<{ result: JobResult; hosts: string[] }> {
  return { result: await run(['sh', '-c', command], '', { PATH: env.PATH }, place, watch), hosts };
}

export async function checkAgent(
  { env }: Machine,
  _folder: string,
  agent: AgentSpec,
  _kind: 'code' | 'review',
): Promise<RunnerCheck[]> {
  const program = agent.tool === 'command' ? (agent.command[0] ?? '') : agent.program;
  const found = await which(program, { path: env.PATH, nothrow: true });
  return [{ name: 'program', ok: found !== null, detail: found ?? `${program} was not found. Install it.` }];
}
