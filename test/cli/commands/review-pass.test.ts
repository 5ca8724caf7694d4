import { expect, test } from 'vitest';
import { failure, usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld({ secondMs: 100 });

test('`review-pass` passes a pull request that has no task, but only an open one at the commit named', async () => {
  const user = await newUser();
  const { number, head } = user.repo.openPull({ branch: 'topic', files: { 'notes.md': 'A note.\n' } });
  const summary = () => user.repo.comments(number)[0]?.body;

  expect(await user.cli('review-pass', `${number}`, '--commit', 'abcdef0')).toMatchObject(failure('may not have seen'));
  expect(summary()).toBeUndefined();
  expect(await user.ok('review-pass', `#${number}`, '--commit', head.sha)).toContain(`Marked ${head.sha.slice(0, 7)}`);
  expect(summary()).toMatch(/passed/i);

  user.repo.mergeByHand(number);
  expect(await user.cli('review-pass', `${number}`)).toMatchObject(failure('is merged'));
  expect(await user.cli('review-pass', '999')).toMatchObject(failure('has no pull request 999'));
});

test("`review-pass` with the number of a task's pull request passes that task", async () => {
  const user = await newUser();
  const id = await user.seed({ skip_review: true });
  const { pull_request } = await user.reaches(id, 'pr_created');

  expect(await user.ok('review-pass', `${pull_request.number}`)).toContain(id);
  expect(await user.json('show', id)).toMatchObject({ status: 'review_passed' });
});
