/** The work that a runner's session belongs to. */

import pMap from 'p-map';
import { isArchived, isOpen, type JobSession, jobSessions, listJobs } from '../../agents/jobs.ts';
import { DAY, since } from '../../base/time.ts';
import { readThread } from '../../review/records.ts';
import type { Services } from '../../services/services.ts';
import { isDelivered } from '../../task/record/graph.ts';
import { followsSession, hasEnded } from '../../task/record/status.ts';
import { tasks } from '../../task/record/stored.ts';
import { createCause } from '../../task/record/task.ts';
import { wake } from '../../worker/workers.ts';

/** A failed task can still be sent a message, which its agent answers best in the clone that it left. */
const KEPT_AFTER_FAILURE_MS = 3 * DAY;

/** A later review of the pull request may have taken a lane over, so that one is woken too. */
export async function wakeOwners(services: Services, { owner, pull }: JobSession): Promise<void> {
  await wake(services, owner);
  const latest = pull && (await readThread(services, owner.repo, pull)).value.review;
  if (latest && latest !== owner.id) await wake(services, { ...owner, id: latest });
}

/** A job can be stored just after the archive that was to end its session. Nobody would push what it made. */
export async function isFollowed(services: Services, { id, lane, owner }: JobSession): Promise<boolean> {
  if (lane) return true;
  const task = (await tasks.read(services, owner))?.value;
  if (task?.status === 'dispatching') return task.intents[createCause(task)]?.marker === id;
  return task?.session?.id === id && followsSession(task.status);
}

async function isSessionOver(services: Services, id: string): Promise<boolean> {
  const session = (await jobSessions.read(services, id))?.value;
  if (!session) return true;
  const all = (await listJobs(services, id)).map(({ value }) => value);
  if (all.some((job) => isOpen(session, job))) return false;
  if (session.lane || isArchived(session, all)) return true;
  const task = (await tasks.read(services, session.owner))?.value;
  if (!task || isDelivered(task)) return true;
  return hasEnded(task.status) && since(Date.parse(task.updatedAt)) > KEPT_AFTER_FAILURE_MS;
}

/** Those whose folders a runner need not keep. */
export async function listEndedSessions(services: Services, ids: string[]): Promise<string[]> {
  const over = await pMap(ids, (id) => isSessionOver(services, id), { concurrency: 8 });
  return ids.filter((_, index) => over[index]);
}
