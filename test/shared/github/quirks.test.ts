import { expect, test } from 'vitest';
import { timestamp } from '../../../local/sandbox/github/model.ts';
import { githubClientOf, testSandbox } from '../../support/sandbox.ts';

async function withAdapter() {
  const { sandbox, repo } = await testSandbox();
  return { sandbox, repo, github: githubClientOf(sandbox) };
}

test('a new comment whose two times differ by a second is not an edited one', async () => {
  const { repo, github } = await withAdapter();
  const { number } = repo.openIssue({ title: 'Bug' });
  for (const seconds of [0, 1, 2]) {
    const comment = repo.comment(number, '/jules-agent review');
    comment.updatedAt = timestamp(Date.parse(comment.createdAt) + seconds * 1000);
  }

  expect((await github.comments(number)).map(({ edited }) => edited)).toEqual([false, false, true]);
});

test("a repository is described by today's name and merge methods", async () => {
  const { sandbox, repo, github } = await withAdapter();
  repo.mergeMethods = ['squash'];
  sandbox.github.rename(repo, 'example/store');

  expect(await github.describe()).toMatchObject({ name: 'example/store', mergeMethods: ['squash'] });
});

test('where the rules of a branch cannot be read, it has no merge queue', async () => {
  const { sandbox, repo, github } = await withAdapter();
  repo.protection['release/1'] = { mergeQueue: true };
  expect([await github.hasMergeQueue('release/1'), await github.hasMergeQueue('main')]).toEqual([true, false]);

  for (const status of [403, 404]) {
    sandbox.fault({ path: /\/rules\//, status });
    expect(await github.hasMergeQueue('release/1')).toBe(false);
  }
});
