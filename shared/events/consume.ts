import { ignoreFailures, isPermanent } from '../base/errors.ts';
import { DAY, MINUTE, since } from '../base/time.ts';
import { importSession } from '../commands/import-session.ts';
import { syncTask } from '../commands/sync.ts';
import { readThread } from '../review/records.ts';
import type { Hint } from '../services/hint.ts';
import type { Services } from '../services/services.ts';
import { allowsRepo, listsRepo } from '../settings/settings.ts';
import { wakeForBase } from '../task/announcing/red-base.ts';
import { isInRepo, pullFrom } from '../task/pull/pull.ts';
import { isMergeOnly } from '../task/record/parts/run.ts';
import { tasks } from '../task/record/stored.ts';
import { links, subjectOf } from '../task/record/task.ts';
import { route } from '../task/route.ts';
import { bearsMarker } from '../worker/intent.ts';
import { decideBackoff } from '../worker/run-step.ts';
import { wake } from '../worker/workers.ts';
import { handleComment } from './comments.ts';
import { githubCaller, type RetrySeconds } from './hint.ts';
import { startFromFoundLabel, startFromLabel } from './label.ts';
import { watchStandalonePull } from './watch.ts';

/** The longest delay that SQS allows. */
const MOST_DELAY_SECONDS = 900;
/** After that a hint goes to the dead-letter queue, which has an alarm. */
const GIVE_UP_AFTER_MS = 3 * DAY;

/** An event is a hint: whoever acts on it reads GitHub afresh, so repeats and disorder do no harm. */
export async function consumeHint(services: Services, hint: Hint): Promise<void> {
  if (!allowsRepo(services.settings, hint.repo)) return;
  let retrySeconds: RetrySeconds;
  try {
    retrySeconds = await handleHint(services, hint);
  } catch (error) {
    if (since(hint.receivedAt) > GIVE_UP_AFTER_MS) throw error;
    const { seconds, reason } = decideBackoff(services, error);
    services.log('warn', reason, { repo: hint.repo, hint: hint.kind });
    retrySeconds = isPermanent(error) ? undefined : seconds;
  }
  if (retrySeconds !== undefined) await services.enqueue(hint, Math.min(Math.ceil(retrySeconds), MOST_DELAY_SECONDS));
}

async function handleHint(services: Services, hint: Hint): Promise<RetrySeconds> {
  const { repo } = hint;
  const triggered = listsRepo(services.settings.triggers.repositories, repo);
  const linked = async (to: `commit#${string}` | `session#${string}`) =>
    (await links.read(services, { repo, to }))?.value;
  switch (hint.kind) {
    case 'label':
      return triggered ? startFromLabel(services, hint) : undefined;
    case 'labelled':
      return triggered ? startFromFoundLabel(services, hint) : undefined;
    case 'comment':
      return triggered ? handleComment(services, hint) : undefined;
    case 'commit':
      await wakeTask(services, repo, await linked(`commit#${hint.sha}`));
      await wakeForBase(services, repo, hint.sha);
      return;
    case 'remark':
      await wakeTask(services, repo, (await readThread(services, repo, hint.number)).value.task);
      return;
    case 'pull': {
      const { task: id } = (await readThread(services, repo, hint.number)).value;
      const { session } = hint;
      const known = id ?? (session && (await linked(`session#${session}`)));
      if (session && !known && triggered && services.settings.triggers.adopt_sessions) {
        const outcome = await adoptSession(services, hint, session);
        if (outcome !== 'no') return outcome === 'later' ? services.settings.poll_seconds : undefined;
      }
      const task = await wakeTask(services, repo, known);
      // Any pull request can link to a session.
      const owned = task && task.status !== 'cancelled' && (task.pull?.number ?? hint.number) === hint.number;
      const neverHadWork = !id || (task !== undefined && isMergeOnly(task));
      return owned ? undefined : watchStandalonePull(services, hint, triggered && neverHadWork);
    }
  }
}

async function wakeTask(services: Services, repo: string, id: string | undefined) {
  const doc = id && (await tasks.read(services, { repo, id }));
  if (!doc) return;
  // A task that is only watched for a late or reopened pull request has no worker to look for it.
  if (route(doc.value, services.settings) === 'done') await syncTask(services, doc);
  else await wake(services, subjectOf(doc.value));
  return doc.value;
}

/** A session lists its pull request some time after GitHub shows it. */
const LISTED_WITHIN_MS = 10 * MINUTE;

/**
 * Makes a task of the session that opened this pull request, if we did not start it. Anybody can put a session's link in
 * a description, so the session must name the pull request too. `later`: it does not yet.
 */
async function adoptSession(services: Services, { repo, number, receivedAt }: Hint & { kind: 'pull' }, id: string) {
  const pull = await services.github(repo).pull(number);
  if (pull.state !== 'open' || pull.fromFork) return 'no';
  const session = await services.jules.getSession(id).catch(ignoreFailures('not_found'));
  if (!session || session.repo !== repo || session.archived || bearsMarker(session.title)) return 'no';
  if (!session.pullRequest) return since(receivedAt) < LISTED_WITHIN_MS ? 'later' : 'no';
  const opened = pullFrom(session.pullRequest);
  if (opened.number !== number || !isInRepo(opened, repo)) return 'no';

  // Nobody asked for this work, so it is always reviewed.
  const policy = { ...services.settings.triggers.policy, skip_review: false };
  await importSession(services, { repo, by: githubCaller(pull.author), policy, adopted: true }, id);
  return 'adopted';
}
