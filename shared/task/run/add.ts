/** Stores a new run and its tasks. Each write can be repeated. */

import { z } from 'zod';
import { UserError } from '../../base/errors.ts';
import { cut } from '../../base/text.ts';
import { iso } from '../../base/time.ts';
import type { Services } from '../../services/services.ts';
import { collection } from '../../store/doc.ts';
import { putLarge } from '../../store/large.ts';
import { findPause } from '../../worker/pauses.ts';
import { addToOpenWork } from '../../worker/workers.ts';
import { runsBesideOthers } from '../record/graph.ts';
import type { Origin } from '../record/parts/run.ts';
import { tasks } from '../record/stored.ts';
import {
  type Brief,
  type Run,
  type RunRef,
  runPartition,
  runs,
  subjectOf,
  Task,
  type TaskRef,
  taskPartition,
} from '../record/task.ts';
import { linkTasks } from './dependencies.ts';
import { briefFor, type PlannedTask, titleOf } from './plan.ts';

/** What all the tasks of a run have in common. */
type RunFields = RunRef &
  Origin &
  Pick<Task, 'owner' | 'base' | 'policy' | 'priority' | 'needsPlan'> & { title?: string };

/** The tasks of a new plan. One that runs beside others lands on a fresh base, so that it is tested with their changes. */
export function draftTasks(shared: RunFields, plan: PlannedTask[]) {
  const ids = plan.map((_, index) => taskId(index));
  const linked = linkTasks(plan, ids);
  return linked.map(({ planned, ...links }) => {
    const policy = runsBesideOthers(links, linked) ? { ...shared.policy, merge_fresh: true } : shared.policy;
    const title = shared.title ?? titleOf(planned.title);
    const task = { ...shared, ...links, policy, title, status: 'planned' as const };
    return { task, brief: briefFor(planned) };
  });
}

export async function addPlanned(services: Services, drafts: ReturnType<typeof draftTasks>): Promise<void> {
  for (const { task, brief } of drafts) {
    await addToOpenWork(services, subjectOf(task));
    await addTask(services, task, brief);
  }
}

type NewTask = TaskRef & Pick<Task, 'title' | 'owner' | 'policy' | 'status'> & Partial<z.input<typeof Task>>;

export async function addTask(services: Services, task: NewTask, brief: Brief) {
  const stored = {
    createdAt: iso(),
    updatedAt: iso(),
    pause: await findPause(services, task.repo),
    ...task,
    brief: await putLarge(services, taskPartition(task), brief),
  };
  return tasks.create(services, subjectOf(task), Task.parse(stored));
}

export async function addRun(services: Services, run: Omit<Run, 'excerpt' | 'request'>, request: string) {
  const ref = { repo: run.repo, runId: run.id };
  await runs.create(services, ref, {
    ...run,
    excerpt: cut(request, 2000),
    request: await putLarge(services, runPartition(ref), request),
  });
}

const counters = collection(z.int(), ({ repo, day }: { repo: string; day: string }) => ({
  pk: `counters#${repo}`,
  sk: day,
}));
/** The run that each idempotency key made. `asked` is a digest of the request, to notice a key that is used for another. */
const requestKeys = collection(
  z.object({ runId: z.string(), asked: z.string() }),
  ({ repo, key }: { repo: string; key: string }) => ({
    pk: `requests#${repo}`,
    sk: key,
  }),
);

/** The same key always gives the same run. Numbers count up through a day, and are never used twice. */
export async function runIdFor(services: Services, repo: string, key: string, asked = ''): Promise<string> {
  let known = await requestKeys.read(services, { repo, key });
  const day = iso().slice(0, 10).replaceAll('-', '');
  while (!known) {
    const counter = await counters.readOr(services, { repo, day }, 0);
    await counter.update((last) => last + 1);
    const runId = `run_${day}_${String(counter.value).padStart(3, '0')}`;
    const imported = await runs.read(services, { repo, runId });
    if (!imported) known = await requestKeys.create(services, { repo, key }, { runId, asked });
  }
  if (known.value.asked !== asked)
    throw new UserError('conflict', 'That idempotency key was used for another request. Send a new key.');
  return known.value.runId;
}

export const taskId = (index: number) => `TASK-${String(index + 1).padStart(3, '0')}`;
