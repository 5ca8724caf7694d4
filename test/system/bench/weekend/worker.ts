import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import { parentPort, workerData } from 'node:worker_threads';
import { Scheduler } from '../../simulation/scheduler.ts';
import { playWithJules } from './jules/play.ts';
import { playWithTeam } from './team/play.ts';

const { definitions, functions, seed, trace, cast, ...weekend } = workerData;
const handlers = {};
for (const name of functions) handlers[name] = (await import(`../../../../functions/${name}.ts`)).handler;

// An installed Semgrep would cover other languages, and make the figures this machine's.
process.env.PATH = '';

const lines = [];
const sim = new Scheduler(seed, trace ? (line) => lines.push(line) : undefined);
const scan = handlers['lane-scan'];
handlers['lane-scan'] = (event, { runtime, ...context }) =>
  sim.runUntimed(() => scan(event, { ...context, runtime: { ...runtime, sleep: async () => {} } }));
let ids = 0;
Date.now = () => sim.now;
Math.random = () => sim.random();
// A session's id orders the runner's queue, so a seed must fix that too.
crypto.randomUUID = () => (Math.imul(++ids, 0x9e3779b1) >>> 0).toString(16).padStart(15, '0');
syncBuiltinESMExports();

const play = { jules: playWithJules, team: playWithTeam }[cast];
parentPort.postMessage({ ...(await play(sim, { definitions, handlers }, weekend)), lines });
