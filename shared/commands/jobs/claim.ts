/** A runner takes its next job. */

import {
  isOpen,
  type Job,
  type JobSession,
  jobId,
  jobSessions,
  listJobs,
  listQueue,
  runId,
  sessionOfJob,
  stopJobs,
} from '../../agents/jobs.ts';
import { endRun } from '../../agents/usage/runs.ts';
import { SECOND, since } from '../../base/time.ts';
import type { Services } from '../../services/services.ts';
import { maxSessions } from '../../settings/session-limits.ts';
import type { Doc } from '../../store/doc.ts';
import { chargeTask } from '../../task/record/charge.ts';
import { INTENT_TIMEOUT_MS } from '../../worker/intent.ts';
import { isJobPaused } from '../../worker/pauses.ts';
import { endAbandonedRuns } from './abandoned.ts';
import { type Claim, type Claimant, leaseJob } from './order.ts';
import { isFollowed, wakeOwners } from './owners.ts';

type QueueEntry = Awaited<ReturnType<typeof listQueue>>[number];

const DIED_TWICE = 'Its runner died twice while it ran this job. The log of the host may say why.';

export async function claimJob(services: Services, claimant: Claimant) {
  if (claimant.holding.length >= maxSessions(services.settings, 'runner')) return { job: null };
  await endAbandonedRuns(services, claimant.holding);
  const busy = new Set(claimant.holding.map(sessionOfJob));
  const due: number[] = [];
  let isMoneyOwed = false;
  for (const entry of await listQueue(services)) {
    // New work must not take, a little at a time, the money that begun work is waiting for.
    if (busy.has(entry.value.session) || (isMoneyOwed && entry.value.isNew)) continue;
    let claim = {} as Claim;
    await entry.decide(async () => {
      claim = await claimFrom(services, entry, claimant);
    });
    if ('job' in claim) return claim;
    if (claim.dueAt) due.push(claim.dueAt);
    if (claim.lacksMoney && !entry.value.isNew) isMoneyOwed = true;
  }
  return { job: null, retry_seconds: due.length > 0 ? Math.max(0, Math.min(...due) - Date.now()) / SECOND : undefined };
}

async function claimFrom(services: Services, entry: QueueEntry, claimant: Claimant): Promise<Claim> {
  const stored = await jobSessions.read(services, entry.value.session);
  const session = stored?.value;
  const all = await listJobs(services, entry.value.session);
  const doc = session && all.find(({ value }) => isOpen(session, value));
  if (!doc) {
    const isStillBeingWritten = (!session || all.length < entry.value.job) && since(entry.value.at) < INTENT_TIMEOUT_MS;
    // This loses its race, as it should, if the entry has been written again for a newer job.
    if (!isStillBeingWritten) await entry.remove();
    return {};
  }
  if (!(await isFollowed(services, session))) {
    await stopJobs(stored, all.length);
    return claimFrom(services, entry, claimant);
  }
  const { end, lease, block, at } = doc.value;
  const dueAt = lease ? lease.runner !== claimant.runner && lease.until : block?.until;
  if (dueAt && dueAt > Date.now()) return { dueAt };
  // A lease of this very process stands: it never got our answer, and gets the same again.
  if (lease && (lease.runner !== claimant.runner || lease.process !== claimant.process)) {
    await noteDeath(services, session, doc);
    return claimFrom(services, entry, claimant);
  }
  if (end || (await isJobPaused(services, session.owner, at))) return {};
  return leaseJob(
    services,
    session,
    doc,
    all.slice(0, doc.value.number).map(({ value }) => value),
    claimant,
  );
}

/** The job runs again, once. What the dead run spent is not known, so it is charged as one that reports nothing. */
async function noteDeath(services: Services, session: JobSession, doc: Doc<Job>): Promise<void> {
  const deaths = doc.value.deaths + 1;
  const end = deaths > 1 ? { at: Date.now(), failure: DIED_TWICE, forGood: true } : undefined;
  await doc.save({ ...doc.value, deaths, lease: undefined, end });
  await endRun(services, runId(jobId(session.id, doc.value.number), doc.value.runs), { worked: true }, chargeTask);
  await wakeOwners(services, session);
}
