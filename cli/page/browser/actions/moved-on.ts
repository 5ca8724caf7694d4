import { CallError, call } from '../data/api.ts';
import type { Decision } from './table.ts';

/**
 * The service itself refuses an action that names another commit, tree, plan or question than today's.
 * A next action that names none is refused here, once the task has another head or no longer offers it.
 */
export async function refuseIfMovedOn({ item, action: { action, commit, tree, about } }: Decision): Promise<void> {
  const isOffered = (task: { next_actions: { action: string }[] }) =>
    task.next_actions.some((next) => next.action === action);
  // `advance` is about the whole repository.
  if (commit || tree || about || action === 'advance' || !isOffered(item)) return;
  const now = await call('GET /v1/repos/{owner}/{name}/tasks/{task}', { repo: item.repo, task: item.id }, {});
  if (isOffered(now) && now.pull_request?.head_sha === item.pull_request?.head_sha) return;
  throw new CallError(409, 'The task has moved on since it was shown.');
}
