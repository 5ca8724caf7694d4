/** Each merge puts every other pull request behind, so those that need a fresh base take turns, in one line for each base branch. */

import { z } from 'zod';
import { readLanes } from '../../review/lanes/lane.ts';
import type { Services } from '../../services/services.ts';
import { collection, type Doc } from '../../store/doc.ts';
import { waitsForDailyQuota } from '../../worker/ledger/bookings.ts';
import { wake } from '../../worker/workers.ts';
import { saveTask } from '../record/save.ts';
import { tasks } from '../record/stored.ts';
import { fullId, subjectOf, type Task } from '../record/task.ts';
import { currentReview } from '../reviewing/request-review.ts';
import { givesUpItsPlace, hasTurnExpired } from './landing-rules.ts';

/** It is the turn of the first task, and has been since `turnBegan`. */
const Line = z.object({ tasks: z.array(z.string()), turnBegan: z.number() });
type Line = z.infer<typeof Line>;

const lines = collection(Line, ({ repo, base }: { repo: string; base: string }) => ({ pk: `lines#${repo}`, sk: base }));
const readLine = (services: Services, repo: string, base: string) =>
  lines.readOr(services, { repo, base }, { tasks: [], turnBegan: 0 });

const withTasks = (line: Line, ids: string[]): Line => ({
  tasks: ids,
  turnBegan: ids[0] === line.tasks[0] ? line.turnBegan : Date.now(),
});

/**
 * Whether the task may update or merge now. If not, it is in the line, and is woken when its turn comes.
 * One that needs no fresh base joins only a line that others are in, since its merge would waste their update.
 */
export async function takeTurn(services: Services, doc: Doc<Task>, base: string, needsFreshBase: boolean) {
  const { repo } = doc.value;
  const id = fullId(doc.value);
  const line = await readLine(services, repo, base);
  if (!needsFreshBase && line.value.tasks.length === 0) return true;

  // The task's record comes first, because the others drop an entry that it does not bear out.
  await saveTask(services, doc, { line: base });
  await line.update((now) => (now.tasks.includes(id) ? undefined : withTasks(now, [...now.tasks, id])));
  for (let [first] = line.value.tasks; first && first !== id; [first] = line.value.tasks) {
    // A crash or a deletion can leave a task in the line that will never leave it.
    const task = (await tasks.read(services, { repo, id: first }))?.value;
    const isOver =
      task?.line !== base || hasTurnExpired(task, line.value.turnBegan) || (await losesPlace(services, task));
    if (!isOver) break;
    await removeFromLine(services, line, repo, first);
  }
  if (line.value.tasks[0] === id) return true;
  // Only `advance --auto-merge` moves such a task on, and it may not run again to use a later turn.
  if (!doc.value.policy.auto_merge) await leaveLine(services, doc);
  return false;
}

/** Lets the next task go ahead once this one has ended, or waits for a person or for quota. */
export async function leaveLineIfDue(services: Services, doc: Doc<Task>): Promise<void> {
  if (doc.value.line && (await losesPlace(services, doc.value))) await leaveLine(services, doc);
}

export async function leaveLine(services: Services, doc: Doc<Task>): Promise<void> {
  const { repo, line } = doc.value;
  if (!line) return;
  await removeFromLine(services, await readLine(services, repo, line), repo, fullId(doc.value));
  await saveTask(services, doc, { line: undefined });
}

const losesPlace = async (services: Services, task: Task) => givesUpItsPlace(task) || waitsForQuota(services, task);

async function waitsForQuota(services: Services, task: Task): Promise<boolean> {
  if (await waitsForDailyQuota(services, subjectOf(task))) return true;
  const review = task.status === 'reviewing' && (await currentReview(services, task));
  const lanes = review ? await readLanes(services, review) : [];
  return lanes.some(({ value }) => value.quotaRefusedAt && !value.session && !value.end);
}

async function removeFromLine(services: Services, line: Doc<Line>, repo: string, id: string): Promise<void> {
  const others = ({ tasks: ids }: Line) => ids.filter((other) => other !== id);
  const [before] = line.value.tasks;
  await line.update((now) => (now.tasks.includes(id) ? withTasks(now, others(now)) : undefined));
  const [next] = line.value.tasks;
  if (next && next !== before) await wake(services, { kind: 'task', repo, id: next });
}
