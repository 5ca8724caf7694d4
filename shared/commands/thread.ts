import type { PullRequest } from '../github/github.ts';
import { readThread, type Thread } from '../review/records.ts';
import type { Services } from '../services/services.ts';
import type { Doc } from '../store/doc.ts';
import { hasEnded } from '../task/record/status.ts';
import { tasks } from '../task/record/stored.ts';
import { sameRevision, type Task } from '../task/record/task.ts';

/** The task that was last linked to a pull request or an issue. */
export async function taskOfThread(services: Services, repo: string, number: number) {
  const { task } = (await readThread(services, repo, number)).value;
  return task ? tasks.read(services, { repo, id: task }) : undefined;
}

/** The task that a command about a pull request or an issue means. A retry or a cancel leaves a pull request with none. */
export async function taskOwningThread(services: Services, repo: string, number: number) {
  const doc = await taskOfThread(services, repo, number);
  return doc && owns(doc.value, number) ? doc : undefined;
}

const owns = ({ issue, pull, takenPull, status }: Task, number: number) =>
  issue === number || ((takenPull ?? pull)?.number === number && status !== 'cancelled');

/** For giving a pull request a task. Both come from one reading, so that a key made of `linked` is the same for all who find no `owner`. */
export async function readOwnership(services: Services, repo: string, number: number) {
  const { task: linked } = (await readThread(services, repo, number)).value;
  const last = linked ? await tasks.read(services, { repo, id: linked }) : undefined;
  // A task that has started again after a conflict closes its old pull request.
  const willClose = last?.value.restart?.pull === number && !hasEnded(last.value.status);
  return { linked, last: last?.value, owner: last && (owns(last.value, number) || willClose) ? last : undefined };
}

export const isAtRevision = ({ head, baseBranch }: PullRequest, given?: { head: string; baseBranch: string }) =>
  sameRevision({ head, baseBranch }, given);

/** Notes the pull request's head and base, and returns when we first saw them. A reopened one starts afresh. */
export async function noteSeen(thread: Doc<Thread>, pull: PullRequest): Promise<number> {
  const at = Date.now();
  const seen = pull.state === 'open' ? { head: pull.head, baseBranch: pull.baseBranch, at } : undefined;
  await thread.update((value) => (seen && isAtRevision(pull, value.seen) ? undefined : { ...value, seen }));
  return thread.value.seen?.at ?? at;
}
