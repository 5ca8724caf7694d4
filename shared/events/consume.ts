import { ServiceError } from '../errors.ts';
import { readThread } from '../review/records.ts';
import type { Services } from '../services.ts';
import { allowsRepo, listsRepo } from '../settings.ts';
import { syncTask } from '../task/advance.ts';
import { route } from '../task/route.ts';
import { links, subjectOf, tasks } from '../task/task.ts';
import { DAY, since } from '../time.ts';
import { patienceFor } from '../worker/run-step.ts';
import { wake } from '../worker/workers.ts';
import type { Hint } from './hint.ts';
import { obeyComment } from './obey.ts';
import { startFromIssue, watchPull } from './triggers.ts';

/** The longest delay that SQS allows. */
const MOST_DELAY_SECONDS = 900;
/** After that a hint goes to the dead-letter queue, whose alarm tells somebody. */
const PATIENCE_MS = 3 * DAY;

/** A trigger that has more to do later returns the seconds until then. */
export type Later = number | undefined;

/** An event is a hint: whoever acts on it reads GitHub afresh, so repeats and disorder do no harm. */
export async function consume(services: Services, hint: Hint): Promise<void> {
  if (!allowsRepo(services.settings, hint.repo)) return;
  let later: Later;
  try {
    const owned = await wakeOwner(services, hint);
    if (listsRepo(services.settings.triggers.repositories, hint.repo)) later = await trigger(services, hint, owned);
  } catch (error) {
    if (since(hint.receivedAt) > PATIENCE_MS) throw error;
    const { seconds, reason } = patienceFor(services, error);
    services.log('warn', reason, { repo: hint.repo, hint: hint.kind });
    later = error instanceof ServiceError && error.permanent ? undefined : seconds;
  }
  if (later !== undefined) await services.enqueue(hint, Math.min(Math.ceil(later), MOST_DELAY_SECONDS));
}

/** Whether a task owns what the event is about. */
async function wakeOwner(services: Services, hint: Hint): Promise<boolean> {
  const { repo } = hint;
  let id: string | undefined;
  if (hint.kind === 'commit') id = (await links.read(services, { repo, to: `commit#${hint.sha}` }))?.value;
  if (hint.kind === 'pull') {
    id = (await readThread(services, repo, hint.number)).value.task;
    if (!id && hint.session) id = (await links.read(services, { repo, to: `session#${hint.session}` }))?.value;
  }
  const doc = id && (await tasks.read(services, { repo, id }));
  if (!doc) return false;
  // A task that is only watched for a late or reopened pull request has no worker to look for it.
  if (route(doc.value, services.settings) === 'done') await syncTask(services, doc);
  else await wake(services, subjectOf(doc.value));
  return true;
}

function trigger(services: Services, hint: Hint, owned: boolean): Promise<Later> | undefined {
  if (hint.kind === 'label') return startFromIssue(services, hint);
  if (hint.kind === 'comment') return obeyComment(services, hint);
  if (hint.kind === 'pull' && !owned) return watchPull(services, hint);
}
