import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../../shared/base/time.ts';
import { allReach, fileOf, MERGE, NEVER_POLLS, never, scene, UNREVIEWED, until } from '../../../support/scene.ts';
import { FIXED, teamWorld } from '../../../support/team.ts';

describe('the merge gate', () => {
  test('a push just before the merge call is not merged, and gets a review of its own', async () => {
    const world = await scene();
    const task = await world.start({ auto_merge: true });
    const push = () => world.repo.commit(task.pull().branch, { [fileOf(task.session())]: 'Bug, slipped in.\n' });
    world.sandbox.fault({ ...MERGE, before: push });

    const { review } = await task.reaches('merged');

    expect(review.attempts.map(({ status }) => status)).toEqual(['pass', 'changes_requested', 'pass']);
    expect(task.merges().map(({ status, body }) => [status, body.sha])).toEqual([
      [409, review.attempts[0].head_sha],
      [200, review.attempts[2].head_sha],
    ]);
    expect(world.repo.read('main', fileOf(task.session()))).toBe('Revision 1.\n');
  });

  test('a verdict is bound to the head and the base: a change of either returns the task to `pr_created`', async () => {
    const world = await scene();
    const task = await world.start();
    await task.reaches('review_passed');
    const { number, branch } = task.pull();
    const passesAfter = async (change) => {
      const before = (await task.statuses()).length;
      change();
      expect(await task.request('merge')).toMatchObject({ status: 409 });
      await task.reaches('review_passed');
      expect((await task.statuses()).slice(before)).toContain('pr_created');
      return task.lanes().length;
    };

    world.repo.commit('main', { 'other.md': 'New on the base.\n' });
    expect((await task.repeats('merge-gate')).status).toBe('review_passed');
    expect(task.lanes()).toHaveLength(1);

    const first = task.pull().head;
    expect(await passesAfter(() => world.repo.commit(branch, { 'more.md': 'More.\n' }))).toBe(2);
    world.repo.commit('release', { 'release.md': 'Release.\n' });
    expect(await passesAfter(() => world.repo.retarget(number, 'release'))).toBe(3);
    expect(await passesAfter(() => world.repo.moveBranch('release', first, 'maintainer'))).toBe(4);
    expect(task.merges()).toEqual([]);
  });

  test('after a 5xx the pull request is read again, and merged a second time only if it is still open', async () => {
    const world = await scene();
    world.sandbox.fault({ ...MERGE, status: 502, lose: true });
    const landed = await world.start(UNREVIEWED);
    await landed.reaches('merged');
    world.sandbox.fault({ ...MERGE, status: 502 });
    const refused = await world.start(UNREVIEWED);
    await until(() => refused.session()?.pull && refused.merges().length);
    world.skip(MINUTE);

    await refused.reaches('merged');
    expect([landed, refused].map((task) => task.merges().map(({ status }) => status))).toEqual([[502], [502, 200]]);
  });

  test("a draft, unknown mergeability and pending CI hold an automatic merge, and CI only warns a person's", async () => {
    const world = await scene();
    world.repo.ci = () => ({ conclusion: 'pending' });
    const code = (session) => world.repo.setDraft(session.openPull({ 'a.md': 'Fine.\n' }).number, true);
    const task = await world.start({ code, ...UNREVIEWED });

    await task.waitsWith(/draft/);
    expect(await task.request('merge')).toMatchObject({ status: 409 });
    world.sandbox.github.unknownMergeableReads = Infinity;
    world.repo.setDraft(task.pull().number, false);
    await task.waitsWith(/still working out/);
    world.sandbox.github.unknownMergeableReads = 0;
    await task.waitsWith(/CI is still running: ci/);
    world.skip(HOUR);
    await task.repeats('merge-gate');
    expect(task.merges()).toEqual([]);

    expect(await task.do('merge')).toMatchObject({
      task: { status: 'merged' },
      warnings: ['CI is still running: ci.'],
    });
  });

  test('absent CI is given four polls, our own status is not CI, and unreadable checks need `clean`', async () => {
    const world = await scene({ settings: NEVER_POLLS });
    world.repo.ci = undefined;
    const [absent, unreadable] = [await world.start(UNREVIEWED), await world.start(UNREVIEWED)];
    const looksAgain = async (task) => (await Promise.all([task.repeats('merge-gate'), task.wake()]))[0];
    await until(() => absent.session()?.pull && unreadable.session()?.pull);
    await Promise.all([absent.wake(), unreadable.wake()]);
    await Promise.all([absent, unreadable].map((task) => task.waitsWith(/No CI has reported/)));
    world.repo.setCheck(unreadable.pull().head.sha, 'ci', 'pending');
    world.repo.setStatus(absent.pull().head.sha, { context: 'jules-agent/review', state: 'success' });

    world.skip(3.9 * HOUR);
    expect((await looksAgain(absent)).reason).toContain('No CI has reported');
    world.skip(0.2 * HOUR);
    await absent.wake();
    await absent.reaches('merged');

    world.sandbox.github.withheld = ['checks', 'statuses', 'actions'];
    expect((await looksAgain(unreadable)).reason).toMatch(/cannot read checks.*unstable/);
    for (const { context } of world.repo.statuses(unreadable.pull().head.sha))
      world.repo.setStatus(unreadable.pull().head.sha, { context, state: 'success' });
    world.repo.setCheck(unreadable.pull().head.sha, 'ci', 'success');
    await unreadable.wake();
    await unreadable.reaches('merged');
  });

  test('a merge that skips the review, or a pass by hand, cancels the review under way', async () => {
    const world = await scene();
    const tasks = [await world.start({ review: never }), await world.start({ review: never, auto_merge: true })];
    await until(() => tasks.every((task) => task.lanes().length));

    expect(await tasks[0].request('merge')).toMatchObject({ status: 409 });
    await world.override(`/tasks/${tasks[0].id}/merge`);
    await world.override(`/tasks/${tasks[1].id}/review-pass`);

    await allReach(tasks, 'merged');
    await world.idle();
    expect(world.laneSessions().map(({ archived }) => archived)).toEqual([true, true]);
  });
});

test('a draft, a protection rule and a merge queue each wait with their reason', async () => {
  const team = await teamWorld({ policy: { auto_merge: true } });
  const { repo, world, sandbox } = team;
  repo.protection.main = { requiredChecks: ['jules-agent/review'], requireApproval: true, mergeQueue: true };
  team.code = (session) =>
    repo.setDraft(session.openPull({ 'cart.js': `${FIXED}\n` }, { body: 'Fixes #1.' }).number, true);
  const { id } = await team.labelIssue();

  await team.shows(2, 'The pull request is a draft.');
  repo.setDraft(2, false);
  await team.shows(2, 'It has just been marked ready');
  world.skip(60_000);
  await team.shows(2, 'A protection rule on main holds the merge');
  // Only the queue was asked, since it holds even an administrator to the rule.
  expect(sandbox.requests.filter(({ method }) => method === 'PUT')).toMatchObject([
    { body: { merge_action: 'merge_queue' } },
  ]);
  repo.review(2, { state: 'APPROVED', body: '', author: 'maintainer' });
  await world.reaches(id, ({ reason }) => reason?.includes('in the merge queue'));
  repo.runMergeQueue();

  await team.shows(2, `Merged as ${repo.head('main')}. Passed by the review`);
  expect(repo.pulls[0].body).not.toContain('Closes');
});
