import { inDollars } from '../../../../../shared/base/money.ts';
import { MINUTE } from '../../../../../shared/base/time.ts';
import { type Row, times } from '../../rig.ts';
import { drawScript, fateOf, leastJobs } from './script.ts';
import { SCARCE } from './vendors.ts';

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

function rowsOfWork(weekend: string, script, seen): Row[] {
  const [merged, withPerson, unstarted] = ['merged', 'withPerson', 'unstarted'].map((fate) =>
    script.filter((task) => fateOf(task) === fate).map(({ name }) => name),
  );
  const least = script.reduce((sum, task) => sum + leastJobs(task), 0);
  const names = script.map(({ name }) => name);

  return [
    {
      measure: `${weekend}: merges that needed nobody, of ${script.length} requests`,
      ...exactly(seen.unattended, merged),
      goal: `all ${merged.length} that can be`,
    },
    {
      measure: `${weekend}: wrong merges`,
      result: `${seen.wrong.length}${aside('', seen.wrong)}`,
      baseline: `not counting ${seen.hidden.length} with a defect that neither reviewers nor CI can see`,
      goal: 'none',
      ok: seen.wrong.length === 0,
    },
    {
      measure: `${weekend}: minutes that the base was red by our doing, where CI could have known`,
      result: `${seen.redMinutes}`,
      baseline: `and ${seen.smokeMinutes} on a job that only the base runs`,
      goal: 'none',
      ok: seen.redMinutes === 0,
    },
    {
      measure: `${weekend}: jobs`,
      result: `${seen.jobs}`,
      baseline: `at best ${least}`,
      goal: `at most 1.1× the least: it is ${times(seen.jobs / least)}`,
      ok: seen.jobs <= 1.1 * least,
    },
    {
      measure: `${weekend}: tasks under "needs you" on Monday`,
      ...exactly(seen.needsYou, withPerson),
      goal: `the ${withPerson.length} that are held, have no CI, or broke the base`,
    },
    {
      measure: `${weekend}: requests that got no job`,
      ...exactly(without(names, seen.started), unstarted),
      goal: `the ${unstarted.length} that are not ours to start, or build on a broken base`,
    },
  ];
}

export async function rowsOfTeam(seed: number, play): Promise<Row[]> {
  const script = drawScript(seed);
  return rowsOfWork('Runner', script, await play({ cast: 'team', seed, script }));
}

/** The same backlog, with two agents that have windows, and a budget. The last two goals count only if those did bite. */
export async function rowsOfLimits(seed: number, play): Promise<Row[]> {
  const script = drawScript(seed);
  const seen = await play({ cast: 'team', seed, script, isScarce: true });
  const { waitedMs, worstDay } = seen;
  const minutes = (cause: string) => Math.ceil(waitedMs[cause] / MINUTE);

  return [
    ...rowsOfWork('With limits', script, seen),
    {
      measure: 'With limits: minutes that work waited while some agent had room',
      result: `${minutes('nothing')}`,
      baseline: [
        `${minutes('limits')} for both agents' resets`,
        `${minutes('budget')} for the budget`,
        `${minutes('shares')} for running jobs' shares`,
        `${minutes('slots')} for a slot`,
        `${minutes('handovers')} between jobs`,
      ].join(', '),
      goal: 'none',
      ok: waitedMs.nothing === 0 && waitedMs.limits > 0,
    },
    {
      measure: `With limits: spend in the worst 24 hours, of ${inDollars(SCARCE.daily_budget_usd)}`,
      result: inDollars(worstDay.usd),
      baseline: `${inDollars(seen.usd)} in all; ${seen.limits} runs met a limit, and ${seen.caps} a cap`,
      goal: `over by no more than the jobs that were running: ${worstDay.running}, for ${inDollars(worstDay.runningUsd)}`,
      ok: worstDay.isKept && waitedMs.budget > 0,
    },
  ];
}
