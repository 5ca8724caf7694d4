/** What a runner does under its lease: it reports progress, and hands in the result. */

import {
  type Job,
  type JobEnd,
  type JobSession,
  jobSessions,
  jobs,
  runId,
  sessionOfJob,
  sessionPartition,
  wasStopped,
} from '../../agents/jobs.ts';
import { type JobResult, LEASE_SECONDS } from '../../agents/protocol.ts';
import { nextBlock } from '../../agents/usage/blocks.ts';
import { jobCostOf } from '../../agents/usage/budget.ts';
import { endRun, type RunEnd } from '../../agents/usage/runs.ts';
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
import { chargeTask } from '../../task/record/charge.ts';
import { wakeSlotQueue } from '../../worker/slots.ts';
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
    return {
      session: found.session,
      agent: job.agent ?? found.session.agent,
      room: LIMITS.logLinesPerJob - job.loggedLines,
    };
  });
  if (renewed && renewed.room > 0) {
    const isFull = lines.length >= renewed.room;
    const kept = isFull ? [...lines.slice(0, renewed.room), '(The rest is left out.)'] : lines;
    await addToLog(services, { ...renewed.session, agent: renewed.agent }, kept);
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
    const changes = await changesFrom(services, session, doc.value, result, lease);
    // The run ends first. Once its lease is gone, it would be taken for one that reported nothing.
    await endRun(services, runId(id, doc.value.runs), runEndOf(result, await services.keys.read()), chargeTask);
    await doc.save({ ...doc.value, lease: undefined, block: undefined, ...changes });
    return session;
  });
  await wakeOwners(services, session);
  if (result.outcome === 'blocked') await wakeSlotQueue(services);
}

function runEndOf(result: JobResult, keys: Keys): RunEnd {
  if (result.outcome === 'interrupted') return { worked: true };
  const { cost_usd: usd, worked = result.outcome !== 'blocked' } = result;
  if (result.outcome !== 'blocked') return { usd, worked, isServed: worked };
  const { cause, reason, resets_at, of_job } = result;
  if (cause === 'cap' || of_job) return { usd, worked };
  return { usd, worked, refusal: { cause, reason: maskCredentials(reason, keys), resets_at } };
}

/** An author goes on from where its share ran out. A reviewer starts again, so it needs a larger one. */
function afterCap({ settings }: Services, { kind, leastUsd = 0 }: Job, spent: number, lease: string): Partial<Job> {
  if (kind !== 'review') return {};
  if (leastUsd < settings.daily_budget_usd) return { leastUsd: 2 * Math.max(spent, leastUsd) };
  const failure = `This review alone costs more than daily_budget_usd, which is ${settings.daily_budget_usd}. Raise that.`;
  return { end: { at: Date.now(), lease, failure, forGood: true } };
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
    case 'blocked': {
      const { cause, reason, resets_at, of_job, cost_usd } = result;
      if (cause === 'cap')
        return afterCap(services, job, cost_usd || jobCostOf(services.settings, job.agent ?? ''), lease);
      const refusal = { cause, reason: maskCredentials(reason, keys), resets_at };
      return of_job || session.check ? { block: nextBlock(refusal, job.block, services.settings) } : {};
    }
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
