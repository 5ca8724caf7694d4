import { ignoreFailures } from '../base/errors.ts';
import { MINUTE, since } from '../base/time.ts';
import { importSession } from '../commands/import-session.ts';
import type { Hint } from '../services/hint.ts';
import type { Services } from '../services/services.ts';
import { isInRepo, pullFrom } from '../task/pull/pull.ts';
import { bearsMarker } from '../worker/intent.ts';
import { githubCaller } from './hint.ts';

/** A session lists its pull request some time after GitHub shows it. */
const LISTED_WITHIN_MS = 10 * MINUTE;

/**
 * Makes a task of the session that opened this pull request, if we did not start it. Anybody can put a session's link in
 * a description, so the session must name the pull request too. `later`: it does not yet.
 */
export async function adoptSession(
  services: Services,
  { repo, number, receivedAt }: Hint & { kind: 'pull' },
  id: string,
): Promise<'adopted' | 'later' | 'no'> {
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
