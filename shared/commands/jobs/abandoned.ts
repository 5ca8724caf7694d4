/** A run that was stopped, or whose claim crashed, hands in nothing. Its job's record shows that it is over. */

import { jobSessions, jobs, sessionOfJob, wasStopped } from '../../agents/jobs.ts';
import { type Run, readUsage } from '../../agents/usage/record.ts';
import { endRun, type RunEnd } from '../../agents/usage/runs.ts';
import { since } from '../../base/time.ts';
import type { Services } from '../../services/services.ts';
import { chargeTask } from '../../task/record/charge.ts';
import { INTENT_TIMEOUT_MS } from '../../worker/intent.ts';

/** Undefined while it may still be running. */
async function findEnd(services: Services, { id, at, endsBy }: Run, holding: string[]): Promise<RunEnd | undefined> {
  if (endsBy) return endsBy < Date.now() ? { worked: true } : undefined;
  const [jobId = '', number] = id.split('#');
  if (holding.includes(jobId)) return;
  const [session, doc] = await Promise.all([
    jobSessions.read(services, sessionOfJob(jobId)),
    jobs.read(services, jobId),
  ]);
  if (!session || !doc) return { worked: true };
  const { runs, lease } = doc.value;
  const isStopped = wasStopped(session.value, doc.value);
  if (runs < Number(number)) return isStopped || since(at) > INTENT_TIMEOUT_MS ? { worked: false } : undefined;
  return isStopped || !lease || runs > Number(number) ? { worked: true } : undefined;
}

/** `holding` are jobs that are known to be running. */
export async function endAbandonedRuns(services: Services, holding: string[] = []): Promise<void> {
  for (const run of (await readUsage(services)).value.running) {
    const end = await findEnd(services, run, holding);
    if (end) await endRun(services, run.id, end, chargeTask);
  }
}
