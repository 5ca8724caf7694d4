/** A red base holds many tasks, and is one piece of news. */

import { z } from 'zod';
import type { Services } from '../../services/services.ts';
import { collection } from '../../store/doc.ts';
import { startingWith } from '../../store/table.ts';
import { wake } from '../../worker/workers.ts';
import { tasks } from '../record/stored.ts';
import { fullId, type Task } from '../record/task.ts';

const MOST_WAITERS = 500;

const partition = (repo: string) => `red-bases#${repo}`;

/** The tasks that have met the branch red, first come first. An entry only says which task to read. */
const waiters = collection(z.array(z.string()), ({ repo, base }: { repo: string; base: string }) => ({
  pk: partition(repo),
  sk: base,
}));

async function stillWaits(services: Services, repo: string, id: string): Promise<boolean> {
  const kind = (await tasks.read(services, { repo, id }))?.value.wait?.kind;
  return kind !== undefined && ['base_red', 'base_running', 'broke_base', 'reverting'].includes(kind);
}

/** Lists the task among those that wait for the base, and says whether an earlier one has told people and still waits. */
export async function joinRedBase(services: Services, task: Task, base: string): Promise<boolean> {
  const [{ repo }, id] = [task, fullId(task)];
  const doc = await waiters.readOr(services, { repo, base }, []);
  await doc.update((ids) => (ids.includes(id) ? undefined : [...ids, id].slice(-MOST_WAITERS)));
  const gone: string[] = [];
  for (const earlier of doc.value) {
    if (earlier === id || (await stillWaits(services, repo, earlier))) break;
    gone.push(earlier);
  }
  if (gone.length > 0) await doc.update((ids) => ids.filter((one) => !gone.includes(one)));
  return doc.value[0] !== id;
}

/** For an event about a commit's CI. A task that waits for a person would otherwise see a repair only much later. */
export async function wakeForBase(services: Services, repo: string, commit: string): Promise<void> {
  for (const doc of await waiters.list(services, startingWith(partition(repo), ''))) {
    if (doc.value.length === 0 || (await services.github(repo).branchHead(doc.key.sk)) !== commit) continue;
    const gone: string[] = [];
    for (const id of doc.value) {
      if (await stillWaits(services, repo, id)) await wake(services, { kind: 'task', repo, id });
      else gone.push(id);
    }
    if (gone.length > 0) await doc.update((ids) => ids.filter((one) => !gone.includes(one)));
  }
}
