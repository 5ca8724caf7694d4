import { readThread, type Thread } from '../../review/records.ts';
import type { Services } from '../../services/services.ts';
import { fullId, type TaskRef } from '../record/task.ts';

/**
 * Lets events and commands that name a pull request or an issue find the task.
 * One that `replaces` another inherits that one's findings and dismissals, but no review that could be carried.
 */
export async function linkThread(services: Services, task: TaskRef, number: number, replaces?: number): Promise<void> {
  const thread = await readThread(services, task.repo, number);
  const old = replaces ? (await readThread(services, task.repo, replaces)).value : undefined;
  const inherit = (value: Thread) =>
    old && {
      judged: old.judged ?? value.judged,
      unjudged: [...(old.unjudged ?? []), ...(value.unjudged ?? [])],
      dismissals: { ...old.dismissals, ...value.dismissals },
    };
  await thread.update((value) =>
    value.task === fullId(task) ? undefined : { ...value, ...inherit(value), task: fullId(task) },
  );
}
