import { expect, test } from 'vitest';
import { defaultScript } from '../../../local/sandbox/scripts.ts';
import { planOf, runOf, usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld({ secondMs: 100 });

test('the tasks after a deleted one stay held when the first merges, until `next` lets them all go', async () => {
  const user = await newUser();
  const { promise: deleted, resolve } = Promise.withResolvers();
  user.sandbox.jules.script = (session) => deleted.then(() => defaultScript(session));
  const first = await user.seed(
    { auto_merge: true, skip_review: true },
    planOf(...['One', 'Two', 'Three', 'Four'].map((title) => ({ title }))),
  );
  const nth = (n) => first.replace(/1$/, n);
  await user.ok('delete', 'task', nth(2), '--yes');
  resolve();
  await user.reaches(first, 'merged');
  await user.world.idle();
  expect(user.sessions()).toHaveLength(1);
  expect(await user.task(nth(3))).toMatchObject({ status: 'planned', reason: expect.stringContaining('held') });

  await user.ok('next', runOf(first));
  await user.reaches(nth(4), 'merged');
});
