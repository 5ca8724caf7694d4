import { once } from 'node:events';
import { createServer } from 'node:http';
import { createNodeMiddleware, Webhooks } from '@octokit/webhooks';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { edited, LINES, sandboxOverHttp } from '../../support/sandbox.ts';

vi.setConfig({ testTimeout: 60_000 });

test.each([
  ['merge', 5],
  ['squash', 3],
  ['rebase', 4],
])('%s joins two edits of one file, in a repository that git finds sound', async (merge_method, commits) => {
  const { repo, github } = await sandboxOverHttp();
  repo.openPull({ branch: 'work', files: edited(2, 'ours') });
  repo.commit('work', { 'src.txt': null });
  repo.commit('main', edited(25, 'theirs'));

  expect((await github('PUT /pulls/1/merge', { sha: repo.head('work'), merge_method })).status).toBe(200);

  const git = execa({ env: { GIT_DIR: repo.dir } });
  await git`git fsck --strict`;
  expect((await git`git show main:src/a.txt`).stdout).toMatch(/ours[\s\S]+theirs/);
  expect((await git`git rev-list --count main`).stdout).toBe(String(commits));
  expect(repo.read('main', 'src.txt')).toBeUndefined();
});

test('mergeability is unknown at first, and a conflict, a draft, protection and a late push each stop a merge', async () => {
  const { sandbox, repo, github } = await sandboxOverHttp();
  const state = async () => (await github('GET /pulls/1')).body.mergeable_state;
  const merge = async () => (await github('PUT /pulls/1/merge', { sha: repo.head('work') })).status;
  repo.openPull({ branch: 'work', files: edited(2, 'ours'), draft: true });
  repo.commit('main', edited(2, 'theirs'));
  repo.protection.main = { requiredChecks: ['ci'] };

  expect([await state(), await state(), await merge()]).toEqual(['unknown', 'dirty', 405]);
  repo.commit('work', edited(2, 'both'), { merge: 'main' });
  expect([await state(), await state(), await merge()]).toEqual(['unknown', 'draft', 405]);
  repo.setDraft(1, false);
  expect([await state(), await merge()]).toEqual(['blocked', 405]);
  repo.ci = () => ({ conclusion: 'success' });
  sandbox.fault({ path: /merge$/, before: () => repo.commit('work', { late: '' }) });
  expect([await merge(), await merge()]).toEqual([409, 200]);
});

test('a comparison lists 300 files, with no patch for a binary, a rename or a large change', async () => {
  const { repo, github } = await sandboxOverHttp();
  const many = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`z/${index}`, `${index}\n`]));
  const large = 'x\n'.repeat(4000);
  const odd = {
    binary: Buffer.from([0, 1]),
    large,
    'src/a.txt': null,
    'src/b ü.txt': LINES,
    'src.txt': { symlink: 'large' },
  };
  repo.commit('work', { ...odd, ...many });

  const { files } = (await github('GET /compare/main...work')).body;

  expect(files).toHaveLength(300);
  expect(files.slice(0, 5).map((file) => [file.filename, file.status, file.changes, file.patch])).toEqual([
    ['binary', 'added', 0, undefined],
    ['large', 'added', 4000, undefined],
    ['src.txt', 'changed', 2, expect.stringContaining('+large')],
    ['src/b ü.txt', 'renamed', 0, undefined],
    ['z/0', 'added', 1, '@@ -0,0 +1 @@\n+0'],
  ]);
});

test('one comment outside the diff refuses the whole review', async () => {
  const { repo, github } = await sandboxOverHttp();
  repo.openPull({ branch: 'work', files: edited(10, 'new') });
  const review = async (...lines) => {
    const comments = lines.map((line) => ({ path: 'src/a.txt', line, body: 'Look' }));
    return (await github('POST /pulls/1/reviews', { event: 'COMMENT', body: 'Findings', comments })).status;
  };

  expect([await review(10, 14), await review(7, 13)]).toEqual([422, 200]);
  expect(repo.inlineComments(1)).toHaveLength(2);
});

test('refuses a bad token, checks that a token may not write or read, and calls past the rate limit', async () => {
  const { sandbox, repo, github } = await sandboxOverHttp();

  expect((await github('GET', undefined, { authorization: 'Bearer wrong' })).status).toBe(401);
  expect((await github('POST /check-runs', { name: 'a', head_sha: repo.head() })).status).toBe(403);
  sandbox.github.withheld = ['statuses'];
  expect((await github('GET /commits/main/status')).status).toBe(403);
  sandbox.github.rateLimit = { remaining: 1, resetsAt: Date.now() + 3_600_000 };
  expect((await github('GET')).status).toBe(200);
  expect((await github('GET')).headers.get('x-ratelimit-remaining')).toBe('0');
});

test('held webhooks arrive signed, in the order and as often as asked', async () => {
  const { sandbox, repo, github } = await sandboxOverHttp();
  const receiver = new Webhooks({ secret: 'secret' });
  const seen = [];
  receiver.onAny(({ name }) => seen.push(name));
  const server = createServer(createNodeMiddleware(receiver, { path: '/hook' })).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const config = { url: `http://127.0.0.1:${server.address().port}/hook`, secret: 'secret', content_type: 'json' };
  await github('POST /hooks', { config, events: ['pull_request', 'issue_comment'] });
  sandbox.github.webhooks.hold();
  repo.openPull({ branch: 'work', files: { b: '' } });
  await github('POST /issues/1/comments', { body: 'Hello' });

  await sandbox.github.webhooks.release((held) => [...held.toReversed(), ...held]);

  expect(seen).toEqual(['issue_comment', 'pull_request', 'pull_request', 'issue_comment']);
});
