import { spawnSync } from 'node:child_process';
import pMap from 'p-map';
import { PROGRAM } from '../../support/program.ts';
import { median, medians, ms, quiet, type Row, range, startLiveTasks, timed, times, withServer } from './rig.ts';

export const benchStartUp = (): Promise<Row[]> =>
  withServer({ poll_seconds: 3600 }, async (world) => {
    await startLiveTasks(world, 3);
    await quiet(world);
    // Not execa, whose own cost would flatter the ratio.
    const node =
      (...args: string[]) =>
      () => {
        const { status, stderr } = spawnSync(process.execPath, args, world.user);
        if (status !== 0) throw new Error(String(stderr));
      };
    const [bare, version, status] = await medians(
      41,
      node('-e', '0'),
      node(PROGRAM, '--version'),
      node(PROGRAM, 'status'),
    );
    const row = (measure: string, time: number, most: number) => ({
      measure,
      result: `${ms(time)}: ${times(time / bare)}`,
      baseline: `${ms(bare)} for \`node -e 0\``,
      goal: `at most ${most}×`,
      ok: time <= most * bare,
    });
    return [row('`--version`', version, 2), row('`status` on a running host', status, 3.5)];
  });

const TASKS = 100;
const LATENCY_MS = 50;
const CHANGED = 5;

/** The workers poll once an hour, so every request is one that `sync` caused. */
export const benchSync = (): Promise<Row[]> =>
  withServer({ poll_seconds: 3600, max_sessions: TASKS }, async (world) => {
    await startLiveTasks(world, TASKS);
    await quiet(world);
    await world.cli('sync');
    await quiet(world);
    world.sandbox.fault({ path: /./, delayMs: LATENCY_MS, times: Number.POSITIVE_INFINITY });

    const durations = [];
    let requests = 0;
    for (const round of range(5)) {
      for (const session of world.jules.sessions.slice(round * CHANGED).slice(0, CHANGED))
        void session.ask('Which one?');
      const before = world.sandbox.requests.length;
      durations.push(
        await timed(async () => {
          const { stdout } = await world.cli('sync');
          if (!stdout.includes(`${TASKS} tasks, ${CHANGED} changed`)) throw new Error(`sync said: ${stdout}`);
        }),
      );
      await quiet(world);
      requests = Math.max(requests, world.sandbox.requests.length - before);
    }
    const inTurn = TASKS * 2 * LATENCY_MS;
    const faster = inTurn / median(durations);
    return [
      {
        measure: `\`sync\` of ${TASKS} live tasks, ${CHANGED} of them changed`,
        result: `${ms(median(durations))}: ${faster.toFixed(1)}× faster, ${requests} requests`,
        baseline: `${inTurn / 1000} s and ${2 * TASKS} requests in turn`,
        goal: 'at least 8× faster, at most 125 requests',
        ok: faster >= 8 && requests <= 125,
      },
    ];
  });

const READY = 20;

export const benchCron = (): Promise<Row[]> =>
  withServer({ poll_seconds: 2, max_sessions: READY }, async (world) => {
    const ids = await pMap(range(READY), () => world.run());
    for (const id of ids) await world.reaches(id, 'review_passed');
    const time = await timed(() => world.cli('cron', '--auto-merge'));
    const merged = world.repo.pulls.filter(({ state }) => state === 'merged').length;
    return [
      {
        measure: `One \`cron\` with ${READY} pull requests ready`,
        result: `${merged} merged, in ${(time / 1000).toFixed(1)} s`,
        goal: `all ${READY}`,
        ok: merged === READY,
      },
    ];
  });
