/** A run's tasks as a graph. Every rule here is pure, and `all` is the run's tasks in the plan's order. */
import type { Wait } from '../../waits/wait.ts';
import { wantsPullRequest } from './parts/run.ts';
import { hasEnded, hasFailed, hasSucceeded, type RunStatus } from './status.ts';
import type { Task } from './task.ts';

type Node = Pick<Task, 'id' | 'dependsOn' | 'needsPlan'>;

/** The ids that the task waits for. One that names none, as an imported one does, follows the task before it. */
export function dependenciesOf(task: Node, all: readonly Node[]): string[] {
  const place = all.findIndex(({ id }) => id === task.id);
  const earlier = all.slice(0, place);
  // While the first task still holds the whole request, the plan may be only partly stored.
  const unplanned = earlier.filter(({ needsPlan }) => needsPlan).map(({ id }) => id);
  return [...new Set([...(task.dependsOn ?? earlier.slice(-1).map(({ id }) => id)), ...unplanned])];
}

/** The tasks that are reached from `task` by one or more steps. */
function reach<T extends Node>(task: T, step: (from: T) => T[]): T[] {
  const found = new Set(step(task));
  for (const one of found) for (const next of step(one)) found.add(next);
  return [...found];
}

function linksIn<T extends Node>(all: readonly T[]) {
  const dependencies = new Map(all.map((task) => [task.id, dependenciesOf(task, all)]));
  return (dependant: T, dependency: T) => dependencies.get(dependant.id)?.includes(dependency.id);
}

/** The tasks that this one waits for, directly or through others. */
export function upstreamOf<T extends Node>(task: T, all: readonly T[]): T[] {
  const dependsOn = linksIn(all);
  return reach(task, (from) => all.filter((other) => dependsOn(from, other)));
}

/** The tasks that wait for this one, directly or through others. */
export function dependantsOf<T extends Node>(task: T, all: readonly T[]): T[] {
  const dependsOn = linksIn(all);
  return reach(task, (from) => all.filter((other) => dependsOn(other, from)));
}

/** Whether the base can move under the task because of its own run. */
export const runsBesideOthers = (task: Node, all: readonly Node[]) =>
  upstreamOf(task, all).length + dependantsOf(task, all).length < all.length - 1;

export const isDelivered = (task: Task) =>
  task.status === 'merged' || (task.status === 'completed' && !wantsPullRequest(task));

const letsDependantsStart = (task: Task) => isDelivered(task) && !task.followsBase;

const unmetDependencies = (task: Task, all: readonly Task[]) =>
  dependenciesOf(task, all).filter((id) => !all.some((other) => other.id === id && letsDependantsStart(other)));

/** Whether the task has yet to start, and all that it depends on has merged. */
export const isReady = (task: Task, all: readonly Task[]) =>
  task.status === 'planned' && unmetDependencies(task, all).length === 0;

export const isUnfinished = ({ status }: Task) => !hasEnded(status) && status !== 'completed';

/** Which tasks a planned task waits for, and which of those will not merge by themselves. */
export function waitForDependencies(task: Task, all: readonly Task[]): Wait {
  const tasks = unmetDependencies(task, all).map((id) => {
    const other = all.find((one) => one.id === id);
    return other
      ? { id, title: other.title, ended: hasEnded(other.status) && !other.followsBase ? other.status : undefined }
      : { id, ended: 'deleted' };
  });
  const haveMerged = tasks.length > 0 && tasks.every(({ id }) => all.find((one) => one.id === id)?.followsBase);
  const until = haveMerged ? "pass the base's CI" : wantsPullRequest(task) ? 'merge' : 'complete';
  return { kind: 'dependencies', tasks, until };
}

/** A run has failed only once nothing else in it can move. */
export function runStatus(all: readonly Task[]): RunStatus {
  const statuses = all.filter(({ dropped }) => !dropped).map(({ status }) => status);
  const canMove = (task: Task) => (task.status === 'planned' ? isReady(task, all) : isUnfinished(task));
  if (statuses.some(hasFailed)) return all.some(canMove) ? 'running' : 'failed';
  if (statuses.every(hasSucceeded)) return 'completed';
  if (statuses.every((status) => status === 'planned')) return 'planned';
  return statuses.every((status) => hasSucceeded(status) || status === 'cancelled') ? 'cancelled' : 'running';
}
