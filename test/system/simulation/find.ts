import { readFileSync, writeFileSync } from 'node:fs';
import pMap from 'p-map';
import { CASES } from './cases.ts';
import { WORKER, withBundle } from './run.ts';
import { VARIANT } from './scheduler.ts';

const MOST_SEARCHED = 2000;
const CASES_FILE = new URL('cases.ts', import.meta.url);

/**
 * A seed's set-up is drawn before the product's first call, so one that has shown a fault is likely to again. Other courses of it
 * therefore take turns with fresh seeds.
 */
function listSeeds({ remembered, seeds: { first, step } }) {
  const others = Array.from({ length: MOST_SEARCHED }, (_, at) => [
    (remembered % VARIANT) + (at + 1) * VARIANT,
    first + at * step,
  ]);
  return [remembered, ...others.flat()];
}

/** The first schedule that breaks the case's promise without its safeguard. */
export async function findFailure(one) {
  const { sabotage, broken } = one;
  const seeds = listSeeds(one);
  const { failures } = await withBundle(WORKER, sabotage, (run) => run({ seeds, wanted: broken, mostFailures: 1 }));
  if (!failures[0]) throw new Error(`None of ${seeds.length} schedules broke ${broken} without ${sabotage}.`);
  return failures[0];
}

function remember({ sabotage, remembered }, seed) {
  const isOwn = (line) => line.includes(`['${sabotage}',`) || line.includes(`["${sabotage}",`);
  const lines = readFileSync(CASES_FILE, 'utf8').split('\n');
  const renewed = lines.map((line) => (isOwn(line) ? line.replace(`, ${remembered}],`, `, ${seed}],`) : line));
  writeFileSync(CASES_FILE, renewed.join('\n'));
}

/** Each seed is written as it is found, so a search that is cut short loses little. With no `names`, it takes every case. */
export async function renewSeeds(names, threads) {
  const cases = CASES.filter(({ sabotage }) => names.length === 0 || names.some((name) => sabotage.includes(name)));
  if (cases.length === 0) throw new Error('No safeguard in cases.ts has that in its name.');
  async function renew(one) {
    const { seed } = await findFailure(one);
    remember(one, seed);
    console.log(`${one.sabotage}: seed ${seed}, on try ${listSeeds(one).indexOf(seed) + 1}`);
  }
  await pMap(cases, renew, { concurrency: threads, stopOnError: false });
}
