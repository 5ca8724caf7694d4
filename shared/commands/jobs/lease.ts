/** What a runner does under its lease: it reports progress, and hands in the result. */

import {
  type Job,
  type JobEnd,
  type JobSession,
  jobSessions,
  jobs,
  sessionOfJob,
  sessionPartition,
  wasStopped,
} from '../../agents/jobs.ts';
import { type JobResult, LEASE_SECONDS } from '../../agents/protocol.ts';
import { UserError } from '../../base/errors.ts';
import { type Keys, redact } from '../../base/keys.ts';
import { LIMITS } from '../../base/limits.ts';
import { SECOND } from '../../base/time.ts';
import { cleanRun } from '../../review/check/log.ts';
import { maskCredentials } from '../../review/findings/secrets/credentials.ts';
import { maskSecrets } from '../../review/scanner/secrets.ts';
import type { Services } from '../../services/services.ts';
import { retryOnConflict } from '../../store/doc.ts';
import { putLarge } from '../../store/large.ts';
import { findRefusal } from '../../task/coding/push/refusal.ts';
import { blockedBy } from './blocked.ts';
import { addToLog } from './log.ts';
import { wakeOwners } from './owners.ts';

type Done = Extract<JobResult, { outcome: 'done' }>;

async function readJob(services: Services, id: string, lease: string) {
  const [session, doc] = await Promise.all([jobSessions.read(services, sessionOfJob(id)), jobs.read(services, id)]);
  if (!session || !doc) return;
  const isLeased = doc.value.lease?.id === lease && !wasStopped(session.value, doc.value);
  return { session: session.value, doc, isLeased };
}

/** False when the lease is over. One that has merely run out, as in a laptop's sleep, is renewed. */
export async function renewLease(services: Services, id: string, lease: string, lines: string[]): Promise<boolean> {
  const renewed = await retryOnConflict(services, async () => {
    const found = await readJob(services, id, lease);
    if (!found?.isLeased || !found.doc.value.lease) return;
    const job = found.doc.value;
    const until = Date.now() + LEASE_SECONDS * SECOND;
    const loggedLines = job.loggedLines + lines.length;
    await found.doc.save({ ...job, lease: { ...found.doc.value.lease, until }, loggedLines });
    return { session: found.session, room: LIMITS.logLinesPerJob - job.loggedLines };
  });
  if (renewed && renewed.room > 0) {
    const isFull = lines.length >= renewed.room;
    const kept = isFull ? [...lines.slice(0, renewed.room), '(The rest is left out.)'] : lines;
    await addToLog(services, renewed.session, kept);
  }
  return renewed !== undefined;
}

export async function acceptResult(services: Services, id: string, lease: string, result: JobResult): Promise<void> {
  const session = await retryOnConflict(services, async () => {
    const found = await readJob(services, id, lease);
    // A repeat wakes the owner again, since the first call may have died before it could.
    if (found?.doc.value.end?.lease === lease) return found.session;
    if (!found?.isLeased)
      throw new UserError('conflict', `That lease on job ${id} is over, so its result is not taken.`);
    const { session, doc } = found;
    const cost = result.outcome === 'interrupted' ? undefined : result.cost_usd;
    const costUsd = cost === undefined ? doc.value.costUsd : (doc.value.costUsd ?? 0) + cost;
    const changes = await changesFrom(services, session, doc.value, result, lease);
    await doc.save({ ...doc.value, lease: undefined, blocked: undefined, costUsd, ...changes });
    return session;
  });
  await wakeOwners(services, session);
}

async function changesFrom(
  services: Services,
  session: JobSession,
  job: Job,
  result: JobResult,
  lease: string,
): Promise<Partial<Job>> {
  const keys = await services.keys.read();
  switch (result.outcome) {
    case 'interrupted':
      return {};
    case 'blocked':
      return {
        blocked: blockedBy({ ...result, reason: maskCredentials(result.reason, keys) }, job, services.settings),
      };
    case 'failed': {
      const { reason, timed_out: timedOut, for_good: forGood } = result;
      const words = await storeWords(services, session, result, keys);
      return { end: { at: Date.now(), lease, failure: maskCredentials(reason, keys), timedOut, forGood, words } };
    }
    case 'done': {
      const words = await storeWords(services, session, result, keys);
      const made = job.kind === 'code' && (await storeChange(services, session, result, keys, lease));
      const runs = job.kind === 'check' && result.runs?.map((run) => cleanRun(run, keys));
      const stored = runs ? await putLarge(services, sessionPartition(session.id), runs) : undefined;
      return { end: { at: Date.now(), lease, words, runs: stored, ...made } };
    }
  }
}

async function storeWords(
  services: Services,
  { id, lane }: JobSession,
  { words = '' }: { words?: string },
  keys: Keys,
) {
  // A report is JSON, which the rules for a log's credentials could break.
  const clean = lane ? maskSecrets(redact(words, keys)) : maskCredentials(words, keys);
  return clean ? putLarge(services, sessionPartition(id), clean) : undefined;
}

/** It is checked before it is stored, so that no secret reaches the table. */
async function storeChange(
  services: Services,
  { id, owner }: JobSession,
  { change, refusal: runnersRefusal }: Done,
  keys: Keys,
  lease: string,
): Promise<Pick<JobEnd, 'change' | 'refusal'>> {
  const refusal = runnersRefusal ?? (change && (await findRefusal(services.github(owner.repo), change, keys)));
  if (refusal) return { refusal: maskCredentials(refusal, keys) };
  return { change: change && (await putLarge(services, sessionPartition(id), change, lease)) };
}
