import type { Commit } from '../git.ts';
import type { CheckRun, Comment, Issue, Pull, Review, Status } from './model.ts';
import type { Repo } from './repo.ts';
import * as shapes from './shapes.ts';

function emit(repo: Repo, event: string, by: string, fields: object) {
  repo.webhooks.emit(event, { ...fields, repository: shapes.repository(repo), sender: shapes.user(by) }, repo.hooks);
}

export function push(repo: Repo, branch: string, before: Commit | undefined, after: Commit, by: string) {
  const head_commit = { id: after.sha, tree_id: after.treeSha, message: after.message, timestamp: after.date };
  emit(repo, 'push', by, {
    ref: `refs/heads/${branch}`,
    before: before?.sha ?? '0'.repeat(40),
    after: after.sha,
    created: !before,
    deleted: false,
    head_commit,
    commits: [head_commit],
    pusher: { name: by },
  });
}

export function pullRequest(repo: Repo, pull: Pull, action: string, by: string, details = {}) {
  emit(repo, 'pull_request', by, { action, number: pull.number, pull_request: shapes.pull(repo, pull), ...details });
}

export function pullRequestReview(repo: Repo, review: Review) {
  emit(repo, 'pull_request_review', review.author, {
    action: 'submitted',
    // Lower case here, and upper case over REST.
    review: { ...shapes.review(repo, review), state: review.state.toLowerCase() },
    pull_request: shapes.pull(repo, repo.pull(review.number)),
  });
}

export const labelled = (repo: Repo, name: string) => ({ label: shapes.label(repo, name) });

export function issues(repo: Repo, issue: Issue, action: string, by: string, details = {}) {
  emit(repo, 'issues', by, { action, issue: shapes.issue(repo, issue), ...details });
}

export function issueComment(repo: Repo, comment: Comment, action: string, by: string, details = {}) {
  const issue = shapes.issue(repo, repo.issue(comment.number));
  emit(repo, 'issue_comment', by, { action, issue, comment: shapes.comment(repo, comment), ...details });
}

export function checkRun(repo: Repo, run: CheckRun) {
  const action = run.status === 'completed' ? 'completed' : 'created';
  emit(repo, 'check_run', run.author, { action, check_run: shapes.checkRun(repo, run) });
}

export function status(repo: Repo, item: Status) {
  const commit = repo.at(item.sha);
  emit(repo, 'status', item.author, {
    ...shapes.status(repo, item),
    sha: item.sha,
    name: repo.name,
    commit: shapes.commit(repo, commit),
    branches: repo.branchNames(commit).map((name) => shapes.branch(repo, name)),
  });
}
