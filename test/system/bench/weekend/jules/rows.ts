import { type Row, times } from '../../rig.ts';
import { canBeMerged, DAILY_SESSIONS, drawScript, leastSessions } from './script.ts';

export async function rowsOfJules(seed: number, play): Promise<Row[]> {
  const script = drawScript(seed);
  const weekend = { cast: 'jules', seed, script };
  const [ours, plain] = await Promise.all([
    play({ ...weekend, settings: { daily_sessions: DAILY_SESSIONS }, policy: {} }),
    play({ ...weekend, settings: {}, policy: { follow_up_lines: 0 } }),
  ]);
  const best = {
    merges: script.filter(canBeMerged).length,
    sessions: script.reduce((sum, task) => sum + leastSessions(task), 0),
    wrong: 0,
  };
  const compare = (describe) => ({
    result: describe(ours),
    baseline: `${describe(plain)} with no follow-ups or ledger; at best ${describe(best)}`,
  });
  const describeDays = ({ strandedByDay, everStranded }) => `${strandedByDay.join(', ')} (${everStranded} at any time)`;

  return [
    {
      measure: `Jules: merges that needed nobody, of ${script.length} tasks`,
      ...compare(({ merges }) => `${merges}`),
      goal: `all ${best.merges} that can be merged`,
      ok: ours.merges === best.merges,
    },
    {
      measure: 'Jules: sessions a merge',
      ...compare(({ sessions, merges }) => `${(sessions / merges).toFixed(2)} (${sessions} in all)`),
      goal: `at most 1.1× the least: it is ${times(ours.sessions / best.sessions)}`,
      ok: ours.sessions <= 1.1 * best.sessions,
    },
    { measure: 'Jules: wrong merges', ...compare(({ wrong }) => `${wrong}`), goal: 'none', ok: ours.wrong === 0 },
    {
      measure: 'Jules: pull requests with no session left for their review, as each day ends',
      result: describeDays(ours),
      baseline: `${describeDays(plain)} with no follow-ups or ledger`,
      goal: 'none',
      ok: ours.everStranded === 0 && ours.strandedByDay.every((count) => count === 0),
    },
  ];
}
