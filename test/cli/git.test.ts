import { expect, test } from 'vitest';
import { repoOfRemote } from '../../cli/git.ts';
import { usersOfOneWorld } from '../support/user.ts';

const newUser = usersOfOneWorld({ secondMs: 25 });

test.each([
  ['https://github.com/o/r.git', 'o/r'],
  ['https://user:token@github.example.com/o/next.js/', 'o/next.js'],
  ['git@github.com:o/o.github.io.git', 'o/o.github.io'],
  ['ssh://git@ghe.example:2222/o/r', 'o/r'],
  ['git+ssh://git@github.com/o/r.git', 'o/r'],
  ['ssh+git://github.com/o/r', 'o/r'],
  ['git+https://github.com/o/r', 'o/r'],
  ['/srv/r.git', undefined],
  ['../o/r', undefined],
  ['file:///o/r', undefined],
  ['https://example.com/group/sub/r', undefined],
])('reads the remote %s as %s', (url, repo) => {
  expect(repoOfRemote(url)).toBe(repo);
});

test('finds the repository behind an `insteadOf` shorthand', async () => {
  const user = await newUser();
  user.git('config', 'url.git@github.com:example/.insteadOf', 'work:');
  user.git('config', 'remote.origin.url', user.repo.name.replace('example/', 'work:'));

  expect(await user.cli('status')).toMatchObject({ code: 0, stderr: '' });
});

test('`--commit` takes whatever git can resolve, and says so when it cannot', async () => {
  const user = await newUser();
  const head = user.repo.commit('work', { 'note.js': 'export const note = 1;\n' });
  user.git('fetch', '--quiet', user.repo.dir, 'work');
  user.git('checkout', '--quiet', head);
  const review = (commit) => user.cli('review', '--commit', commit, '--lanes', 'scanner', '--json');

  expect(await review('HEAD')).toMatchObject({ code: 0, stdout: expect.stringContaining(head) });
  expect(await review('nowhere')).toMatchObject({ code: 2, stderr: expect.stringMatching(/'nowhere'.*git/) });
});
