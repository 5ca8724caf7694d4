import { expect, test } from 'vitest';
import { BUGGY, bug, reports } from '../../support/reviewing.ts';
import { usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld({ secondMs: 25 });

test('`dismiss --always` is listed by `dismissals`, marked once lapsed, and forgotten', async () => {
  const user = await newUser();
  user.sandbox.jules.script = reports(bug());
  user.repo.openPull({ branch: 'count', files: { 'count.js': BUGGY } });
  const review = await user.cli('review', '--pr', '1', '--lanes', 'correctness', '--wait', '--json');
  const [{ id }] = JSON.parse(review.stdout).findings;

  expect(await user.ok('dismiss', id, '--always', '--reason', 'It skips the footer')).toContain('PASS');
  expect(JSON.parse(await user.ok('dismissals', '--json')).dismissals).toMatchObject([{ id, lapsed: false }]);

  user.repo.commit('count', { 'count.js': `${BUGGY}\n` });
  expect(await user.ok('dismissals')).toContain(`${id} (lapsed) [high] count.js:2`);

  expect(await user.ok('dismissals', '--forget', id)).toContain('The gate runs again for #1.');
  expect(await user.ok('dismissals')).toContain('no standing dismissals');
});
