/** A held merge, and one that breaks the base, in Chromium. */
import { expect, test } from 'vitest';
import { afterEachMerge } from '../../support/red-base.ts';
import {
  button,
  confirm,
  dialog,
  eventually,
  expectAccessible,
  findTask,
  go,
  hold,
  lastInputOf,
  openTask,
  page,
  playground,
  readTask,
  row,
  sees,
  usePlayground,
} from './playground.ts';

usePlayground();

test('a comment is released, the merge breaks the base, and its revert is opened', async () => {
  const title = 'Add gift wrap';
  const repo = playground.sandbox.github.repo('example/mobile');
  afterEachMerge(repo, 'failure');
  const review = hold((job) => job.lane && job.repo === repo);
  const plan = { strategy: 'sequential_subtasks', tasks: [{ title }, { title: 'Charge for the paper' }] };
  const policy = { auto_merge: true, review_lanes: ['correctness', 'scanner'] };
  const input = { idempotency_key: 'sell-gifts', request: 'Sell gifts', plan, policy };
  await playground.call('POST /v1/repos/{owner}/{name}/runs', { owner: 'example', name: 'mobile' }, input);
  await review.started;
  const { number, head } = repo.pulls.at(-1);
  const comment = repo.comment(number, 'Not before Tuesday');
  review.release();
  const task = await findTask(title);
  const needsYou = page.locator('#needs_you .row', { hasText: title });
  const release = `Release ${head.sha.slice(0, 7)}`;

  await go('#/');
  await button(release, needsYou).click();
  const link = dialog().getByRole('link', { name: `The comment by ${comment.author}` });
  expect(await link.getAttribute('href')).toContain(comment.id);
  const { wait_id } = await readTask(task);
  await confirm(release);
  expect(lastInputOf('release')).toEqual({ head_sha: head.sha, wait_id });

  await sees('Broke the base', needsYou);
  await button('Release', needsYou).click();
  await sees('is red since: ci', dialog().getByRole('region', { name: 'What this releases' }));
  await button('Close', dialog()).click();
  await needsYou.getByRole('link', { name: 'Plan of 2 tasks' }).click();
  await sees('0 of 2 tasks done');
  expect(await page.locator('.arrow.open').count()).toBe(1);
  await page.getByRole('link', { name: /Broke the base/ }).click();
  await sees('This needs you');
  await sees(`released ${comment.author}'s comment`);
  await expectAccessible();

  await go('#/');
  await button('Revert', needsYou).click();
  await confirm('Revert');
  await sees('Revert to merge', needsYou);
  expect(await needsYou.getByRole('link', { name: 'Its revert' }).getAttribute('href')).toBe(repo.pulls.at(-1).url);
});

test('any merged task can be reverted from its receipt, which names a flaky job', async () => {
  const title = 'Add a size guide';
  const repo = playground.sandbox.github.repo('example/api');
  repo.ci = (_sha, branch) => ({ conclusion: branch === repo.defaultBranch ? 'success' : 'failure' });
  repo.actions.secondRun = () => 'success';
  const input = { idempotency_key: 'size-guide', request: title, policy: { auto_merge: true } };
  await playground.call('POST /v1/repos/{owner}/{name}/runs', { owner: 'example', name: 'api' }, input);
  await go('#/');
  await sees('Merged', row(title));
  await openTask(title);
  const receipt = page.locator('section', { has: page.getByRole('heading', { name: 'Receipt' }) });
  await sees('Passed only the second time: ci.', receipt);

  await button('Revert', receipt).click();
  await confirm('Revert');

  await receipt.getByRole('link', { name: repo.pulls.at(-1).url }).waitFor();
  await eventually(() => button('Revert').count()).toBe(0);
});
