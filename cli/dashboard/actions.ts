import type { InboxItem } from '../../shared/api/inbox-view.ts';
import { ACTION_NAMES, type ActionName, waitIdFor } from '../../shared/base/actions.ts';
import { messageOf } from '../../shared/base/errors.ts';
import { shortSha } from '../../shared/base/text.ts';
import { hasFailed } from '../../shared/task/record/status.ts';
import { feedback } from '../commands/answer.ts';
import { remove } from '../commands/delete.ts';
import { next, retry } from '../commands/dispatch.ts';
import { followReview } from '../commands/follow-review.ts';
import { mayMerge, merge } from '../commands/merge.ts';
import { offers, type Shown, shownOf } from '../commands/pick.ts';
import { release } from '../commands/release.ts';
import { revert } from '../commands/revert.ts';
import { startForTask } from '../commands/review.ts';
import { approve, reviewPass, send } from '../commands/steer.ts';
import type { Context } from '../context.ts';
import { refOf, reviewLine, taskSummary } from '../describe/work.ts';
import { readTask } from '../reads.ts';
import { confirm } from '../ui.ts';

type Action = (ctx: Context, task: InboxItem) => Promise<void>;

/** Asks first, because one key does it, and binds the command to what was shown. */
const onHead =
  (verb: string, command: (ctx: Context, task: string, shown: Shown) => Promise<void>): Action =>
  async (ctx, listed) => {
    // The list can be seconds older than the detail view.
    const task = await readTask(ctx, listed.id);
    if (!task.pull_request) throw new Error(`${refOf(task)} has no pull request.`);
    const { url, number, head_sha } = task.pull_request;
    const message = `${verb} #${number}${head_sha ? ` at ${shortSha(head_sha)}` : ''}?`;
    if (await confirm(ctx.ui, { about: `${taskSummary(task)}\n${url}`, message })) {
      await command(ctx, refOf(task), shownOf(task));
    }
  };

const approvePlan: Action = async (ctx, task) => {
  const { plan } = await readTask(ctx, task.id);
  if (!plan) throw new Error(`No plan of ${task.id} waits for approval.`);
  if (await confirm(ctx.ui, { about: plan.text, message: 'Approve this plan?' })) {
    await approve(ctx, task.id, plan.id);
  }
};

const sendMessage: Action = async (ctx, task) => {
  const detail = await readTask(ctx, task.id);
  const about = [taskSummary(detail), (detail.plan ?? detail.question)?.text ?? ''].join('\n\n');
  const message = await ctx.ui.ask({ about, message: 'Message' });
  if (message.trim()) await send(ctx, task.id, message, waitIdFor(detail));
};

const revertMerge: Action = async (ctx, listed) => {
  const task = await readTask(ctx, listed.id);
  const effect = task.actions.find(({ action }) => action === 'revert')?.effect;
  if (!effect) throw new Error(`${listed.id} has merged nothing, or has a revert already.`);
  const question = { about: `${taskSummary(task)}\n\n${effect}`, message: `Revert #${task.pull_request?.number}?` };
  if (await confirm(ctx.ui, question)) await revert(ctx, listed.id, waitIdFor(task));
};

/** A review takes minutes, so it is followed while other keys work. */
const review: Action = async (ctx, task) => {
  startForTask(ctx, task.id, waitIdFor(task))
    .then((started) => followReview(ctx, started))
    .then(
      (ended) => ctx.ui.say(reviewLine(ended)),
      (error) => ctx.ui.note(`error: ${messageOf(error)}`),
    );
};

interface Key {
  key: string;
  label: string;
  act: Action;
  isOffered(task: InboxItem, ctx: Pick<Context, 'values'>): boolean;
}

/** Null where the dashboard leaves it to the command line. Enter shows a task. */
const ACTION_KEYS: Record<ActionName, (Omit<Key, 'isOffered'> & Partial<Key>) | null> = {
  approve: { key: 'a', label: 'approve', act: approvePlan },
  send: { key: 'e', label: 'message', act: sendMessage },
  review: { key: 'v', label: 'review', act: review },
  'review-pass': { key: 'P', label: 'pass', act: onHead('Pass', reviewPass) },
  merge: { key: 'm', label: 'merge', act: onHead('Merge', merge), isOffered: mayMerge },
  retry: { key: 't', label: 'retry', act: (ctx, task) => retry(ctx, task.id, waitIdFor(task)) },
  release: { key: 'R', label: 'release', act: (ctx, task) => release(ctx, task.id) },
  revert: { key: 'U', label: 'revert', act: revertMerge },
  ...{ show: null, advance: null, cancel: null, dismiss: null },
};

const mayStartNext = ({ status, run_size }: InboxItem) => status === 'planned' || (run_size > 1 && hasFailed(status));

/** What each key does to the selected task. The list can be behind, so the service has the last word. */
export const TASK_KEYS: Key[] = [
  ...ACTION_NAMES.flatMap((name) => (ACTION_KEYS[name] ? { isOffered: offers(name), ...ACTION_KEYS[name] } : [])),
  { key: 'f', label: 'feedback', act: (ctx, task) => feedback(ctx, task.id), isOffered: offers('send') },
  { key: 'n', label: 'next', act: (ctx, task) => next(ctx, task.run_id), isOffered: mayStartNext },
  { key: 'd', label: 'delete', act: (ctx, task) => remove(ctx, 'task', task.id), isOffered: () => true },
];
