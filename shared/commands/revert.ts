import { isPermanent, UserError } from '../base/errors.ts';
import type { PullRequest } from '../github/github.ts';
import type { Services } from '../services/services.ts';
import type { Doc } from '../store/doc.ts';
import { wordingOfRevert } from '../task/coding/push/wording.ts';
import { pullFrom } from '../task/pull/pull.ts';
import { requireSameWait, type Seen } from '../task/pull/seen.ts';
import { taskRefusal } from '../task/record/actions.ts';
import { saveTask } from '../task/record/save.ts';
import { fullId, type Task } from '../task/record/task.ts';
import { callOnce, forgetIntent } from '../worker/intent.ts';
import { actOnTask } from './act-on-task.ts';

const CAUSE = 'revert';

/** `revert`: opens the pull request that undoes the task's merge, once, and gives its address. */
export const revertTask = (services: Services, doc: Doc<Task>, by: string, seen: Seen = {}) =>
  actOnTask(services, doc, async () => {
    const task = doc.value;
    if (task.status !== 'merged' || !task.pull)
      throw taskRefusal(task, `has merged nothing to revert: it is ${task.status}.`, ['show', 'cancel']);
    if (task.revert)
      return requireNotClosed(await services.github(task.repo).pull(pullFrom({ url: task.revert }).number));
    requireSameWait(task, seen);
    const url = await openRevert(services, doc, task.pull.number, by);
    // Its watch may have ended, but a dependant that waits for another task too must not start on a change that is to go.
    const watching = { followsBase: true, startedNext: undefined, wait: { kind: 'reverting', url } } as const;
    await saveTask(services, doc, { ...watching, revert: url }, { text: `${url} undoes it.`, by });
    return url;
  });

function requireNotClosed({ state, url }: PullRequest): string {
  if (state === 'closed')
    throw new UserError('conflict', `${url} would undo it, and was closed. Reopen that on GitHub.`);
  return url;
}

async function openRevert(services: Services, doc: Doc<Task>, number: number, by: string): Promise<string> {
  const github = services.github(doc.value.repo);
  const pull = await github.pull(number);
  const find = async () => (await github.findRevert(pull))?.url;
  // GitHub's own button may have been quicker, and a second call may open a second pull request.
  const known = await github.findRevert(pull);
  if (known) return requireNotClosed(known);

  const call = () => github.revertPull(number, wordingOfRevert(doc.value, number, by));
  const outcome = await callOnce(doc, CAUSE, { call, find }).catch((error: unknown) => {
    if (!isPermanent(error)) throw error;
    throw new UserError(
      'conflict',
      `${fullId(doc.value)} was not reverted, so revert #${number} by hand. ${error.message}`,
    );
  });
  if (outcome.state === 'done') return outcome.result;
  if (outcome.state === 'open')
    throw new UserError(
      'conflict',
      'GitHub has not said whether it opened the pull request. Try again in two minutes.',
    );
  await forgetIntent(doc, CAUSE);
  return openRevert(services, doc, number, by);
}
