import { expect, test } from 'vitest';
import { failureOf } from '../../support/loopback.ts';
import { githubClientOf, testSandbox } from '../../support/sandbox.ts';

async function withAdapter() {
  const { sandbox, repo } = await testSandbox();
  const keys = { ...sandbox.keys };
  const github = githubClientOf(sandbox, keys);
  /** What a read returns, and the statuses of the requests that it took. */
  async function watch(read) {
    const from = sandbox.requests.length;
    const value = await read();
    return { value, statuses: sandbox.requests.slice(from).map(({ status }) => status) };
  }
  return { sandbox, repo, keys, github, watch };
}

test('a repeated read uses none of the rate limit, and a change on any page is seen at once', async () => {
  const { sandbox, repo, github, watch } = await withAdapter();
  const { number } = repo.openIssue({ title: 'Busy' });
  for (let index = 0; index < 200; index++) repo.comment(number, `Comment ${index}`);
  const read = () => watch(async () => (await github.comments(number)).length);
  await read();
  sandbox.github.rateLimit = { remaining: 10, resetsAt: Date.now() + 3_600_000 };

  const again = await read();
  expect([again.value, again.statuses[0]]).toEqual([200, 304]);

  // The second page's body stays as it was, and only its link to a third is new.
  repo.comment(number, 'One more');
  expect((await read()).value).toBe(201);
  const { remaining } = sandbox.github.rateLimit;
  expect(await read()).toEqual({ value: 201, statuses: [304, 304, 304] });
  expect(sandbox.github.rateLimit.remaining).toBe(remaining);
});

test('what a full SHA names is asked for once, and what a branch names every time', async () => {
  const { repo, github, watch } = await withAdapter();
  const [base, head] = [repo.head(), repo.commit('work', { 'src.txt': 'new\n' })];
  const pinned = () => Promise.all([github.readFile(head, 'src.txt'), github.blobs(head), github.compare(base, head)]);
  const first = await pinned();
  await github.readFile('work', 'src.txt');
  repo.commit('work', { 'src.txt': 'newer\n' });

  expect(await watch(pinned)).toEqual({ value: first, statuses: [] });
  expect(await github.readFile('work', 'src.txt')).toBe('newer\n');
});

test('one credential is never given what another read', async () => {
  const { repo, keys, github } = await withAdapter();
  await github.readFile(repo.head(), 'src.txt');

  keys.github_token = 'ghp_revoked';

  expect((await failureOf(github.readFile(repo.head(), 'src.txt'))).failure).toBe('refused_key');
});

test('past its size, the cache forgets what was used longest ago', async () => {
  const { repo, github, watch } = await withAdapter();
  const paths = Array.from({ length: 20 }, (_, index) => `big/${index}`);
  const head = repo.commit('work', Object.fromEntries(paths.map((path) => [path, 'x'.repeat(700_000)])));
  for (const path of paths) await Promise.all([github.readFile(head, path), github.readFile(head, 'src.txt')]);

  const requestsFor = async (path) => (await watch(() => github.readFile(head, path))).statuses.length;

  expect([await requestsFor('src.txt'), await requestsFor('big/19'), await requestsFor('big/0')]).toEqual([0, 0, 1]);
});
