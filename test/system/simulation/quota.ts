import { DAY, HOUR } from '../../../shared/base/time.ts';
import { START } from './scheduler.ts';

/** More than a schedule ever uses, so that none has to wait for its own sessions to come back. */
const LIMIT = 80;

/**
 * Some schedules begin on a day that other people have all but spent, and whose sessions come back over the next hours.
 * The limit is checked against the sessions that Jules saw, not against the product's ledger.
 */
export function simulatedQuota(sim, watch) {
  const limit = sim.chance(0.25) ? LIMIT : undefined;
  const others = Array.from({ length: limit ? limit - sim.between(0, 7) : 0 }, (_, at) => ({
    id: `other-${at}`,
    createdAt: START - DAY + sim.between(0, at < 12 ? HOUR / 2 : 3 * HOUR),
    listedAt: 0,
  }));
  const ours = [];
  const since = (time) => [...others, ...ours].filter(({ createdAt }) => createdAt > time);
  const counts = { fullDays: 0 };

  /** Jules's API, with a list of its sessions and a check on each new one. */
  const watchJules = ({ api, sessions }) => ({
    ...api,
    listSessionsSince: (time) => since(time).filter(({ listedAt }) => listedAt <= sim.now),
    createSession(request) {
      const created = api.createSession(request);
      const { id, task, listedAt } = sessions.at(-1);
      ours.push({ id, listedAt, createdAt: sim.now });
      if (!limit) return created;
      const left = limit - since(sim.now - DAY).length;
      const policy = task && watch.policies.get(task);
      sim.require(left >= 0, `quota: session ${id} is over the limit`);
      const reviewer = task && watch.taskFor(task)?.policy.review_agent;
      if (policy && !policy.skip_review && (reviewer ?? 'jules') === 'jules')
        sim.require(left >= policy.review_lanes.length, `quota: ${task} started with ${left} left for its review`);
      if (left === 0) counts.fullDays++;
      return created;
    },
  });
  return { limit, counts, watchJules };
}

/** What the ledger still holds for work that has come to rest, if anything. */
export function leftInLedger(table) {
  const [booking] = table.values('ledger').flatMap(({ bookings = [] }) => bookings);
  return booking && `the ledger still holds ${JSON.stringify(booking)}`;
}
