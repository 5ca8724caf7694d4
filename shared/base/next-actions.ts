/** What a person can do next, as a value, and as the command that does it on the command line or in a comment. */

export interface NextAction {
  action:
    | 'status'
    | 'show'
    | 'wait'
    | 'advance'
    | 'approve'
    | 'send'
    | 'review'
    | 'retry'
    | 'cancel'
    | 'dismiss'
    | 'review-pass'
    | 'release'
    | 'merge';
  repo: string;
  /** `RUN_ID:TASK_ID`. */
  task?: string;
  /** The pull request, for an action that names no task. */
  pull?: number;
  /** The head that a pass or a merge holds for. */
  commit?: string;
  /** The held change that a release is for. */
  tree?: string;
  finding?: string;
  skipReview?: boolean;
  /** What it is good for, as a phrase that can stand before the command. */
  why: string;
}

export type Renderer = (next: NextAction) => string;

const words = (...parts: (string | false | 0 | undefined)[]) => parts.filter(Boolean).join(' ');

/** It names the repository, because run ids repeat across repositories and it may be pasted in any folder. */
export const asCliCommand: Renderer = ({ action, repo, task, pull, commit, tree, finding, skipReview }) =>
  words(
    `jules-agent ${action}`,
    task,
    action === 'status' && '--all',
    action === 'send' && '"MESSAGE"',
    action === 'dismiss' && `${finding ?? 'FINDING'} --reason "REASON"`,
    pull && `--pr ${pull}`,
    commit && `--commit ${commit}`,
    tree && `--tree ${tree}`,
    skipReview && '--skip-review',
    `--repo ${repo}`,
  );

/** A comment's place says which task it means. What no comment can do is given as the CLI's command. */
export const asCommentCommand: Renderer = (next) => {
  switch (next.action) {
    case 'approve':
    case 'review':
    case 'retry':
    case 'cancel':
      return `/jules-agent ${next.action}`;
    case 'send':
      return '/jules-agent send MESSAGE';
    case 'dismiss':
      return `/jules-agent dismiss ${next.finding ?? 'FINDING'} REASON`;
    case 'review-pass':
      return words('/jules-agent pass', next.commit);
    case 'merge':
      return words('/jules-agent merge', next.commit);
    default:
      return asCliCommand(next);
  }
};

/** One line for each action. Nothing follows a command on its line, so that it is easy to copy. */
export const actionLines = (actions: NextAction[], render: Renderer): string[] =>
  actions.map((next) => `${next.why}: ${render(next)}`);

export const listRunsAction = (repo: string): NextAction => ({ action: 'status', repo, why: 'List the runs' });
