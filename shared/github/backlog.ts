import { z } from 'zod';
import { failedWith, ignoreFailures } from '../base/errors.ts';
import { unlessMissing } from '../base/http.ts';
import { Login, type Rest, Text } from './rest.ts';

/** A longer list of labelled issues would only be refused, so it is not read to its end. */
export const MOST_LISTED_ISSUES = 1000;

export const sameLabel = (one: string, other: string) => one.toLowerCase() === other.toLowerCase();

export const Label = z.union([z.string(), z.object({ name: Text }).transform(({ name }) => name)]);
/** Epoch milliseconds, and 0 where GitHub gives no time. */
const Time = Text.transform((text) => Date.parse(text) || 0);

const ListedIssue = z
  .object({
    number: z.int(),
    title: Text,
    labels: z.array(Label).default([]),
    updated_at: Time,
    pull_request: z.object({}).nullish(),
  })
  .transform(({ updated_at, pull_request, ...same }) => ({
    ...same,
    updatedAt: updated_at,
    isPullRequest: Boolean(pull_request),
  }));

const ListedComment = z
  .object({ id: z.int(), issue_url: Text, user: Login, body: Text, created_at: Time })
  .transform(({ issue_url, user, created_at, ...same }) => ({
    ...same,
    number: Number(/\d+$/.exec(issue_url)?.[0] ?? 0),
    author: user,
    createdAt: created_at,
  }));

const Side = z.object({ ref: Text, sha: Text });
const ListedPull = z
  .object({
    number: z.int(),
    state: Text,
    merged_at: Text,
    draft: z.boolean().default(false),
    body: Text,
    labels: z.array(Label).default([]),
    head: Side,
    base: Side,
    updated_at: Time,
  })
  .transform(({ state, merged_at, head, base, updated_at, ...same }) => ({
    ...same,
    state: merged_at ? 'merged' : state,
    head: head.sha,
    baseBranch: base.ref,
    baseCommit: base.sha,
    updatedAt: updated_at,
  }));
export type ListedPull = z.infer<typeof ListedPull>;

const IssueEvent = z
  .object({ id: z.int(), event: Text, actor: Login, created_at: Time, label: Label.nullish() })
  .transform(({ actor, created_at, label, ...same }) => ({ ...same, by: actor, at: created_at, label: label ?? '' }));

const Blocker = z.object({ number: z.int(), state: Text, repository_url: Text });

const LINKED_PULLS = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    closedByPullRequestsReferences(first: 100) { nodes { number state repository { nameWithOwner } } }
  } }
}`;
const LinkedPull = z.object({ number: z.int(), state: Text, repository: z.object({ nameWithOwner: Text }) });
const Links = z.object({ closedByPullRequestsReferences: z.object({ nodes: z.array(LinkedPull) }) });
const LinkedPulls = z.object({ repository: z.object({ issue: Links }) });

/** GraphQL gives the error for an unknown field no type, so only its words tell it from a refusal. */
const isUnknownToGitHub = (error: unknown) =>
  failedWith(error, 'not_found') || (failedWith(error, 'rejected') && /doesn't exist on type/.test(error.message));

const BODY_EDITS = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    userContentEdits(first: 100) { totalCount nodes { editedAt editor { login } } }
  } }
}`;
const Edits = z.object({ totalCount: z.int(), nodes: z.array(z.object({ editedAt: Time, editor: Login })) });
const BodyEdits = z.object({ repository: z.object({ issue: z.object({ userContentEdits: Edits }) }) });

/**
 * The lists that show what there is to do. No address holds a time or a cursor, so that an unchanged list is a 304.
 * They are read newest first instead, and only as far back as is asked.
 */
export function backlog(rest: Rest, repo: string) {
  const [owner, name] = repo.split('/');
  const reference = (home: string, number: number) =>
    `${home.toLowerCase() === repo.toLowerCase() ? '' : home}#${number}`;
  const pullsByUpdate = (isEnough: (pulls: ListedPull[]) => boolean) =>
    rest.list('/pulls?state=all&sort=updated&direction=desc', z.array(ListedPull), isEnough);

  return {
    /** The open issues with this label, oldest first. The list may stop after `MOST_LISTED_ISSUES`. */
    async labelledIssues(label: string) {
      // GitHub reads a comma as "and", and has no way to escape it.
      const filter = label.includes(',') ? '' : `&labels=${encodeURIComponent(label)}`;
      const matching = (issues: z.infer<typeof ListedIssue>[]) =>
        issues.filter(({ isPullRequest, labels }) => !isPullRequest && labels.some((name) => sameLabel(name, label)));
      const isEnough = (issues: z.infer<typeof ListedIssue>[]) => matching(issues).length >= MOST_LISTED_ISSUES;
      const listed = await rest.list(`/issues?state=open${filter}`, z.array(ListedIssue), isEnough);
      return matching(listed).sort((a, b) => a.number - b.number);
    },

    /** On any issue or pull request, oldest first. */
    async commentsSince(time: number) {
      const path = '/issues/comments?sort=created&direction=desc';
      const listed = await rest.list(path, z.array(ListedComment), (all) => (all.at(-1)?.createdAt ?? 0) < time);
      return listed.filter(({ createdAt, number }) => number && createdAt >= time).sort((a, b) => a.id - b.id);
    },

    async pullsUpdatedSince(time: number) {
      const listed = await pullsByUpdate((all) => (all.at(-1)?.updatedAt ?? 0) < time);
      return listed.filter(({ updatedAt }) => updatedAt >= time);
    },

    /** One page of those that changed last, in any state. */
    latestPulls: () => pullsByUpdate(() => true),

    openPulls: () => rest.list('/pulls?state=open', z.array(ListedPull)),

    /** Oldest first. A new title is the event `renamed`, but a new text is no event. */
    issueEvents: async (number: number) =>
      (await unlessMissing(rest.list(`/issues/${number}/events`, z.array(IssueEvent)))) ?? [],

    /** Who changed the issue's text, and when. Only GraphQL tells. Undefined if it does not, or not in full. */
    async bodyEdits(number: number) {
      const data = await rest
        .query(BODY_EDITS, { owner, name, number }, BodyEdits)
        .catch(ignoreFailures('not_found', 'rejected'));
      const edits = data?.repository.issue.userContentEdits;
      if (!edits || edits.totalCount > edits.nodes.length) return undefined;
      return edits.nodes.map(({ editor, editedAt }) => ({ by: editor, at: editedAt }));
    },

    /** The open issues that this one is "blocked by", as `#12` or `owner/name#12`. An older GitHub has no such route. */
    async openBlockers(number: number): Promise<string[]> {
      const path = `/issues/${number}/dependencies/blocked_by`;
      const blockers = (await unlessMissing(rest.list(path, z.array(Blocker)), 410)) ?? [];
      return blockers
        .filter(({ state }) => state !== 'closed')
        .map((blocker) => reference(blocker.repository_url.split('/').slice(-2).join('/'), blocker.number));
    },

    /** The open pull requests that GitHub links to the issue, named like its blockers. An older GitHub cannot be asked. */
    async openLinkedPulls(number: number): Promise<string[]> {
      const data = await rest.query(LINKED_PULLS, { owner, name, number }, LinkedPulls).catch((error: unknown) => {
        if (!isUnknownToGitHub(error)) throw error;
      });
      return (data?.repository.issue.closedByPullRequestsReferences.nodes ?? [])
        .filter(({ state }) => state === 'OPEN')
        .map((pull) => reference(pull.repository.nameWithOwner, pull.number));
    },

    closeIssue: (number: number) =>
      rest.send('PATCH', `/issues/${number}`, { state: 'closed', state_reason: 'completed' }),
  };
}
