import { expect, test } from 'vitest';
import { githubWith, inTurn } from '../../support/github-stand-in.ts';
import { failureOf, reply } from '../../support/loopback.ts';

const WORDING = { title: 'A change (#1)', message: 'Merged.' };

test.each([
  [{ merged: true, sha: 'm' }, { kind: 'merged' }],
  [reply(409), { kind: 'head_moved' }],
  [reply(405, { message: 'still a draft' }), { kind: 'refused', message: expect.stringContaining('still a draft') }],
  [reply(405, { message: 'Changes must be made through the merge queue' }), { kind: 'needs_queue' }],
])('every merge call names the commit (%#)', async (answer, expected) => {
  const { repo, requests } = await githubWith({ 'PUT /pulls/1/merge': answer });
  expect(await repo.merge(1, 'abc', 'squash', WORDING)).toEqual(expected);
  expect(requests.map(({ json }) => json.sha)).toEqual(['abc']);
});

const pending = reply(202, { status: 'pending', details: { uuid: 'u' } });

test.each([
  [pending, { status: 'enqueued' }, { kind: 'queued' }],
  [pending, reply(403), { kind: 'queued', pending: 'u' }],
  [pending, { status: 'failed', details: { message: 'no review' } }, { kind: 'refused', message: 'no review' }],
  [reply(409), undefined, { kind: 'queued' }],
  [{ status: 'failed', details: { message: 'no' } }, undefined, { kind: 'refused', message: 'no' }],
])('every request to the queue names the commit, and its result is read (%#)', async (answer, result, expected) => {
  const { repo, requests } = await githubWith({
    'PUT /pulls/1/merge-async': answer,
    'GET /pulls/1/merge-async/u': result,
  });
  expect(await repo.enqueue(1, 'abc')).toEqual(expected);
  expect(requests[0].json.sha).toBe('abc');
});

test('a merge that meets a 502 is unclear', async () => {
  const { repo } = await githubWith({ 'PUT /pulls/1/merge': reply(502) });
  expect((await failureOf(repo.merge(1, 'abc', 'merge', WORDING))).failure).toBe('unclear');
});

test('a sparse pull request from a deleted fork is read, and its trial merge is no merge', async () => {
  const wire = {
    number: 1,
    state: 'open',
    body: null,
    head: { ref: 'x', sha: 'abc', repo: null },
    base: { ref: 'main' },
    merge_commit_sha: 't',
  };
  const { repo } = await githubWith({ 'GET /pulls/1': wire });
  const pull = await repo.pull(1);
  expect(pull).toMatchObject({
    state: 'open',
    body: '',
    head: 'abc',
    fromFork: true,
    mergeable: null,
    mergeState: 'unknown',
  });
  expect(pull.mergeCommit).toBeUndefined();
});

test('a request for changes outlives a comment but not an approval, across pages', async () => {
  const review = (id, login, state) => ({ id, user: { login }, state, commit_id: 'abc', body: 'Why?' });
  const { repo } = await githubWith({
    'GET /pulls/1/reviews': inTurn(
      reply(200, [review(1, 'a', 'CHANGES_REQUESTED'), review(2, 'b', 'CHANGES_REQUESTED')], {
        link: '<x>; rel="next"',
      }),
      reply(200, [review(3, 'a', 'COMMENTED'), review(4, 'b', 'APPROVED')]),
    ),
    'GET /pulls/1/comments': [1, 2].map((id) => ({
      pull_request_review_id: id,
      path: 'a.ts',
      line: id,
      body: 'Here',
    })),
  });
  expect(await repo.changeRequests(1)).toEqual([{ id: 1, author: 'a', text: 'Why?\n\na.ts:1: Here' }]);
});

test('checks join runs and statuses without ours, and name what is out of reach', async () => {
  const runs = [
    { name: 'a', status: 'completed', conclusion: 'skipped' },
    { name: 'b', status: 'completed', conclusion: 'timed_out' },
    { name: 'c', status: 'queued' },
  ];
  const { repo } = await githubWith({
    'GET /commits/abc/check-runs': inTurn(reply(200, { check_runs: runs }), reply(403)),
    'GET /commits/abc/status': {
      statuses: [
        { context: 'd', state: 'error' },
        { context: 'jules-agent/review', state: 'pending' },
      ],
    },
  });
  expect((await repo.checks('abc')).map(({ state }) => state)).toEqual(['success', 'failure', 'pending', 'failure']);
  expect((await repo.checks('abc')).map(({ name, state }) => `${name} ${state}`)).toEqual([
    'd failure',
    'Checks unreadable',
    'Actions unreadable',
  ]);
});

test("code scanning gives each category's newest analysis of this commit, or nothing when it is off", async () => {
  const analyses = [
    [4, 'other', 'js'],
    [3, 'abc', 'js'],
    [2, 'abc', 'js'],
  ].map(([id, commit_sha, category]) => ({ id, commit_sha, category }));
  const { repo } = await githubWith({
    'GET /code-scanning/analyses': inTurn(reply(200, analyses), reply(403)),
    'GET /code-scanning/analyses/3': reply(200, 'sarif'),
  });
  expect(await repo.codeScanning({ commit: 'abc', branch: 'x' })).toEqual([{ setup: 'js', sarif: 'sarif' }]);
  expect(await repo.codeScanning({ commit: 'abc', branch: 'x' })).toEqual([]);
});
