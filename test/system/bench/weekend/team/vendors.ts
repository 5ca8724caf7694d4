import { roundUsd } from '../../../../../shared/base/money.ts';
import { HOUR, MINUTE, SECOND } from '../../../../../shared/base/time.ts';

/** The settings of the weekend with limits. The budget and `max_sessions` are the defaults. */
export const SCARCE = { agent: ['claude', 'codex'], daily_budget_usd: 50, max_sessions: 4 };
const WINDOW_MS = 5 * HOUR;
/** What each agent's plan allows in one window, which opens with the first job after a reset. */
const ALLOWANCE_USD = { claude: 9, codex: 6 };
const USD_A_MINUTE = 0.045;
const TAKES_A_CAP = 'claude';

const usdOf = (ms) => roundUsd((ms / MINUTE) * USD_A_MINUTE);

/** Two agents with five-hour windows, whose work costs by the minute. */
export function meteredVendors(sim) {
  /** Every start of an agent, with what it really cost. */
  const runs = [];
  const windows = {};
  /** By the job's id. An author goes on from where it was cut short, and a reviewer starts again. */
  const doneMs = new Map();

  const leftOf = (agent) => (windows[agent]?.resetsAt > sim.now ? windows[agent].left : ALLOWANCE_USD[agent]);

  return {
    runs,
    hasRoom: (agent) => leftOf(agent) > 0,

    /** Gives how long the run takes and what it costs, with `blocked` if it is cut short. */
    start({ id, agent, kind, max_cost_usd: share }, { task, step, ms: wholeMs }) {
      if (!(windows[agent]?.resetsAt > sim.now))
        windows[agent] = { resetsAt: sim.now + WINDOW_MS, left: leftOf(agent) };
      const window = windows[agent];
      const price = usdOf(wholeMs - (doneMs.get(id) ?? 0));
      const usd = Math.min(price, window.left, agent === TAKES_A_CAP ? share : Infinity);
      const cause = usd === price ? undefined : usd === window.left ? 'limit' : 'cap';
      const ms = Math.max(2 * SECOND, (usd / USD_A_MINUTE) * MINUTE);
      window.left = roundUsd(window.left - usd);
      if (usd > 0 && kind !== 'review') doneMs.set(id, (doneMs.get(id) ?? 0) + ms);

      const run = { task, step, kind, agent, share, usd, cause, startedAt: sim.now, endedAt: Infinity };
      runs.push(run);
      const resets_at = cause === 'limit' ? window.resetsAt : undefined;
      return {
        ms,
        run,
        spending: { cost_usd: usd, worked: usd > 0 },
        blocked: cause && { outcome: 'blocked', cause, reason: `${agent} has reached its ${cause}.`, resets_at },
        onEnd(isStopped) {
          run.endedAt = sim.now;
          if (isStopped) Object.assign(run, { usd: Math.min(usd, usdOf(sim.now - run.startedAt)), cause: undefined });
        },
      };
    },
  };
}
