import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import type { Services } from '../../services/services.ts';
import { dailySessions } from '../../settings/session-limits.ts';
import type { Subject } from '../steps.ts';
import { countIfStale, freshMs, isOverdue } from './count.ts';
import { asStored, changeLedger, isSameSubject, type Ledger, readLedger, scheduleOf, wakeStarters } from './record.ts';
import type { Booking, Need } from './rule.ts';

/** What the payer's own records say that it needs today. `starter` last asked on its behalf. */
export type ReadNeed = (services: Services, payer: Subject, starter?: Subject) => Promise<Need | undefined>;

export const bookingOf = <T extends Asker>(bookings: T[], payer: Subject) =>
  bookings.find((booking) => isSameSubject(booking.payer, payer));

/** A payer that needs more than it was granted loses the grant and queues again. If two each kept a part, they could wait for each other for ever. */
export function asBooking(payer: Subject, need: Need | undefined, old?: Booking): Booking[] {
  if (!need || (need.sessions === 0 && !need.spare)) return [];
  if (need.sessions === 0) return [{ ...need, payer, starter: undefined, granted: false }];
  // A crash can leave a grant standing after its session was made.
  const isForAnother = need.call !== undefined && need.call !== old?.call;
  return [{ ...need, payer, granted: old?.granted === true && need.sessions <= old.sessions && !isForAnother }];
}

type Asker = Pick<Booking, 'payer' | 'starter'>;

/** The ledger with these bookings brought up to date. Each need is read after the ledger, so it is never the older. */
export async function withNeeds(services: Services, ledger: Ledger, askers: Asker[], readNeed: ReadNeed) {
  async function read({ payer, starter }: Asker) {
    const old = bookingOf(ledger.bookings, payer);
    return asBooking(payer, await readNeed(services, payer, starter ?? old?.starter), old);
  }
  const kept = ledger.bookings.filter(({ payer }) => !bookingOf(askers, payer));
  return { ...ledger, bookings: [...kept, ...(await pMap(askers, read, { concurrency: 16 })).flat()] };
}

/** Call this after a write that changes what the payer needs. If a crash prevents it, the sweep catches up. */
export async function updateBooking(services: Services, payer: Subject, readNeed: ReadNeed): Promise<void> {
  if (dailySessions(services.settings))
    await changeLedger(services, (ledger) => withNeeds(services, ledger, [{ payer }], readNeed));
}

/** Books, in one write, those that have no booking. Their needs may be old by then, so follow this with `updateAllBookings`. */
export async function addBookings(services: Services, needed: Booking[]): Promise<void> {
  if (needed.length === 0) return;
  await changeLedger(services, (ledger) => ({
    ...ledger,
    bookings: [...ledger.bookings, ...needed.filter(({ payer }) => !bookingOf(ledger.bookings, payer))],
  }));
}

/** Brings every booking up to date, and wakes the work that fits by now. */
export async function updateAllBookings(services: Services, readNeed: ReadNeed): Promise<void> {
  if (!dailySessions(services.settings)) return;
  // A write that waited for hundreds of reads would lose every race, so it waits only for those that have changed.
  const before = (await readLedger(services)).value;
  const { bookings } = asStored(await withNeeds(services, before, before.bookings, readNeed));
  const changed = before.bookings.filter((old) => !isDeepStrictEqual(old, bookingOf(bookings, old.payer)));
  const askers = changed.map(({ payer }) => ({ payer }));
  const ledger = await changeLedger(services, (stored) => withNeeds(services, stored, askers, readNeed));
  const now = Date.now();
  if (ledger.sessions.some((entry) => isOverdue(entry, now))) await countIfStale(services, freshMs(services));
  const fitting = scheduleOf(services, ledger, now).filter(({ startsAt }) => startsAt <= now);
  await wakeStarters(services, fitting);
}

/** Whether the payer is ready to start sessions that the day has no room for. */
export async function waitsForDailyQuota(services: Services, payer: Subject): Promise<boolean> {
  if (!dailySessions(services.settings)) return false;
  const ledger = (await readLedger(services)).value;
  const now = Date.now();
  const booking = bookingOf(scheduleOf(services, ledger, now), payer);
  return booking?.starter !== undefined && booking.startsAt > now;
}
