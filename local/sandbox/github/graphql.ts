import { z } from 'zod';
import { ok, type Reply, type Request } from '../http.ts';
import { input } from './call.ts';
import type { GitHub } from './github.ts';
import { enqueue, revertPull } from './merging.ts';
import type { Pull } from './model.ts';
import type { Repo } from './repo.ts';
import { ids } from './shapes.ts';

const Operation = z.object({ query: z.string(), variables: z.record(z.string(), z.unknown()).default({}) });
const MUTATION = /^mutation\b[^{]*\{\s*(\w+)\(input:/;

/** GraphQL reports a failure in the body of a 200. */
const failure = (type: string, message: string) => ok({ data: null, errors: [{ type, message }] });

function listBodyEdits(github: GitHub, { owner, name, number }: Record<string, unknown>): Reply {
  const issue = github.repo(`${owner}/${name}`)?.issues[Number(number) - 1];
  if (!issue) return failure('NOT_FOUND', `Could not resolve to an Issue with the number of ${number}.`);
  const nodes = (issue.bodyEdits ?? []).map(({ by, at }) => ({ editedAt: at, editor: { login: by } }));
  return ok({ data: { repository: { issue: { userContentEdits: { totalCount: nodes.length, nodes } } } } });
}

/** Words link a pull request only if it is for the default branch. A merged one stays in the list. */
function listLinkedPulls(github: GitHub, { owner, name, number }: Record<string, unknown>): Reply {
  const repo = github.repo(`${owner}/${name}`);
  const issue = repo?.issues[Number(number) - 1];
  if (!repo || !issue) return failure('NOT_FOUND', `Could not resolve to an Issue with the number of ${number}.`);
  const closes = new RegExp(`(^|\\s)(close[sd]?|fix(e[sd])?|resolve[sd]?):? #${issue.number}\\b`, 'i');
  const isLinked = (pull: Pull) =>
    issue.linkedPulls?.includes(pull.number) || (pull.base === repo.defaultBranch && closes.test(pull.body));
  const nodes = repo.pulls
    .filter((pull) => pull.state !== 'closed' && isLinked(pull))
    .map((pull) => ({
      number: pull.number,
      state: pull.state.toUpperCase(),
      repository: { nameWithOwner: repo.name },
    }));
  return ok({ data: { repository: { issue: { closedByPullRequestsReferences: { nodes } } } } });
}

function readQueuePlace(github: GitHub, { owner, name, number }: Record<string, unknown>): Reply {
  const repo = github.repo(`${owner}/${name}`);
  const pull = repo?.pulls.find((one) => one.number === number);
  if (!repo || !pull) return failure('NOT_FOUND', `Could not resolve to a PullRequest with the number of ${number}.`);
  const { lastQueueRemoval: removal } = pull;
  const pullRequest = {
    state: pull.state.toUpperCase(),
    isMergeQueueEnabled: Boolean(repo.protection[pull.base]?.mergeQueue),
    isInMergeQueue: pull.queued,
    timelineItems: { nodes: removal ? [{ id: removal.id, reason: removal.reason, actor: { login: removal.by } }] : [] },
  };
  return ok({ data: { repository: { pullRequest } } });
}

/** Each takes the pull request as `$id`, and returns why it is refused, or else any payload. */
type Mutation = (repo: Repo, pull: Pull, by: string, variables: Record<string, unknown>) => string | object | undefined;

const MUTATIONS: Record<string, Mutation> = {
  revertPullRequest(repo, pull, by, { title, body }) {
    const opened = revertPull(repo, pull, { title: String(title), body: String(body) }, by);
    return typeof opened === 'string' ? opened : { revertPullRequest: { url: opened.url } };
  },
  markPullRequestReadyForReview(repo, pull, by) {
    if (pull.draft) repo.setDraft(pull.number, false, by);
    return undefined;
  },
  enqueuePullRequest: (repo, pull, by, { head }) =>
    pull.queued ? 'Pull request is already in the queue' : enqueue(repo, pull, head, by),
  dequeuePullRequest(repo, pull, by) {
    if (!pull.queued) return 'Pull request is not in the queue';
    repo.removeFromQueue(pull.number, 'manual', by);
  },
};

/** The few queries and mutations that REST has no route for. */
export function handleGraphql(github: GitHub, request: Request, login: string): Reply {
  const { query, variables } = input(request, Operation);
  if (/^query\b.*userContentEdits/s.test(query)) return listBodyEdits(github, variables);
  if (/^query\b.*closedByPullRequestsReferences/s.test(query)) return listLinkedPulls(github, variables);
  if (/^query\b.*isInMergeQueue/s.test(query)) return readQueuePlace(github, variables);
  const name = MUTATION.exec(query)?.[1] ?? '';
  const mutate = MUTATIONS[name];
  if (!mutate) return failure('UNPROCESSABLE', 'The sandbox does not know this operation.');
  for (const repo of github.repos.values()) {
    const pull = repo.pulls.find(({ id }) => ids(id).node_id === variables.id);
    if (!pull) continue;
    if (!/admin|maintain|write/.test(repo.permissionOf(login)))
      return failure('FORBIDDEN', 'Resource not accessible by personal access token');
    const result = mutate(repo, pull, login, variables) ?? { clientMutationId: null };
    return typeof result === 'string' ? failure('UNPROCESSABLE', result) : ok({ data: { [name]: result } });
  }
  return failure('NOT_FOUND', `Could not resolve to a node with the global id of '${variables.id}'`);
}
