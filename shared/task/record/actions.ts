import type { NextAction } from '../../base/next-actions.ts';
import { authorLabel } from './author.ts';
import { fullId, type Task } from './task.ts';

const WHY = {
  show: 'Read what happened',
  advance: 'Have the service go on',
  approve: 'Approve the plan',
  send: 'Tell the agent what to do',
  release: 'Let this change be pushed',
  review: 'Have the head reviewed',
  retry: 'Start again with a fresh session',
  cancel: 'Stop the task',
  dismiss: 'Set a wrong finding aside',
  'review-pass': 'Pass this commit yourself',
  merge: 'Merge this commit as it is',
};
export type TaskAction = keyof typeof WHY;

/** The named actions, bound to this task and its head. Those that the task cannot take are left out. */
export function actionsOn(task: Task, names: TaskAction[], finding?: string): NextAction[] {
  const { repo, pull, session, policy } = task;
  return names.flatMap((action): NextAction[] => {
    const anyTask = { action, repo, why: WHY[action] };
    const thisTask = { ...anyTask, task: fullId(task) };
    switch (action) {
      case 'advance':
        return [anyTask];
      case 'send':
        return session ? [{ ...thisTask, why: `Tell ${authorLabel(task)} what to do` }] : [];
      case 'release':
        return task.held ? [{ ...thisTask, tree: task.held.tree }] : [];
      case 'dismiss':
        return [{ ...anyTask, pull: pull?.number, finding }];
      case 'review-pass':
        return pull?.head ? [{ ...thisTask, commit: pull.head }] : [];
      case 'merge':
        return pull?.head ? [{ ...thisTask, commit: pull.head, skipReview: policy.skip_review }] : [];
      default:
        return [thisTask];
    }
  });
}
