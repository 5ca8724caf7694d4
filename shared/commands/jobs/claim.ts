/** A runner takes its next job. */

import { randomUUID } from 'node:crypto';
import { promptsOf } from '../../agents/job-prompts.ts';
import {
  isOpen,
  type Job,
  type JobSession,
  jobId,
  jobSessions,
  listJobs,
  listQueue,
  sessionOfJob,
  stopJobs,
} from '../../agents/jobs.ts';
import { type JobOrder, LEASE_SECONDS } from '../../agents/protocol.ts';
import { ServiceError } from '../../base/errors.ts';
import { SECOND, since } from '../../base/time.ts';
import type { Services } from '../../services/services.ts';
import { maxSessions } from '../../settings/session-limits.ts';
import type { Doc } from '../../store/doc.ts';
import { tasks } from '../../task/record/stored.ts';
import { INTENT_TIMEOUT_MS } from '../../worker/intent.ts';
import { isJobPaused } from '../../worker/pauses.ts';
import { blockedBy } from './blocked.ts';
import { isFollowed, wakeOwners } from './owners.ts';

interface Claimant {
  runner: string;
  process: string;
  holding: string[];
}

type Claim = { job: JobOrder } | { dueAt: number } | undefined;
type QueueEntry = Awaited<ReturnType<typeof listQueue>>[number];

const DIED_TWICE = 'Its runner died twice while it ran this job. The log of the host may say why.';

export async function claimJob(services: Services, claimant: Claimant) {
  if (claimant.holding.length >= maxSessions(services.settings, 'runner')) return { job: null };
  const busy = new Set(claimant.holding.map(sessionOfJob));
  const due: number[] = [];
  for (const entry of await listQueue(services)) {
    if (busy.has(entry.value.session)) continue;
    let claim = undefined as Claim;
    await entry.decide(async () => {
      claim = await claimFrom(services, entry, claimant);
    });
    if (claim && 'job' in claim) return claim;
    if (claim) due.push(claim.dueAt);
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
    return;
  }
  if (!(await isFollowed(services, session))) {
    await stopJobs(stored, all.length);
    return claimFrom(services, entry, claimant);
  }
  const { end, lease, blocked, at } = doc.value;
  if (end || (await isJobPaused(services, session.owner, at))) return;
  const dueAt = lease ? lease.runner !== claimant.runner && lease.until : blocked?.until;
  if (dueAt && dueAt > Date.now()) return { dueAt };
  const earlier = all.slice(0, doc.value.number - 1).map(({ value }) => value);
  const claim = await leaseJob(services, session, doc, earlier, claimant);
  await wakeOwners(services, session);
  return claim;
}

/**
 * A person may have aimed the pull request at another base. If it is to merge by itself, it must first be aimed back,
 * and would then bring along whatever it had taken from that other base.
 */
async function findBase(services: Services, { lane, owner, base: first }: JobSession) {
  const task = lane ? undefined : (await tasks.read(services, owner))?.value;
  const base = task?.pull?.baseBranch ?? first;
  return { base, may_merge_base: base === first || !task?.policy.auto_merge };
}

async function leaseJob(
  services: Services,
  session: JobSession,
  doc: Doc<Job>,
  earlier: Job[],
  { runner, process }: Claimant,
): Promise<Claim> {
  const job = doc.value;
  // The same process never got our answer, so it gets the same lease again.
  const ownLease = job.lease?.runner === runner && job.lease.process === process ? job.lease : undefined;
  const deaths = job.deaths + (job.lease && !ownLease ? 1 : 0);
  if (deaths > 1) {
    const end = { at: Date.now(), failure: DIED_TWICE, forGood: true };
    await doc.save({ ...job, deaths, lease: undefined, end });
    return { dueAt: Date.now() };
  }
  let readToken: string | undefined;
  try {
    readToken = await services.github(session.owner.repo).readOnlyToken();
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    const cause = error.needsPerson ? 'machine' : 'outage';
    const blocked = blockedBy({ cause, reason: error.message }, job, services.settings);
    await doc.save({ ...job, deaths, lease: undefined, blocked });
    return { dueAt: blocked.until };
  }
  const [prompts, base] = await Promise.all([promptsOf(services, session, job, earlier), findBase(services, session)]);
  const lease = { id: ownLease?.id ?? randomUUID(), runner, process, until: Date.now() + LEASE_SECONDS * SECOND };
  await doc.save({ ...job, deaths, lease });

  const { job_minutes, lane_minutes } = services.settings;
  const { id, agent, owner, cloneUrl, branch, commit, pull, check } = session;
  return {
    job: {
      ...{ id: jobId(id, job.number), lease: lease.id, session: id, number: job.number, agent, kind: job.kind },
      ...{ repo: owner.repo, clone_url: cloneUrl, read_token: readToken, branch, commit, pull, check },
      ...prompts,
      ...base,
      merges_base: job.mergesBase ?? false,
      pushed: earlier.findLast(({ onBranch }) => onBranch)?.number ?? 0,
      minutes: job.kind === 'review' ? Math.min(job_minutes, lane_minutes) : job_minutes,
    },
  };
}
