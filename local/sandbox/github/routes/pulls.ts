import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { diff } from '../../diff.ts';
import { commitsBetween, mergeBase } from '../../history.ts';
import { created, ok, type Reply, type Routes } from '../../http.ts';
import { type Call, input, page } from '../call.ts';
import {
  enqueue,
  HEAD_MOVED,
  mergeability,
  mergePull,
  obstacle,
  requireAllowedMethod,
  updateBranch,
} from '../merging.ts';
import { found, invalid, type LineComment, refuse } from '../model.ts';
import type { Repo } from '../repo.ts';
import * as shapes from '../shapes.ts';
import { commitOr422 } from './code.ts';
import { CommentBody } from './issues.ts';

const Merge = z.object({
  sha: z.string().optional(),
  merge_method: z.enum(['merge', 'squash', 'rebase']).default('merge'),
  commit_title: z.string().optional(),
  commit_message: z.string().optional(),
});
const NewPull = z.object({
  title: z.string().min(1).max(256),
  body: CommentBody.or(z.literal('')).optional(),
  head: z.string(),
  base: z.string(),
  draft: z.boolean().optional(),
});
const Edit = z.object({ body: CommentBody.optional(), state: z.literal('closed').optional() });
const Update = z.object({ expected_head_sha: z.string().optional() });
const STATES = { COMMENT: 'COMMENTED', APPROVE: 'APPROVED', REQUEST_CHANGES: 'CHANGES_REQUESTED' } as const;
const NewReview = z.object({
  commit_id: z.string().optional(),
  event: z.enum(['COMMENT', 'APPROVE', 'REQUEST_CHANGES']),
  body: CommentBody.or(z.literal('')).default(''),
  comments: z
    .array(z.object({ path: z.string(), body: CommentBody, line: z.int(), start_line: z.int().optional() }))
    .default([]),
});
const ENQUEUED = { status: 'enqueued', details: { message: 'Pull request is in the merge queue.' } };

export const pullRoutes: Routes<Call> = {
  'GET /pulls': (call) => {
    const { state = 'open', head, base, sort, direction } = call.query;
    const owner = call.repo.name.split('/')[0];
    const pulls = call.repo.pulls.filter(
      (pull) =>
        (state === 'all' || (state === 'open') === (pull.state === 'open')) &&
        (!head || [pull.branch, `${owner}:${pull.branch}`].includes(head)) &&
        (!base || base === pull.base),
    );
    if (sort === 'updated') pulls.sort((a, b) => a.updatedAt.localeCompare(b.updatedAt));
    return page(call, direction === 'asc' ? pulls : pulls.reverse(), shapes.pull);
  },
  'POST /pulls': createPull,
  'GET /pulls/(\\d+)': ({ repo, github }, number) => {
    const pull = repo.pull(Number(number));
    const known = pull.state === 'open' && pull.reads++ >= github.unknownMergeableReads;
    const state = known ? mergeability(repo, pull, !github.withheld.includes('workflows')) : {};
    return ok({ ...shapes.pull(repo, pull), ...state });
  },
  'GET /commits/([^/]+)/pulls': (call, sha) => {
    const unclosed = call.repo.pulls.filter(({ state }) => state !== 'closed');
    const holding = unclosed.filter(({ head, merge }) => head.sha.startsWith(sha) || merge?.sha.startsWith(sha));
    return page(call, holding, shapes.pull);
  },
  'PATCH /pulls/(\\d+)': (call, number) => {
    const { repo, login } = call;
    const pull = repo.pull(Number(number));
    const changes = { body: { from: pull.body } };
    const { body, state } = input(call, Edit);
    if (body) repo.changePull(pull, { body }, 'edited', login, { changes });
    if (state && pull.state === 'open') repo.close(pull.number, login);
    return ok(shapes.pull(repo, pull));
  },
  'GET /pulls/(\\d+)/commits': (call, number) => {
    const { base, head } = call.repo.pull(Number(number));
    return page(call, commitsBetween(call.repo.at(base), head), shapes.commit);
  },
  'PUT /pulls/(\\d+)/update-branch': (call, number) => {
    const pull = call.repo.pull(Number(number));
    const { expected_head_sha = pull.head.sha } = input(call, Update);
    updateBranch(call.repo, pull, expected_head_sha, call.login);
    return { status: 202, body: { message: 'Updating pull request branch.', url: pull.url } };
  },
  'GET /pulls/(\\d+)/reviews': (call, number) => {
    const pull = call.repo.pull(Number(number));
    const reviews = call.repo.reviews.filter((review) => review.number === pull.number);
    return page(call, reviews, shapes.review);
  },
  'GET /pulls/(\\d+)/comments': (call, number) =>
    page(call, call.repo.inlineComments(call.repo.pull(Number(number)).number), shapes.inlineComment),
  'POST /pulls/(\\d+)/reviews': createReview,
  'PUT /pulls/(\\d+)/merge': (call, number) => {
    const { repo, login } = call;
    const pull = repo.pull(Number(number));
    const { sha = pull.head.sha, merge_method, commit_title, commit_message = pull.body } = input(call, Merge);
    if (pull.state !== 'open') refuse(405, 'Pull Request is not mergeable');
    if (sha !== pull.head.sha) refuse(409, HEAD_MOVED);
    const blocked = obstacle(repo, pull);
    if (blocked) refuse(405, blocked.message);
    const { mergeQueue, mayBypass } = repo.protection[pull.base] ?? {};
    if (mergeQueue && !mayBypass)
      refuse(405, 'Repository rule violations found\n\nChanges must be made through the merge queue\n\n');
    requireAllowedMethod(repo, pull, merge_method);
    const commit = mergePull(repo, pull, merge_method, login, commit_title && `${commit_title}\n\n${commit_message}`);
    return ok({ sha: commit, merged: true, message: 'Pull Request successfully merged' });
  },
  'PUT /pulls/(\\d+)/merge-async': mergeAsync,
  'GET /pulls/\\d+/merge-async/(.+)': ({ repo }, uuid) => ok(found(repo.asyncMerges.get(uuid))),
};

function createPull(call: Call): Reply {
  const { repo, login } = call;
  const { head, ...fields } = input(call, NewPull);
  const owner = repo.name.split('/')[0];
  const branch = head.replace(`${owner}:`, '');
  const tipOf = (field: string, name: string) =>
    repo.branches.get(name) ?? refuse(422, 'Validation Failed', [{ resource: 'PullRequest', field, code: 'invalid' }]);
  const commits = commitsBetween(tipOf('base', fields.base), tipOf('head', branch));
  if (repo.pulls.some((pull) => pull.state === 'open' && pull.branch === branch && pull.base === fields.base))
    invalid([`A pull request already exists for ${owner}:${branch}.`]);
  if (commits.length === 0) invalid([`No commits between ${fields.base} and ${branch}`]);
  return created(shapes.pull(repo, repo.openPull({ ...fields, branch, author: login })));
}

const merged = (sha: string) => ({ status: 'merged', details: { message: 'Pull request is merged.', sha } });
const failed = (message: string) => ({ status: 'failed', details: { message } });

/** The reply says only `pending`. A moved head or a protection rule shows in the result that is polled. */
function mergeAsync(call: Call, number: string): Reply {
  const { repo, login } = call;
  const pull = repo.pull(Number(number));
  const { sha = pull.head.sha, merge_method } = input(call, Merge);
  if (pull.merge) return ok(merged(pull.merge.sha));
  if (pull.state === 'closed' || pull.draft) return { status: 400, body: failed('Pull request is closed or a draft.') };
  if (pull.queued) return ok(ENQUEUED);

  const uuid = randomUUID();
  const { mergeQueue, queueAnswerMs } = repo.protection[pull.base] ?? {};
  const answer = () => {
    if (mergeQueue) {
      const problem = enqueue(repo, pull, sha, login);
      return problem ? failed(problem) : ENQUEUED;
    }
    const problem = sha === pull.head.sha ? obstacle(repo, pull)?.message : HEAD_MOVED;
    return problem ? failed(problem) : merged(mergePull(repo, pull, merge_method, login));
  };
  const details = { message: 'Merge requested.', uuid, merge_method, merge_action: 'default', expected_head_sha: sha };
  const pending = { status: 'pending', details };
  repo.asyncMerges.set(uuid, queueAnswerMs ? pending : answer());
  if (queueAnswerMs) setTimeout(() => repo.asyncMerges.set(uuid, answer()), queueAnswerMs).unref();
  return { status: 202, body: pending };
}

function createReview(call: Call, number: string): Reply {
  const { repo, login } = call;
  const pull = repo.pull(Number(number));
  const { commit_id: commit = pull.head.sha, event, body, comments } = input(call, NewReview);
  if (event !== 'COMMENT' && login === pull.author)
    refuse(422, 'Unprocessable Entity', ['Can not approve or request changes on your own pull request']);
  if (!comments.every((comment) => withinOneHunk(repo, pull.base, commit, comment)))
    refuse(422, 'Unprocessable Entity', ['Line could not be resolved']);
  const review = repo.review(pull.number, { state: STATES[event], body, author: login, commit }, comments);
  return ok(shapes.review(repo, review));
}

function withinOneHunk(repo: Repo, base: string, sha: string, { path, line, start_line = line }: LineComment) {
  const head = commitOr422(repo, sha);
  const file = diff(repo.git, mergeBase(repo.at(base), head), head).files.find((changed) => changed.path === path);
  return [...`\n${file?.patch}`.matchAll(/\n@@ -\S+ \+(\d+)(?:,(\d+))? @@/g)].some(
    ([, start, length = '1']) => start_line >= Number(start) && line < Number(start) + Number(length),
  );
}
