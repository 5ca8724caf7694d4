import { shortSha } from '../base/text.ts';
import type { Services } from '../services/services.ts';
import type { Doc } from '../store/doc.ts';
import { readPullFacts } from '../task/coding/repair.ts';
import { holdsAnything } from '../task/merging/holds.ts';
import { readMergeFacts } from '../task/merging/merge-facts.ts';
import { requireOpenPull, requireSameWait, type Seen } from '../task/pull/seen.ts';
import { standingOf, taskRefusal } from '../task/record/actions.ts';
import { saveTask } from '../task/record/save.ts';
import type { Task } from '../task/record/task.ts';
import { describeWait, holdsItsChange } from '../waits/wait.ts';
import { actOnTask } from './act-on-task.ts';

/** `tree` is the change to CI's files that the person saw, or its start. */
type SeenHold = Seen & { tree?: string };

const MOST_RELEASED_REMARKS = 200;

/** `release`: lifts whichever hold the task has, as far as the person can have seen it. */
export const releaseTask = (services: Services, doc: Doc<Task>, by: string, seen: SeenHold) =>
  actOnTask(services, doc, () => {
    const { status, pull } = doc.value;
    if (status === 'awaiting_release' || seen.tree) return releasePush(services, doc, by, seen);
    if (status === 'merged' && standingOf(doc.value).mayRelease && !seen.head)
      return releaseDependants(services, doc, by, seen);
    if (status === 'merged' || !pull) throw nothingHeld(doc.value);
    return releaseMerge(services, doc, by, seen);
  });

const nothingHeld = (task: Task) =>
  taskRefusal(task, `has no change that waits for a release: it is ${task.status}.`, ['show']);

async function releasePush(services: Services, doc: Doc<Task>, by: string, { tree, waitId, head, at }: SeenHold) {
  const task = doc.value;
  const { held, status, overrides, fixing } = task;
  if (status !== 'awaiting_release' || !held || task.cancelledBy) throw nothingHeld(task);
  if (head !== undefined || at !== undefined)
    throw taskRefusal(task, "holds a change to CI's files that is not on GitHub yet. Read it first.", [
      'show',
      'release',
    ]);
  if (tree && !held.tree.startsWith(tree.toLowerCase()))
    throw taskRefusal(task, `now holds another change, ${shortSha(held.tree)}, which you may not have seen.`, ['show']);
  requireSameWait(task, { waitId });
  const text = `${by} released a change to CI's files (tree ${shortSha(held.tree)})`;
  const note = { text: `Released ${shortSha(held.tree)}.`, by };
  const nextStatus = fixing ? 'needs_fix' : 'in_progress';
  await saveTask(services, doc, { status: nextStatus, released: held.tree, overrides: [...overrides, text] }, note);
}

async function releaseMerge(services: Services, doc: Doc<Task>, by: string, seen: Seen) {
  const pull = await requireOpenPull(services, doc, seen);
  const task = doc.value;
  requireSameWait(task, { waitId: seen.waitId });
  const { hold } = await readMergeFacts(services, task, await readPullFacts(services, task, pull));
  if (hold?.kind !== 'held') throw nothingHeld(task);
  // Under `advance`, and before the review has passed, no hold is on show.
  const shown = task.wait?.kind === 'held' ? task.wait : undefined;
  const remarks = hold.remarks.filter(({ id, at }) =>
    seen.at === undefined ? (shown?.remarks.some((one) => one.id === id) ?? true) : Date.parse(at) <= seen.at,
  );
  const liftsChange = holdsItsChange(hold) && (shown ? holdsItsChange(shown) : standingOf(task).mayMerge);
  const left = {
    ...hold,
    remarks: hold.remarks.filter((one) => !remarks.includes(one)),
    ...(liftsChange && { files: [], loosened: undefined }),
  };
  if (remarks.length === 0 && !liftsChange)
    throw taskRefusal(task, `has nothing that you can release yet. ${describeWait(hold)}`, ['show']);

  const lifted = [
    ...remarks.map((remark) => `${remark.by}'s comment`),
    ...(liftsChange && hold.files.length > 0 ? [`the change to hold_paths in ${shortSha(pull.head)}`] : []),
    ...(liftsChange && hold.loosened ? [`the loosened test command in ${shortSha(pull.head)}`] : []),
  ].join(' and ');
  const changes = {
    releasedRemarks: [...(task.releasedRemarks ?? []), ...remarks.map(({ id }) => id)].slice(-MOST_RELEASED_REMARKS),
    releasedHead: liftsChange ? pull.head : task.releasedHead,
    overrides: [...task.overrides, `${by} released ${lifted}`],
    ...(shown && { wait: holdsAnything(left) ? left : undefined }),
  };
  await saveTask(services, doc, changes, { text: `Released ${lifted}.`, by });
}

async function releaseDependants(services: Services, doc: Doc<Task>, by: string, { waitId }: Seen) {
  requireSameWait(doc.value, { waitId });
  const overrides = [...doc.value.overrides, `${by} went on without the base's CI`];
  const note = { text: "No longer waiting for the base's CI.", by };
  await saveTask(services, doc, { followsBase: undefined, wait: undefined, trouble: undefined, overrides }, note);
}
