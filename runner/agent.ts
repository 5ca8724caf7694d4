/** Runs one program for a job, confined: an agent, or the repository's `setup` or `check`. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { JobResult } from '../shared/agents/protocol.ts';
import { messageOf } from '../shared/base/errors.ts';
import { fence } from '../shared/base/text.ts';
import { prompt } from '../shared/prompts/prompt.ts';
import type { RunnerCheck } from '../shared/services/runtime.ts';
import type { AgentSpec } from '../shared/settings/agents.ts';
import { findSandboxFault } from './confine/canary.ts';
import { launchCheck, launchSetup } from './tools/command.ts';
import type { AgentJob, Conversation, Machine, Place, SetupJob, Watch } from './tools/job.ts';
import { checkLogin } from './tools/login.ts';
import { confineTurn, describeMissing, hasShell, locate, prepareAgent, programOf, SHELL } from './tools/start.ts';
import { needsPerson, type Prepare, runTurn } from './tools/turn.ts';

export type { AgentJob, Conversation, Machine, Place, SetupJob, Watch };

/** Paths that a sandbox may leave in a clone, as empty files or folders. */
export const SANDBOX_PLACEHOLDERS: string[] = [
  ...['.bash_profile', '.bashrc', '.gitconfig', '.gitmodules', '.profile', '.ripgreprc', '.zprofile', '.zshrc'],
  ...['.mcp.json', '.vscode', '.idea', '.claude/agents', '.claude/commands', '.agents', '.aws', '.codex'],
];

type Answer = { result: JobResult; conversation?: Conversation };

async function converse(machine: Machine, place: Place, job: AgentJob, watch: Watch): Promise<Answer> {
  const { agent, kind } = job;
  const earlier = agent.tool === 'command' || kind === 'review' ? undefined : job.conversation;
  const instructions = job.instructions && prompt('agent-instructions', { instructions: fence(job.instructions) });
  const brief = agent.tool === 'command' && instructions ? `${job.brief}\n\n${instructions}` : job.brief;
  const turn = { ...confineTurn(machine, place, job), input: earlier ? job.prompt : brief, instructions };
  const { result, seen } = await runTurn(agent.name, prepareAgent(agent), { ...turn, resume: earlier?.id }, watch);

  // A tool that no longer has the conversation fails before it names one.
  const isOver = result.outcome === 'failed' && !result.timed_out && (!seen.id || seen.isContextFull);
  if (earlier && isOver) {
    watch.onProgress('The conversation cannot go on, so a new one starts.');
    return converse(machine, place, { ...job, conversation: undefined }, watch);
  }

  const before = earlier?.costUsd ?? 0;
  const { id = earlier?.id, costUsd } = seen;
  const conversation = id && kind !== 'review' ? { id, costUsd: costUsd ?? before } : undefined;
  if (costUsd === undefined || result.outcome === 'interrupted') return { result, conversation };
  // A total below the last one means that the tool began counting again, so all of it is new.
  return { result: { ...result, cost_usd: costUsd >= before ? costUsd - before : costUsd }, conversation };
}

/** Goes on with the conversation if the tool still has it, and otherwise starts anew with the brief. */
export async function runAgent(machine: Machine, place: Place, job: AgentJob, watch: Watch): Promise<Answer> {
  const blocked = (reason: string) => ({ result: needsPerson(reason), conversation: job.conversation });
  const agent = locate(job.agent, machine.env);
  if (!agent) return blocked(describeMissing(job.agent, machine.env));
  const fault = hasShell(job) && (await findSandboxFault(machine, place.scratch, agent));
  if (fault) return blocked(fault);
  return converse(machine, place, { ...job, agent }, watch).catch((error) => blocked(messageOf(error)));
}

const readHosts = (file: string): string[] => readFileSync(file, 'utf8').match(/^[\w.-]{1,253}$/gm) ?? [];

/** Why `setup` and `check` must not start here. A pass is remembered, so a caller may ask early. */
export const findShellFault = (machine: Machine, folder: string) => findSandboxFault(machine, folder, SHELL);

/** Runs `setup`. On the base's files it gets the internet and `setup_env`, and returns the hosts that it reached. */
export async function runSetup(machine: Machine, place: Place, { command, on, hosts }: SetupJob, watch: Watch) {
  const fault = await findShellFault(machine, place.scratch);
  if (fault) return { result: needsPerson(fault), hosts };

  const reachedFile = join(place.scratch, 'hosts.txt');
  writeFileSync(reachedFile, '');
  const agent = { ...SHELL, env: on === 'base' ? machine.settings.setup_env : [] };
  const prepare: Prepare = (turn) => launchSetup(command, turn, on === 'base' ? reachedFile : undefined);
  const turn = confineTurn(machine, place, { agent, kind: 'code', hosts });
  const { result } = await runTurn('`setup`', prepare, turn, watch);
  return { result, hosts: [...new Set([...hosts, ...readHosts(reachedFile)])] };
}

/** Runs `check`, which reaches what an agent's files may. It also returns the hosts that it was refused. */
export async function runCheck(machine: Machine, place: Place, { command, hosts }: Omit<SetupJob, 'on'>, watch: Watch) {
  const fault = await findShellFault(machine, place.scratch);
  if (fault) return { result: needsPerson(fault), refused: [] };

  const refusedFile = join(place.scratch, 'hosts.txt');
  writeFileSync(refusedFile, '');
  const turn = confineTurn(machine, place, { agent: SHELL, kind: 'code', hosts });
  const { result, stdout } = await runTurn('`check`', (one) => launchCheck(command, one, refusedFile), turn, watch);
  return { result, stdout, refused: readHosts(refusedFile) };
}

async function checkConfinement(machine: Machine, folder: string, agents: AgentSpec[]): Promise<RunnerCheck> {
  const faults = await Promise.all(agents.map((agent) => findSandboxFault(machine, folder, agent)));
  const fault = faults.find(Boolean);
  const fine = agents.length > 0 ? 'A canary could not get out' : 'It gets no shell, so it needs no sandbox';
  const detail = fault ?? (machine.settings.sandbox ? fine : 'Off, by sandbox = false');
  return { name: 'confinement', ok: !fault, detail };
}

/** Checks the agent's program, its login and its confinement, with no model. Canaries run under `folder`. */
export async function checkAgent(
  machine: Machine,
  folder: string,
  asked: AgentSpec,
  kind: 'code' | 'review',
): Promise<RunnerCheck[]> {
  const agent = locate(asked, machine.env);
  if (!agent) return [{ name: 'program', ok: false, detail: describeMissing(asked, machine.env) }];
  const withShell = [...(hasShell({ agent, kind }) ? [agent] : []), ...(kind === 'code' ? [SHELL] : [])];
  return Promise.all([
    { name: 'program', ok: true, detail: programOf(agent) },
    checkLogin(agent, machine.env),
    checkConfinement(machine, folder, withShell),
  ]);
}
