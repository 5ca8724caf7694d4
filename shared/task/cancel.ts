import { tolerating, UserError } from '../errors.ts';
import type { Services } from '../services.ts';
import type { Doc } from '../store/doc.ts';
import { settle } from '../worker/intent.ts';
import { findMessage, findSession } from '../worker/jules-calls.ts';
import { readPull } from './pull.ts';
import { isResting } from './route.ts';
import { saveTask } from './save.ts';
import type { TaskOperation } from './step.ts';
import { createCause, fullId, mergesThatMayLand, newSession, type Task, tasksOfRun } from './task.ts';

/** Only a request: from here on no intent can be stored, and the worker does the rest. The tasks that depend on it go too. */
export async function requestCancel(services: Services, doc: Doc<Task>, by: string): Promise<void> {
  const task = doc.value;
  if (task.status === 'merged')
    throw new UserError('conflict', `${fullId(task)} is merged already. Revert it on GitHub if you need to.`);
  if (task.status === 'cancelled' || task.cancelledBy) return;
  const all = await tasksOfRun(services, task);
  for (const later of all.slice(all.findIndex(({ value }) => value.id === task.id) + 1)) {
    if (later.value.status === 'planned')
      await saveTask(
        services,
        later,
        { status: 'cancelled', reason: `${task.id} was cancelled.` },
        { text: 'Cancelled.', by },
      );
  }
  await saveTask(services, doc, { cancelledBy: by }, { text: 'Asked to cancel.', by });
}

/** The Cancel step. It also archives the session of a task that has ended while Jules was still working. */
export const cancel: TaskOperation = async (services, doc) => {
  const again = { seconds: services.settings.poll_seconds };
  const created = doc.value.session
    ? undefined
    : await settle(doc, createCause(doc.value), findSession(services.jules));
  if (created?.state === 'open') return again;
  const known = doc.value.session ?? (created?.state === 'done' ? newSession(created.result) : undefined);

  if (known) {
    // A message that lands after the archive would wake the session again.
    for (const { cause } of doc.value.outbox) {
      if ((await settle(doc, cause, findMessage(services.jules, known.id))).state === 'open') return again;
    }
    await services.jules.archive(known.id);
  }
  const session =
    known && (isResting(known) ? known : { ...known, state: 'PAUSED', awaited: undefined, overlapped: undefined });
  const task = doc.value;
  if (!task.cancelledBy || task.status === 'merged') {
    await saveTask(services, doc, { session, cancelledBy: undefined });
    return undefined;
  }

  const mergeMayLand = mergesThatMayLand(task).length > 0;
  const state = await pullState(services, task);
  if (state === 'open' && mergeMayLand) return again;
  const left = state === 'open' ? ' Its pull request is still open.' : '';
  const end =
    state === 'merged'
      ? { status: state, reason: 'It was merged before the cancel took effect.' }
      : { status: 'cancelled' as const, reason: `Cancelled by ${task.cancelledBy}.${left}` };
  await saveTask(services, doc, { ...end, session, cancelledBy: undefined });
  return undefined;
};

async function pullState(services: Services, task: Task) {
  const read = task.pull && (await readPull(services, task, task.pull).catch(tolerating('not_found', 'rejected')));
  return read?.pull.state;
}
