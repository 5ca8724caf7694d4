import { expect, test } from 'vitest';
import { INJECTION, SAFE, workLocally } from '../../support/local-work.ts';
import { failure, until, usersOfOneWorld } from '../../support/user.ts';

const anyUser = usersOfOneWorld({ secondMs: 50 });
const FIX = `write('run.js', ${JSON.stringify(SAFE)});`;

async function newUser(script = FIX) {
  const user = workLocally(await anyUser(), { online: true });
  user.allowPushes();
  user.installFixer('claude', script);
  user.fix = (...flags) => user.cli('review', ...flags, '--lanes', 'scanner', '--fix', 'claude', '--json');
  user.onOrigin = (...args) => user.git('-C', user.repo.dir, ...args);
  return user;
}

test("--pr pushes the fix on top of the reviewed head, reviews again, and leaves the person's clone alone", async () => {
  const user = await newUser();
  user.repo.openPull({ branch: 'work', files: { 'run.js': INJECTION } });
  const reviewed = user.onOrigin('rev-parse', 'work');
  user.write('run.js', 'Mine.');

  const fixing = user.fix('--pr', '1');
  await Promise.race([until(() => user.onOrigin('rev-parse', 'work') !== reviewed), fixing]);
  expect([user.onOrigin('rev-parse', 'work^'), user.onOrigin('show', 'work:run.js')]).toEqual([reviewed, SAFE.trim()]);
  // The sandbox does not notice a push.
  user.repo.commit('work', { 'run.js': SAFE });
  const { code, stdout } = await fixing;

  expect([code, JSON.parse(stdout)]).toMatchObject([0, { verdict: 'PASS', fixes: 1 }]);
  expect([user.git('status', '--porcelain', '--branch'), user.read('run.js'), user.leftovers()]).toEqual([
    '## main...origin/main\n?? run.js',
    'Mine.',
    [],
  ]);
  expect(user.git('worktree', 'list').split('\n')).toHaveLength(1);
});

test('a branch that moved during the fix is not overwritten, even if it moved back', async () => {
  const user = await newUser();
  user.repo.commit('work', { 'run.js': INJECTION }, { from: 'main' });
  user.installFixer('claude', `${FIX} git(${JSON.stringify(user.repo.dir)}, 'branch', '-f', 'work', 'main');`);

  expect(await user.fix('--branch', 'work')).toMatchObject(failure('work moved'));
  expect([user.onOrigin('rev-parse', 'work'), user.leftovers()]).toEqual([user.onOrigin('rev-parse', 'main'), []]);
});

test("a fork's pull request and a live task's are refused before any fixer starts", async () => {
  const user = await newUser();
  user.repo.openPull({ branch: 'stranger:theirs', files: { 'run.js': INJECTION } });
  expect(await user.fix('--pr', '1')).toMatchObject(failure('from a fork'));

  const task = await user.seed();
  const { pull_request } = await user.reaches(task, 'review_passed');
  for (const flags of [
    ['--pr', String(pull_request.number)],
    ['--branch', pull_request.head_branch],
  ])
    expect(await user.fix(...flags)).toMatchObject(failure(`live task ${task}`));
  expect((await user.fix(task)).code).toBe(2);
  expect(user.fixerCalls()).toEqual([]);
});
