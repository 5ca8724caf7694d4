import { z } from 'zod';
import { failedWith, ServiceError } from '../base/errors.ts';
import { encodePath, unlessMissing } from '../base/http.ts';
import type { MergeMethod } from '../settings/policy.ts';
import { Label } from './backlog.ts';
import type { ChangeRequest, MergeResult, UpdateResult } from './github.ts';
import { Login, type Rest, Sha, Text } from './rest.ts';

const Side = z.object({
  ref: z.string(),
  // Null once a fork is deleted.
  repo: z.object({ full_name: z.string().optional() }).nullish(),
});

/** An App's login ends in `[bot]`, and our rules go by that. Copilot's does not, so it is given the ending. */
const Author = z
  .object({ login: z.string(), type: Text })
  .nullish()
  .transform((user) => (user?.type === 'Bot' ? user.login.replace(/(\[bot\])?$/, '[bot]') : (user?.login ?? '')));

const WirePull = z
  .object({
    number: z.int(),
    html_url: Text,
    title: Text,
    body: Text,
    user: Author,
    state: z.enum(['open', 'closed']),
    draft: z.boolean().default(false),
    head: Side.extend({ sha: z.string() }),
    base: Side,
    merged: z.boolean().optional(),
    merged_at: Text,
    merge_commit_sha: Text,
    mergeable: z.boolean().nullable().default(null),
    mergeable_state: Text,
    labels: z.array(Label).default([]),
    comments: z.int().default(0),
    review_comments: z.int().default(0),
    updated_at: Text,
  })
  .transform(({ number, title, body, draft, labels, mergeable, head, base, ...wire }) => {
    const merged = wire.merged ?? Boolean(wire.merged_at);
    const [from, to] = [head.repo?.full_name, base.repo?.full_name];
    return {
      number,
      url: wire.html_url,
      title,
      body,
      author: wire.user,
      state: merged ? ('merged' as const) : wire.state,
      draft,
      labels,
      /** It differs after any new comment, review or label. */
      activity: [wire.updated_at, wire.comments, wire.review_comments, ...labels].join(),
      head: head.sha,
      headBranch: head.ref,
      fromFork: head.repo === null || Boolean(from && to && from !== to),
      baseBranch: base.ref,
      /** Null while GitHub computes it. */
      mergeable,
      /** `clean`, `dirty`, `blocked`, `behind`, `unstable`, `draft`, `unknown`, … */
      mergeState: wire.mergeable_state || 'unknown',
      // Before the merge, that SHA is only GitHub's trial merge.
      ...(merged && { mergeCommit: wire.merge_commit_sha || undefined }),
    };
  });
export type PullRequest = z.infer<typeof WirePull>;

const Reviewer = z.object({ login: Text, type: Text }).nullish();
const Reviews = z.array(
  z.object({ id: z.int(), user: Reviewer, state: z.string(), body: Text, html_url: Text, submitted_at: Text }),
);
const ReviewComments = z.array(
  z.object({ pull_request_review_id: z.int().nullish(), path: Text, line: z.int().nullish(), body: Text }),
);

const MergeAnswer = z.object({ merged: z.boolean(), message: Text });
const Numbers = z.array(z.object({ number: z.int() }).transform(({ number }) => number));

const PullCommit = z
  .object({
    sha: z.string(),
    // Null when no account has the commit's address.
    author: Login,
    commit: z.object({ author: z.object({ name: Text }).nullish() }).optional(),
    parents: z.array(Sha.transform(({ sha }) => sha)).default([]),
  })
  .transform(({ sha, author, commit, parents }) => ({ sha, author: author || (commit?.author?.name ?? ''), parents }));
export type PullCommit = z.infer<typeof PullCommit>;

const Events = z.array(z.object({ event: Text }));

const MARK_READY =
  'mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }';

const REVERT = `mutation($id: ID!, $title: String!, $body: String!) {
  revertPullRequest(input: {pullRequestId: $id, title: $title, body: $body}) { revertPullRequest { url } } }`;
const Reverted = z.object({ revertPullRequest: z.object({ revertPullRequest: z.object({ url: z.string() }) }) });

/** A rebase makes no commit of its own, and ignores it. */
export interface MergeWording {
  title: string;
  message: string;
}

export function pulls(rest: Rest, repo: string) {
  return {
    pull: (number: number) => rest.get(`/pulls/${number}`, WirePull),

    /** The numbers of the pull requests that hold the commit, or that were merged as it. */
    pullsOfCommit: (sha: string) => rest.list(`/commits/${encodePath(sha)}/pulls`, Numbers),

    /** The numbers of the open pull requests that go into the branch, and of those that come from it. */
    async pullsOfBranch(branch: string) {
      const open = (side: string, name: string) =>
        rest.list(`/pulls?state=open&${side}=${encodeURIComponent(name)}`, Numbers);
      return { into: await open('base', branch), from: await open('head', `${repo.split('/')[0]}:${branch}`) };
    },

    editDescription: (number: number, body: string) => rest.send('PATCH', `/pulls/${number}`, { body }),

    /** Each reviewer's latest review, where it asks for changes. */
    async changeRequests(number: number): Promise<ChangeRequest[]> {
      const reviews = await rest.list(`/pulls/${number}/reviews`, Reviews);
      // A review that only comments leaves its author's verdict standing.
      const verdicts = reviews.filter(({ state }) => state !== 'COMMENTED' && state !== 'PENDING');
      const latest = [...new Map(verdicts.map((review) => [review.user?.login, review])).values()];
      const requests = latest.filter(({ state }) => state === 'CHANGES_REQUESTED');
      const inline = requests.length ? await rest.list(`/pulls/${number}/comments`, ReviewComments) : [];
      return requests.map(({ id, user, body }) => {
        const remarks = inline
          .filter((comment) => comment.pull_request_review_id === id)
          .map((comment) => `${comment.path}${comment.line ? `:${comment.line}` : ''}: ${comment.body}`);
        const author = user?.login ?? '';
        const byApp = user?.type === 'Bot' || author.endsWith('[bot]');
        return { id, author, ...(byApp && { byApp }), text: [body, ...remarks].filter(Boolean).join('\n\n') };
      });
    },

    /** Oldest first, in the shape of a comment. `state` is GitHub's, such as `APPROVED` or `COMMENTED`. */
    async reviews(number: number) {
      return (await rest.list(`/pulls/${number}/reviews`, Reviews)).map(
        ({ user, html_url, submitted_at, ...same }) => ({
          ...same,
          author: user?.login ?? '',
          url: html_url,
          createdAt: submitted_at,
        }),
      );
    },

    /** Throws `unclear` after a 5xx or a timeout. */
    async merge(number: number, sha: string, method: MergeMethod, wording: MergeWording): Promise<MergeResult> {
      try {
        const json = { sha, merge_method: method, commit_title: wording.title, commit_message: wording.message };
        const answer = await rest.write('PUT', `/pulls/${number}/merge`, json, MergeAnswer);
        return answer.merged ? { kind: 'merged' } : { kind: 'refused', message: answer.message };
      } catch (error) {
        if (!failedWith(error, 'rejected', 'not_found')) throw error;
        // A refusal because of a stack stands: merge-async would also merge the unreviewed pull requests below ours.
        if (/merge queue/i.test(error.message) && !/ stack/i.test(error.message)) return { kind: 'needs_queue' };
        return error.details.status === 409 ? { kind: 'head_moved' } : { kind: 'refused', message: error.message };
      }
    },

    /** Asks GitHub to merge the base into the pull request, if its head is still `head`. The new commit follows later. */
    async updateBranch(number: number, head: string): Promise<UpdateResult> {
      try {
        await rest.send('PUT', `/pulls/${number}/update-branch`, { expected_head_sha: head });
        return { kind: 'accepted' };
      } catch (error) {
        if (!failedWith(error, 'rejected', 'not_found')) throw error;
        // These are a 422 like any other refusal, so only the words tell them apart.
        const isOutdated = /expected head sha|merge conflict|no new commits/i.test(error.message);
        return { kind: isOutdated ? 'outdated' : 'refused', message: error.message };
      }
    },

    markReady: (number: number) => rest.mutatePull(number, MARK_READY),

    /** Opens the pull request that undoes a merged one, and gives its address. It merges nothing. */
    async revertPull(number: number, wording: { title: string; body: string }) {
      const answer = Reverted.safeParse(await rest.mutatePull(number, REVERT, wording)).data;
      if (!answer) throw new ServiceError('unclear', 'GitHub did not say which pull request it opened.');
      return answer.revertPullRequest.revertPullRequest.url;
    },

    /** The newest pull request from the branch that GitHub makes for a revert, whether we or its own button asked. */
    async findRevert({ number, headBranch }: Pick<PullRequest, 'number' | 'headBranch'>) {
      const head = encodeURIComponent(`${repo.split('/')[0]}:revert-${number}-${headBranch}`);
      return (await rest.get(`/pulls?head=${head}&state=all`, z.array(WirePull))).at(0);
    },

    /** Whether somebody made it a draft after it was opened, as far as its events can be read. */
    async wasConvertedToDraft(number: number) {
      const events = await unlessMissing(rest.list(`/issues/${number}/events`, Events), 403);
      return events?.some(({ event }) => event === 'convert_to_draft') ?? false;
    },

    /** Undefined when they cannot be listed. */
    pullCommits: (number: number) => unlessMissing(rest.list(`/pulls/${number}/commits`, z.array(PullCommit))),

    closePull: (number: number) => rest.send('PATCH', `/pulls/${number}`, { state: 'closed' }),
  };
}
