import { expect, test } from 'vitest';
import { MERGE, scene } from '../../../support/scene.ts';
import { teamWorld } from '../../../support/team.ts';

test('a merge into another base, past a protection rule, is recorded although its reply was lost', async () => {
  const world = await scene();
  world.repo.commit('release', { 'release.md': 'Soon.\n' });
  const task = await world.start({ skip_review: true });
  await task.reaches('pr_created');
  world.repo.retarget(1, 'release');
  world.repo.protection.release = { requireApproval: true };
  const asAdministrator = () => delete world.repo.protection.release;
  world.sandbox.fault({ ...MERGE, status: 502, lose: true, before: asAdministrator });

  await task.do('merge');
  expect((await task.reaches('merged')).overrides).toEqual([
    expect.stringContaining('skipped the review'),
    expect.stringContaining('goes into release'),
    expect.stringContaining('A protection rule on release'),
  ]);
});

test('a queued merge has its overrides once the queue has merged it, and a refused one never', async () => {
  const world = await scene();
  const [queued, refused] = [await world.start({ skip_review: true }), await world.start({ skip_review: true })];
  await Promise.all([queued, refused].map((task) => task.reaches('pr_created')));

  world.sandbox.fault({ ...MERGE, status: 405, body: { message: 'No.' } });
  expect((await refused.request('merge')).status).toBe(409);
  world.repo.mergeByHand(refused.pull().number);
  expect((await refused.reaches('merged')).overrides).toEqual([]);

  world.repo.protection.main = { mergeQueue: true };
  await queued.do('merge');
  expect(await queued.read()).toMatchObject({ status: 'pr_created', overrides: [] });
  world.repo.runMergeQueue();
  expect((await queued.reaches('merged')).overrides).toContainEqual(expect.stringContaining('skipped the review'));
});

test("a person's pass of a pull request with no task is an override in its receipt", async () => {
  const team = await teamWorld();
  const { number, head } = team.repo.openPull({ branch: 'patch', files: { 'a.md': 'Fine.\n' } });
  await team.say(number, `pass ${head.sha}`);
  team.repo.mergeByHand(number);
  await team.shows(number, `Override: github:maintainer passed ${head.sha.slice(0, 7)}`);
});
