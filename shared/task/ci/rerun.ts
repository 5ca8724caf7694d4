/** A red job may be flaky, so its workflow's failed jobs are run again, once. */

import { z } from 'zod';
import { isPermanent, ServiceError } from '../../base/errors.ts';
import { since } from '../../base/time.ts';
import type { Check, WorkflowRun } from '../../github/github.ts';
import type { Services } from '../../services/services.ts';
import { collection, retryOnConflict } from '../../store/doc.ts';
import { INTENT_TIMEOUT_MS } from '../../worker/intent.ts';

/** GitHub's call has no idempotency key, and many tasks can meet one red job of the base. So the call is stored first, under its run. */
const reruns = collection(
  z.object({ at: z.number(), wasRefused: z.boolean().optional() }),
  ({ repo, run }: { repo: string; run: number }) => ({ pk: `reruns#${repo}`, sk: String(run) }),
);

/** Only Actions lets us run a job again. A second run that somebody else started counts as ours. */
const mayRunAgain = (run: WorkflowRun | undefined): run is WorkflowRun =>
  run !== undefined && (run.attempt === 1 || run.isRunning);

export const mayAllRunAgain = (red: Check[]) => red.every(({ workflow }) => mayRunAgain(workflow?.run));

/** Whether each of the red checks has a second run to come or under way. If one has not, the failure stands. */
export async function runAgainOnce(services: Services, repo: string, red: Check[]): Promise<boolean> {
  if (!mayAllRunAgain(red)) return false;
  for (const run of new Map(red.map(({ workflow }) => [workflow?.run?.id, workflow?.run])).values()) {
    // GitHub refuses until the whole run has ended.
    if (run && !run.isRunning && !(await retryOnConflict(services, () => askOnce(services, repo, run.id))))
      return false;
  }
  return true;
}

async function askOnce(services: Services, repo: string, run: number): Promise<boolean> {
  const doc = await reruns.readOr(services, { repo, run }, { at: 0 });
  if (doc.isStored) return !doc.value.wasRefused && since(doc.value.at) <= INTENT_TIMEOUT_MS;
  await doc.save({ at: Date.now() });
  try {
    await services.github(repo).rerunFailedJobs(run);
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    if (error.failure === 'unclear' || /already running/i.test(error.message)) return true;
    if (!isPermanent(error)) {
      await doc.remove();
      throw error;
    }
    await doc.save({ ...doc.value, wasRefused: true });
    services.log('warn', `A red job was not run again. ${error.message}`, { repo });
    return false;
  }
  return true;
}
