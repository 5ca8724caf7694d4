/** How well the agents' room and the budget were used, by the script and the agents' own meters. Nothing here asks the service. */

import { roundUsd } from '../../../../../shared/base/money.ts';
import { DAY, MINUTE, SECOND } from '../../../../../shared/base/time.ts';
import { flawedLinesOf } from '../code.ts';
import { fateOf, LANES } from './script.ts';
import { SCARCE } from './vendors.ts';

const SAMPLE_MS = 10 * SECOND;
/** The steps between two jobs take up to this long: a wake, a push and the start of a review. */
const HANDOVER_MS = MINUTE;
/** The default `job_cost_usd`. No job starts on less. */
const LEAST_USD = 0.5;

const sum = (runs, field) => roundUsd(runs.reduce((all, run) => all + run[field], 0));
const endedInDayTo = (runs, at) => runs.filter(({ endedAt }) => endedAt <= at && endedAt > at - DAY);

/** The money that each of a task's next jobs needs, if the script says that it could start now. */
function listReady(task, runs) {
  if (runs.length === 0) return fateOf(task) === 'unstarted' || task.follows ? [] : [LEAST_USD];
  const latest = [...new Map(runs.map((run) => [run.step, run])).values()];
  const unfinished = latest.filter(({ endedAt, cause, hasFailed }) => endedAt < Infinity && (cause || hasFailed));
  // A review that its cap has stopped must start again, so the same share would be wasted on it.
  const needOf = ({ kind, cause, usd }) => Math.max(LEAST_USD, kind === 'review' && cause === 'cap' ? 2 * usd : 0);
  if (unfinished.length > 0) return unfinished.map(needOf);

  const hasDraft = latest.some(({ step, endedAt }) => step === 'draft' && endedAt < Infinity);
  const lacksLane = hasDraft && latest.filter(({ kind }) => kind === 'review').length < LANES;
  const lastVerdict = runs.findLast(({ step }) => step === 'correctness' || step === 'follow-up');
  // Its fix is due, or the review of that fix.
  const hasOpenFinding = flawedLinesOf(lastVerdict?.readText).length > 0;
  return lacksLane || (hasOpenFinding && runs.every(({ endedAt }) => endedAt < Infinity)) ? [LEAST_USD] : [];
}

/** Why ready work is not starting now: `nothing` if it could. Undefined if there is none. */
function findHindrance(script, { runs, hasRoom }, now) {
  const ready = script.map((task) => {
    const own = runs.filter((run) => run.task === task);
    return { needs: listReady(task, own), isNew: own.every(({ step, cause }) => step === 'draft' && cause) };
  });
  const needsOf = (isNew) => ready.filter((one) => one.isNew === isNew).flatMap(({ needs }) => needs);
  // Begun work goes first, so new work cannot have the money that it waits for.
  const needs = [needsOf(false), needsOf(true)].find(({ length }) => length > 0);
  if (!needs) return;
  const running = runs.filter(({ endedAt }) => endedAt === Infinity);
  if (running.length >= SCARCE.max_sessions) return 'slots';
  if (!SCARCE.agent.some(hasRoom)) return 'limits';
  const left = roundUsd(SCARCE.daily_budget_usd - sum(endedInDayTo(runs, now), 'usd'));
  if (left < Math.min(...needs)) return 'budget';
  return roundUsd(left - sum(running, 'share')) < Math.min(...needs) ? 'shares' : 'nothing';
}

/** A day may be over the budget by what was running when its last job started. */
function findWorstDay(runs) {
  const paid = runs.filter(({ usd, endedAt }) => usd > 0 && endedAt < Infinity);
  const days = paid.map(({ endedAt }) => {
    const own = endedInDayTo(paid, endedAt);
    const lastStart = Math.max(...own.map(({ startedAt }) => startedAt));
    const running = own.filter((run) => run.endedAt > lastStart);
    return { usd: sum(own, 'usd'), runningUsd: sum(running, 'usd'), running: running.length };
  });
  const isKept = days.every(({ usd, runningUsd }) => roundUsd(usd - runningUsd) <= SCARCE.daily_budget_usd);
  return { ...days.reduce((worst, day) => (day.usd > worst.usd ? day : worst)), isKept };
}

/** Starts to watch. Gives the function that sums the weekend up. */
export function watchScarcity(sim, script, vendors, every) {
  const waitedMs = { slots: 0, limits: 0, budget: 0, shares: 0, nothing: 0, handovers: 0 };
  let idleMs = 0;
  every(
    () => SAMPLE_MS,
    () => {
      const hindrance = findHindrance(script, vendors, sim.now);
      idleMs = hindrance === 'nothing' ? idleMs + SAMPLE_MS : 0;
      if (idleMs > HANDOVER_MS) sim.trace('work waits while there is room');
      if (hindrance) waitedMs[idleMs > 0 && idleMs <= HANDOVER_MS ? 'handovers' : hindrance] += SAMPLE_MS;
    },
  );

  return () => {
    const { runs } = vendors;
    const count = (cause) => runs.filter((run) => run.cause === cause).length;
    return {
      waitedMs,
      worstDay: findWorstDay(runs),
      usd: sum(runs, 'usd'),
      limits: count('limit'),
      caps: count('cap'),
    };
  };
}
