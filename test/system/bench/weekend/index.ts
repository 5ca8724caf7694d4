import { withBundle } from '../../simulation/run.ts';
import { SABOTAGE } from '../../simulation/sabotage.ts';
import type { Row } from '../rig.ts';
import { GUARDS, LIMIT_GUARDS } from './guards.ts';
import { rowsOfJules } from './jules/rows.ts';
import { rowsOfLimits, rowsOfTeam } from './team/rows.ts';

const WORKER = 'test/system/bench/weekend/worker.ts';

/** `SEED=7 npm run bench -- weekend` plays another weekend, and `WITHOUT=holds` one with that guard taken out of the source. */
export async function benchWeekend(): Promise<Row[]> {
  const { SEED = 1, WITHOUT: guard } = process.env;
  const guards = { ...GUARDS, ...LIMIT_GUARDS };
  if (guard && !Object.hasOwn(guards, guard)) throw new Error(`The guards are: ${Object.keys(guards).join(', ')}.`);
  Object.assign(SABOTAGE, guards);
  const parts = guard ? [guard in GUARDS ? rowsOfTeam : rowsOfLimits] : [rowsOfTeam, rowsOfLimits, rowsOfJules];
  const rows = await withBundle(WORKER, guard, (play) =>
    Promise.all(parts.map((rowsOf) => rowsOf(Number(SEED), play))),
  );
  return rows.flat();
}
