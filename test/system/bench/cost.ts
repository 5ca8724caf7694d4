import { setTimeout as sleep } from 'node:timers/promises';
import { agreePlan } from '../../../local/sandbox/scripts.ts';
import { runtimesOnAws } from '../../support/on-aws.ts';
import { startWorld, until } from '../../support/world.ts';
import type { Row } from './rig.ts';

const SECOND_MS = 20;
const CODING_MINUTES = 30;
const LANE_MINUTES = 6;

/** List prices in us-east-1, in dollars. An invocation is taken to hold 1 GB for half a second, and a read to be two units. */
const PRICES = {
  transitions: 0.025 / 1000,
  invocations: 0.2 / 1e6 + 0.5 * 0.0000133334,
  writeUnits: 0.625 / 1e6,
  reads: (2 * 0.125) / 1e6,
};

export const dollarsFor = (counts) =>
  Object.entries(PRICES).reduce((sum, [what, price]) => sum + counts[what] * price, 0);

export function describeCost(counts): string {
  const { transitions, invocations, writeUnits, reads } = counts;
  return `$${dollarsFor(counts).toFixed(4)}: ${transitions} transitions, ${invocations} invocations, ${writeUnits} write units, ${reads} reads`;
}

/** One task from request to merge, with the default lanes, no webhook and AWS's fall-back waits, on a fast clock. */
export async function benchCost(): Promise<Row[]> {
  const onAws = runtimesOnAws();
  const world = await startWorld({
    settings: { poll_seconds: 30 },
    secondMs: SECOND_MS,
    invoke: (name, event, context, real) => real(event, onAws(name, context)),
  });
  try {
    const [began, start] = [Date.now(), performance.now()];
    Date.now = () => began + Math.round(((performance.now() - start) * 1000) / SECOND_MS);
    world.jules.script = async (session) => {
      await agreePlan(session);
      await sleep((session.lane ? LANE_MINUTES : CODING_MINUTES) * 60 * SECOND_MS);
      if (session.lane) session.report();
      else session.openPull({ 'note.js': 'export const note = 1;\n' });
    };
    await world.run({ auto_merge: true, review_lanes: undefined });
    await until(() => world.repo.pulls[0]);
    await until(() => world.repo.pulls[0].state === 'merged');
    await world.idle();

    const { counts } = world.host;
    const requests = (to: string) => world.sandbox.requests.filter(({ service }) => service === to).length;
    return [
      {
        measure: `AWS cost of a task of ${CODING_MINUTES} minutes with one review`,
        result: `${describeCost(counts)}; ${requests('jules')} requests to Jules, ${requests('github')} to GitHub`,
        goal: 'under $0.02',
        ok: dollarsFor(counts) < 0.02,
      },
    ];
  } finally {
    await world.close();
  }
}
