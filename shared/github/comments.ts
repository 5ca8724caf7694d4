import { z } from 'zod';
import { count, shortSha } from '../base/text.ts';
import { Label } from './backlog.ts';
import { Login, type Rest, Text } from './rest.ts';

/** A new comment's two times can differ by a second: https://github.com/palantir/policy-bot/pull/459 */
const CREATION_GAP_MS = 1000;

const WireComment = z
  .object({ id: z.int(), html_url: Text, user: Login, body: Text, created_at: Text, updated_at: Text })
  .transform(({ id, html_url, user, body, created_at, updated_at }) => ({
    id,
    url: html_url,
    author: user,
    body,
    createdAt: created_at,
    edited: Date.parse(updated_at) - Date.parse(created_at) > CREATION_GAP_MS,
  }));
export type Comment = z.infer<typeof WireComment>;

const WireIssue = z
  .object({
    title: Text,
    body: Text,
    state: z.string(),
    labels: z.array(Label).default([]),
    user: Login,
    assignees: z.array(Login).nullish(),
    // A GitHub that has no sub-issues leaves this out.
    sub_issues_summary: z.object({ total: z.int(), completed: z.int() }).nullish(),
    created_at: Text,
    updated_at: Text,
    pull_request: z.object({}).nullish(),
  })
  .transform(
    ({ state, pull_request, user, assignees, sub_issues_summary: parts, created_at, updated_at, ...same }) => ({
      ...same,
      author: user,
      assignees: assignees ?? [],
      openSubIssues: parts ? parts.total - parts.completed : 0,
      createdAt: created_at,
      updatedAt: updated_at,
      open: state === 'open',
      isPullRequest: Boolean(pull_request),
    }),
  );
export type Issue = z.infer<typeof WireIssue>;

export function comments(rest: Rest) {
  return {
    issue: (number: number) => rest.get(`/issues/${number}`, WireIssue),
    /** Oldest first. */
    comments: (number: number) => rest.list(`/issues/${number}/comments`, z.array(WireComment)),
    createComment: (number: number, body: string) =>
      rest.write('POST', `/issues/${number}/comments`, { body }, WireComment),
    editComment: (id: number, body: string) => rest.send('PATCH', `/issues/comments/${id}`, { body }),
    inlineComments: (number: number) => rest.list(`/pulls/${number}/comments`, z.array(WireComment)),

    /** One review with the event `COMMENT`. Throws `rejected` when any line is outside the diff. */
    async createInlineComments(number: number, commit: string, inline: { path: string; line: number; body: string }[]) {
      const review = {
        commit_id: commit,
        event: 'COMMENT',
        // GitHub requires a body with this event.
        body: `${count(inline.length, 'finding')} in ${shortSha(commit)}.`,
        comments: inline.map(({ path, line, body }) => ({ path, line, body, side: 'RIGHT' })),
      };
      await rest.send('POST', `/pulls/${number}/reviews`, review);
    },
  };
}
