import { type Row, times } from '../../rig.ts';
import { drawScript, fateOf, leastJobs } from './script.ts';

const without = (names: string[], others: string[]) => names.filter((name) => !others.includes(name));
const aside = (words: string, names: string[]) => (names.length > 0 ? ` (${words}${names.join(', ')})` : '');

/** The tasks that ended some way must be the very ones that should. */
function exactly(found: string[], wanted: string[]) {
  const [missing, extra] = [without(wanted, found), without(found, wanted)];
  return {
    result: `${found.length}${aside('lacks ', missing)}${aside('also ', extra)}`,
    ok: missing.length + extra.length === 0,
  };
}

export async function rowsOfTeam(seed: number, play): Promise<Row[]> {
  const script = drawScript(seed);
  const seen = await play({ cast: 'team', seed, script });
  const [merged, withPerson, unstarted] = ['merged', 'withPerson', 'unstarted'].map((fate) =>
    script.filter((task) => fateOf(task) === fate).map(({ name }) => name),
  );
  const least = script.reduce((sum, task) => sum + leastJobs(task), 0);
  const names = script.map(({ name }) => name);

  return [
    {
      measure: `Runner: merges that needed nobody, of ${script.length} requests`,
      ...exactly(seen.unattended, merged),
      goal: `all ${merged.length} that can be`,
    },
    {
      measure: 'Runner: wrong merges',
      result: `${seen.wrong.length}${aside('', seen.wrong)}`,
      baseline: `not counting ${seen.hidden.length} with a defect that neither reviewers nor CI can see`,
      goal: 'none',
      ok: seen.wrong.length === 0,
    },
    {
      measure: 'Runner: minutes that the base was red by our doing, where CI could have known',
      result: `${seen.redMinutes}`,
      baseline: `and ${seen.smokeMinutes} on a job that only the base runs`,
      goal: 'none',
      ok: seen.redMinutes === 0,
    },
    {
      measure: 'Runner: jobs',
      result: `${seen.jobs}`,
      baseline: `at best ${least}`,
      goal: `at most 1.1× the least: it is ${times(seen.jobs / least)}`,
      ok: seen.jobs <= 1.1 * least,
    },
    {
      measure: 'Runner: tasks under "needs you" on Monday',
      ...exactly(seen.needsYou, withPerson),
      goal: `the ${withPerson.length} that are held, have no CI, or broke the base`,
    },
    {
      measure: 'Runner: requests that got no job',
      ...exactly(without(names, seen.started), unstarted),
      goal: `the ${unstarted.length} that are not ours to start, or build on a broken base`,
    },
  ];
}
