import { spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { checkAgent, runAgent, runSetup } from '../../runner/agent.ts';
import { Settings } from '../../shared/settings/settings.ts';

export const commandAgent = (script, more = {}) => ({
  ...{ name: 'mine', tool: 'command', command: ['sh', '-c', script], env: [], allowed_hosts: [] },
  ...more,
});

export const isRunning = (pid) =>
  /^[^Z]/.test(`${spawnSync('ps', ['-o', 'stat=', '-p', `${pid}`.trim()]).stdout}`.trim());

/** One session's folders in the data folder `data`, and the ways to run a program there. */
export function newSession(data, { env = {}, ...settings } = {}) {
  const place = Object.fromEntries(
    ['clone', 'home', 'tmp', 'scratch'].map((name) => [name, join(data, 'session', name)]),
  );
  for (const folder of Object.values(place)) mkdirSync(folder, { recursive: true });
  spawnSync('git', ['init', place.clone]);
  const machine = { settings: Settings.parse(settings), env: { PATH: process.env.PATH, ...env }, hidden: [data] };
  const progress = [];
  const stop = new AbortController();
  const watch = { minutes: 2, signal: stop.signal, onProgress: (line) => progress.push(line) };
  const job = { kind: 'code', prompt: 'The prompt.', brief: 'The brief.', instructions: '', hosts: [] };
  return {
    ...{ machine, place, progress, watch, stop },
    run: (agent, more = {}) => runAgent(machine, place, { ...job, agent, ...more }, watch),
    setUp: (command, more = {}) => runSetup(machine, place, { command, on: 'base', hosts: [], ...more }, watch),
    check: (agent, kind = 'code') => checkAgent(machine, join(data, 'canaries'), agent, kind),
  };
}
