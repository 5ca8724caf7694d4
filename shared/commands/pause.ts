import pMap from 'p-map';
import type { Services } from '../services/services.ts';
import { copyHaltToTask } from '../task/record/halt.ts';
import { readNeed } from '../task/record/need.ts';
import { tasks } from '../task/record/task.ts';
import { covers, type Halt, liftHalt, listHalts, storeHalt } from '../worker/halts.ts';
import { updateAllBookings, updateBooking } from '../worker/ledger/bookings.ts';
import { wakeSlotQueue } from '../worker/slots.ts';
import { listOpenWork, wake } from '../worker/workers.ts';

const CONCURRENCY = 16;

export interface HaltChange {
  /** False when the command found things as it would have left them. */
  changed: boolean;
  /** Every halt that is in force now. */
  halts: Halt[];
}

/** `pause`, for one repository or the whole service. With `wakes` off, no worker is started. */
export async function pauseWork(services: Services, halt: Omit<Halt, 'at'>, { wakes = true } = {}) {
  return tellOpenWork(services, halt.repo, await storeHalt(services, halt), wakes);
}

/** `resume`. It only wakes the workers, so every gate is checked as it would have been. */
export async function resumeWork(services: Services, repo: string | undefined) {
  return tellOpenWork(services, repo, await liftHalt(services, repo), true);
}

/** The stored halt decides. If a crash prevents this, each worker catches up at its next step, and the sweep for the rest. */
async function tellOpenWork(
  services: Services,
  repo: string | undefined,
  changed: boolean,
  wakes: boolean,
): Promise<HaltChange> {
  const work = (await listOpenWork(services)).filter(({ value }) => covers({ repo }, value.subject.repo));
  // In one write first, or each booking that goes would wake the halted work behind it.
  if (wakes) await updateAllBookings(services, readNeed);
  await pMap(
    work,
    async ({ value: { subject, mode } }) => {
      const doc = subject.kind === 'task' ? await tasks.read(services, subject) : undefined;
      await doc?.decide(() => copyHaltToTask(services, doc));
      if (!wakes || mode === 'idle') return;
      await updateBooking(services, subject, readNeed);
      await wake(services, subject);
    },
    { concurrency: CONCURRENCY },
  );
  if (wakes) await wakeSlotQueue(services);
  services.runner?.wake('job');
  return { changed, halts: await listHalts(services) };
}
