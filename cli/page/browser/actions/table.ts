/** The call by which the page carries out each row of the table of actions. */
import type { InboxItem } from '../../../../shared/api/inbox-view.ts';
import type { BoundAction } from '../../../../shared/api/wait-view.ts';
import { ACTIONS, type ActionName, waitIdFor } from '../../../../shared/base/actions.ts';
import { shortSha } from '../../../../shared/base/text.ts';
import { call } from '../data/api.ts';

/** An action and its task as they were on screen when the button was pressed. */
export interface Decision {
  item: InboxItem;
  action: Partial<BoundAction> & { action: ActionName };
}

interface Call {
  /** The label of the text that it needs. */
  field?: string;
  /** Gives the words to say afterwards. */
  perform(decision: Decision, text: string, key: string): Promise<string>;
}

const TASK = 'POST /v1/repos/{owner}/{name}/tasks/{task}';
const OVERRIDES = 'POST /v1/overrides/{owner}/{name}';
export const taskOf = ({ repo, id }: InboxItem) => ({ repo, task: id });

async function advance({ item }: Decision): Promise<void> {
  const input = { task: item.id, all: true, wait_id: waitIdFor(item) };
  const [result] = (await call('POST /v1/repos/{owner}/{name}/advance', { repo: item.repo }, input)).actions;
  if (result?.action === 'error') throw new Error(result.reason ?? '');
}

async function merge({ item, action: { commit, skip_review } }: Decision): Promise<string> {
  const route = skip_review ? (`${OVERRIDES}/tasks/{task}/merge` as const) : (`${TASK}/merge` as const);
  const { outcome, warnings } = await call(route, taskOf(item), { head_sha: commit, wait_id: item.wait_id });
  return [`${ACTIONS.merge.outcomes[outcome]}.`, ...warnings].join(' ');
}

/** For an action that has one outcome. */
const done = (
  name: Exclude<ActionName, 'show' | 'merge'>,
  perform: (...args: Parameters<Call['perform']>) => Promise<unknown>,
  field?: string,
): Call => ({
  field,
  perform: (...args) => perform(...args).then(() => ACTIONS[name].outcomes.done),
});

/** Null for one that is only a link to the task. */
export const CALLS: Record<ActionName, Call | null> = {
  show: null,
  advance: done('advance', advance),
  approve: done('approve', ({ item, action }) =>
    call(`${TASK}/approve`, taskOf(item), { plan_id: action.about, wait_id: waitIdFor(item) }),
  ),
  send: done(
    'send',
    ({ item, action: { about } }, message, idempotency_key) =>
      call(`${TASK}/send`, taskOf(item), { message, idempotency_key, about, wait_id: waitIdFor(item) }),
    'Message',
  ),
  release: done('release', ({ item, action: { tree, commit } }) =>
    call(`${OVERRIDES}/tasks/{task}/release`, taskOf(item), { tree, head_sha: commit, wait_id: item.wait_id }),
  ),
  review: done('review', ({ item }) => call(`${TASK}/review`, taskOf(item), { wait_id: waitIdFor(item) })),
  retry: done('retry', ({ item }) => call(`${TASK}/retry`, taskOf(item), { wait_id: waitIdFor(item) })),
  cancel: done('cancel', ({ item }) => call(`${TASK}/cancel`, taskOf(item), { wait_id: waitIdFor(item) })),
  dismiss: done(
    'dismiss',
    ({ item, action: { finding = '', pull_request } }, reason) =>
      call(`${OVERRIDES}/dismissals`, { repo: item.repo }, { finding, reason, pull_request, wait_id: waitIdFor(item) }),
    'Why it does not hold',
  ),
  'review-pass': done('review-pass', ({ item, action }) =>
    call(`${OVERRIDES}/tasks/{task}/review-pass`, taskOf(item), { head_sha: action.commit, wait_id: item.wait_id }),
  ),
  merge: { perform: merge },
  revert: done('revert', ({ item }) => call(`${TASK}/revert`, taskOf(item), { wait_id: waitIdFor(item) })),
};

/** A merge that is not the task's first action goes past something, such as red CI. */
export const isGrave = ({ item, action }: Decision): boolean =>
  action.action === 'merge'
    ? Boolean(action.skip_review) || item.next_actions[0]?.action !== 'merge'
    : Boolean(ACTIONS[action.action].isGrave);

export function labelOf({ action, commit, skip_review }: Decision['action']): string {
  return [ACTIONS[action].label, commit && shortSha(commit), skip_review && 'unreviewed'].filter(Boolean).join(' ');
}
