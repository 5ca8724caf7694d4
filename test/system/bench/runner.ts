import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { loadavg } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { until } from '../../support/world.ts';
import { median, ms, type Row, range, timed, times, withServer } from './rig.ts';

const JOB_SECONDS = 15;
const LANES = 3;
const WHOLE_LOOP = { auto_merge: true, review_lanes: undefined };

const seconds = (value: number) => `${(value / 1000).toFixed(1)} s`;
const withLoad = (result: string) => `${result}, at load ${loadavg()[0].toFixed(1)}`;

/** The default poll, and a confined agent that runs `work` before it writes its file or approves. */
const settingsFor = (work: string, more = {}) => {
  const report = `printf '{"commit": "%s", "verdict": "approve", "findings": [], "fixed": []}' $(git rev-parse HEAD)`;
  const change = 'echo A note. > "$(basename "$(dirname "$PWD")").md"';
  const script = `${work}; if [ $JULES_AGENT_JOB = review ]; then ${report}; else ${change}; fi`;
  return {
    poll_seconds: 30,
    agent: 'bench',
    agents: { bench: { command: ['sh', '-ec', script], job_cost_usd: 0 } },
    ...more,
  };
};

/** It asks the sandbox, which costs the host nothing. */
async function allMerged(world, tasks: number, patienceMs: number): Promise<void> {
  const deadline = Date.now() + patienceMs;
  while (world.repo.pulls.filter(({ state }) => state === 'merged').length < tasks) {
    if (Date.now() > deadline) throw new Error(`Not all merged:\n${(await world.cli('status')).stdout}`);
    await sleep(20);
  }
}

const timeTasks = (tasks: number, settings: object, idealMs: number) =>
  withServer(settingsFor(`sleep ${JOB_SECONDS}`, settings), (world) =>
    timed(async () => {
      for (const _ of range(tasks)) await world.run(WHOLE_LOOP);
      await allMerged(world, tasks, 4 * idealMs);
    }),
  );

async function benchOneTask(): Promise<Row> {
  const own = 2 * JOB_SECONDS * 1000;
  const took = await timeTasks(1, {}, own);
  return {
    measure: `From request to merge, with jobs of ${JOB_SECONDS} s`,
    result: withLoad(`${seconds(took)}: ${times(took / own)}`),
    baseline: `${seconds(own)} for the author and the slowest lane`,
    goal: 'at most 1.15×',
    ok: took <= 1.15 * own,
  };
}

async function benchManyTasks(tasks = 24, slots = 8): Promise<Row> {
  const ideal = (tasks * (1 + LANES) * JOB_SECONDS * 1000) / slots;
  const took = await timeTasks(tasks, { max_sessions: slots }, ideal);
  return {
    measure: `${tasks} such tasks on ${slots} slots`,
    result: withLoad(`${seconds(took)}: ${times(took / ideal)}`),
    baseline: `${seconds(ideal)} with no slot ever idle`,
    goal: 'at most 1.25×',
    ok: took <= 1.25 * ideal,
  };
}

const benchStart = (): Promise<Row> =>
  withServer(settingsFor('touch "$HOME/began"; sleep 600'), async (world) => {
    const source = (index: number) => range(30).map((line) => `export const value${line} = ${index * line};\n`);
    const files = range(20_000).map((index) => [`src/part${index % 400}/file${index}.js`, source(index).join('')]);
    world.repo.commit('main', Object.fromEntries(files));
    const [bare, copy] = [join(world.folder, 'bare.git'), join(world.folder, 'copy')];
    // Packed, as a repository that came over the network is.
    await execa('git', ['clone', '--quiet', '--bare', '--no-local', world.repo.dir, bare]);
    const inRunner = (name: string) => readdirSync(join(world.folder, 'runner', name));

    async function timeStart(): Promise<number> {
      const id = await world.run();
      const mark = (session: string) => join(world.folder, 'runner/sessions', session, 'home/began');
      const began = await until(() => inRunner('sessions').map(mark).find(existsSync));
      const dispatch = (await world.timeline(id)).find(({ status }) => status === 'dispatching');
      const took = statSync(began).mtimeMs - Date.parse(dispatch.at);
      await world.call('POST', `/tasks/${id}/cancel`, {});
      await until(() => inRunner('sessions').length + inRunner('trash').length === 0);
      return took;
    }

    const first = await timeStart();
    const [starts, clones] = [[], []];
    for (const _ of range(5)) {
      starts.push(await timeStart());
      clones.push(await timed(() => execa('git', ['clone', '--quiet', bare, copy])));
      rmSync(copy, { recursive: true });
    }
    const [start, clone] = [median(starts), median(clones)];
    return {
      measure: "From a task's dispatch to its agent's start, among 20,000 files",
      result: withLoad(`${ms(start)}: ${times(start / clone)} (${seconds(first)} with no mirror yet)`),
      baseline: `${ms(clone)} for \`git clone\` of a local repository`,
      goal: 'at most 2×',
      ok: start <= 2 * clone,
    };
  });

const FLOOD = `yes 'a line of output' | head -c 500000000; head -c 500000000 /dev/zero | tr '\\0' x >&2`;

const benchMemory = (): Promise<Row> =>
  withServer(settingsFor(`[ $JULES_AGENT_JOB = review ] || { ${FLOOD}; }`), async (world) => {
    await world.run(WHOLE_LOOP);
    await allMerged(world, 1, 300_000);
    const runner = (await execa`pgrep -P ${world.pid}`).stdout;
    const peakMb = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${runner}/status`, 'utf8'))[1]) / 1024;
    return {
      measure: "The runner's peak memory under 1 GB of an agent's output",
      result: `${peakMb.toFixed(0)} MB`,
      goal: 'under 200 MB',
      ok: peakMb < 200,
    };
  });

export const benchRunner = async (): Promise<Row[]> => [
  await benchOneTask(),
  await benchManyTasks(),
  await benchStart(),
  await benchMemory(),
];
