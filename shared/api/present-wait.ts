import { type ActionName, asCliCommand, type NextAction } from '../base/actions.ts';
import { iso } from '../base/time.ts';
import type { ReviewResult } from '../review/findings/result.ts';
import type { Services } from '../services/services.ts';
import { actionsOn } from '../task/record/actions.ts';
import { dependenciesOf, waitForDependencies } from '../task/record/graph.ts';
import { subjectOf, type Task } from '../task/record/task.ts';
import { currentWait, nextActionsOf, reasonOf, waitIdOf } from '../task/record/waiting.ts';
import { needsPerson, placeOfWait, type Wait } from '../waits/wait.ts';
import { bookingOf } from '../worker/ledger/bookings.ts';
import { readLedger, scheduleOf } from '../worker/ledger/record.ts';
import type { BoundAction, WaitView } from './wait-view.ts';

/** Gives a task what only its run and the ledger can say. That changes while the task does not, so it is never stored. */
export type Show = (task: Task, all: Task[]) => Task;

/** Reads the ledger once for all of `tasks`, and only if one of them waits for quota. */
export async function prepareToShow(services: Services, tasks: Task[]): Promise<Show> {
  const ledger = tasks.some(({ wait }) => wait?.kind === 'quota') && (await readLedger(services)).value;
  const bookings = ledger ? scheduleOf(services, ledger, Date.now()) : [];
  function waitOf(task: Task, all: Task[]): Wait | undefined {
    if (task.status === 'planned') return waitForDependencies(task, all);
    const booking = bookingOf(bookings, subjectOf(task));
    return task.wait?.kind === 'quota' && booking ? { ...task.wait, starts_at: iso(booking.startsAt) } : task.wait;
  }
  return (task, all) => ({ ...task, dependsOn: dependenciesOf(task, all), wait: waitOf(task, all) });
}

export function boundAction(next: NextAction<ActionName>): BoundAction {
  const { action, why, commit, tree, about, finding, pull: pull_request, skipReview } = next;
  const [command, skip_review] = [asCliCommand(next), skipReview || undefined];
  return { action, command, why, commit, tree, about, finding, pull_request, skip_review };
}

export function waitView(task: Task, result?: ReviewResult | null): WaitView {
  const wait = currentWait(task);
  const next_actions = nextActionsOf(task, result).map(boundAction);
  return {
    wait: wait ? { ...wait, needs_person: needsPerson(wait), is_queued: placeOfWait(wait) === 'queued' } : null,
    wait_id: waitIdOf(task),
    reason: reasonOf(task),
    starts_at: (wait && 'starts_at' in wait && wait.starts_at) || null,
    next_command: next_actions[0]?.command ?? null,
    next_actions,
    offered: actionsOn(task).map(({ action }) => action),
  };
}
