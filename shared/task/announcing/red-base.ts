/** A red base holds many tasks, and is one piece of news. */

import { z } from 'zod';
import type { Services } from '../../services/services.ts';
import { collection } from '../../store/doc.ts';
import { startingWith } from '../../store/table.ts';
import type { Wait } from '../../waits/wait.ts';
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

/** Undefined once the task no longer waits for the base. */
async function checksAwaitedBy(services: Services, repo: string, id: string): Promise<string[] | undefined> {
  const wait = (await tasks.read(services, { repo, id }))?.value.wait;
  if (wait?.kind === 'base_red' || wait?.kind === 'base_running' || wait?.kind === 'broke_base') return wait.checks;
}

/** Lists the task among those that wait for the base, and says whether earlier ones have told people of these checks and still wait. */
export async function joinRedBase(services: Services, task: Task, { base, checks }: Wait<'base_red' | 'broke_base'>) {
  const [{ repo }, id] = [task, fullId(task)];
  const doc = await waiters.readOr(services, { repo, base }, []);
  await doc.update((ids) => (ids.includes(id) ? undefined : [...ids, id].slice(-MOST_WAITERS)));
  const untold = new Set(checks);
  const gone: string[] = [];
  for (const earlier of doc.value) {
    if (earlier === id || untold.size === 0) break;
    const told = await checksAwaitedBy(services, repo, earlier);
    if (!told) gone.push(earlier);
    for (const name of told ?? []) untold.delete(name);
  }
  if (gone.length > 0) await doc.update((ids) => ids.filter((one) => !gone.includes(one)));
  return untold.size === 0;
}

/** For an event about a commit's CI. A task that waits for a person would otherwise see a repair only much later. */
export async function wakeForBase(services: Services, repo: string, commit: string): Promise<void> {
  for (const doc of await waiters.list(services, startingWith(partition(repo), ''))) {
    if (doc.value.length === 0 || (await services.github(repo).branchHead(doc.key.sk)) !== commit) continue;
    const gone: string[] = [];
    for (const id of doc.value) {
      if (await checksAwaitedBy(services, repo, id)) await wake(services, { kind: 'task', repo, id });
      else gone.push(id);
    }
    if (gone.length > 0) await doc.update((ids) => ids.filter((one) => !gone.includes(one)));
  }
}
