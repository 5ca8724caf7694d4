import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../../shared/base/time.ts';
import { notificationChannel } from '../../../support/loopback.ts';
import { after, latch, opensPull, REPO, refusal, scene, UNREVIEWED, until } from '../../../support/scene.ts';
import { teamWorld } from '../../../support/team.ts';

const REVERT = { method: 'POST', path: /graphql$/, when: ({ body }) => /revertPullRequest/.test(JSON.stringify(body)) };
const waitsFor = (task, kind) => task.reaches(({ wait }) => wait?.kind === kind);

/** Two tasks in a row. The first has merged, and its CI on the base ends as `after`, if it has started. */
async function merged({ before = 'success', after: conclusion } = {}) {
  const channel = await notificationChannel();
  const world = await scene({ keys: channel.keys });
  const { repo } = world;
  repo.setCheck(repo.head(), 'ci', before);
  repo.ci = (_sha, branch) => (branch === 'main' ? conclusion && { conclusion } : { conclusion: 'success' });
  const [first, second] = await world.startSequence([opensPull(), opensPull()], UNREVIEWED);
  await first.reaches('merged');
  const reruns = () => world.sandbox.requests.filter(({ path }) => path.endsWith('rerun-failed-jobs'));
  return { world, repo, first, second, reruns, about: channel.about };
}

test('a merge that breaks the base calls a person, and holds its dependants until the base is repaired', async () => {
  const { world, repo, first, second, reruns, about } = await merged({ after: 'pending' });
  await first.repeats('follow-base');
  expect((await second.read()).reason).toBe("Waiting for TASK-001 to pass the base's CI.");
  repo.setCheck(repo.head(), 'ci', 'failure');

  const { reason, next_actions } = await waitsFor(first, 'broke_base');
  expect(reason).toMatch(/main was green before this merge, and is red since: ci\./);
  expect(next_actions.map(({ action }) => action)).toEqual(['show', 'revert', 'release']);
  await until(() => about(first).some((text) => /needs you.*jules-agent revert/s.test(text)));
  world.skip(72 * HOUR);
  await world.sweep();
  expect(await world.call('GET', '/v1/inbox')).toMatchObject({
    needs_you: [{ id: first.id }],
    queued: [{ id: second.id }],
  });
  expect([reruns().length, second.sessions()]).toEqual([1, []]);

  repo.commit('main', { 'fix.md': 'Fixed.\n' });
  expect((await first.repeats('follow-base')).wait.kind).toBe('broke_base');
  repo.ci = () => ({ conclusion: 'success' });
  repo.setCheck(repo.head(), 'ci', 'success');
  await second.reaches('merged');
  expect((await first.read()).wait).toBeNull();
});

test('a job that passes the second time, or that was red before, calls nobody', async () => {
  const flaky = await merged({ after: 'pending' });
  flaky.repo.actions.secondRun = () => 'success';
  flaky.repo.setCheck(flaky.repo.head(), 'ci', 'failure');
  await until(flaky.second.session);
  expect(flaky.about(flaky.first)).toEqual([expect.stringContaining('is merged')]);

  const old = await merged({ before: 'failure', after: 'failure' });
  await until(old.second.session);
  expect((await old.first.read()).wait).toBeNull();
});

test("the base's CI is given ci_wait_minutes to start", async () => {
  const { world, first, second } = await merged();
  world.skip(29 * MINUTE);
  await first.repeats('follow-base');
  expect(second.sessions()).toEqual([]);

  world.skip(2 * MINUTE);
  await until(second.session);
});

test('revert opens one pull request through a lost reply, merges nothing, and its merge cancels the dependants', async () => {
  const { world, repo, first, second } = await merged({ after: 'failure' });
  await waitsFor(first, 'broke_base');
  expect(await second.request('revert')).toMatchObject(refusal(409, 'has merged nothing'));
  world.sandbox.fault({ ...REVERT, lose: true });
  await Promise.all([first.request('revert'), first.request('revert')]);
  const { url } = await first.do('revert');

  expect(repo.pulls.slice(1)).toMatchObject([{ url, state: 'open', title: 'Revert "Job 1."' }]);
  expect((await first.repeats('follow-base')).reason).toBe(`${url} undoes this merge. Merge or close that.`);
  repo.ci = () => ({ conclusion: 'success' });
  repo.mergeByHand(2);
  expect((await second.reaches('cancelled')).reason).toBe('TASK-001 was reverted.');
  await first.waitsWith(/reverted in #2/);
  expect([...repo.at('main').tree.keys()]).toEqual(['README.md']);
});

test('a revert that GitHub cannot make says so, and a release lets the dependants start', async () => {
  const { world, repo, first, second } = await merged({ after: 'failure' });
  await waitsFor(first, 'broke_base');
  repo.commit('main', { [`notes/${first.session().id}.md`]: 'Changed since.\n' });
  expect(await first.request('revert')).toMatchObject(refusal(409, 'revert #1 by hand'));

  await world.call('POST', `/v1/overrides/${REPO}/tasks/${first.id}/release`, {});
  await until(second.session);
});

test('a revert after the watch has ended holds a dependant that has yet to start, until it is closed', async () => {
  const world = await scene();
  const { repo } = world;
  repo.ci = () => ({ conclusion: 'success' });
  const coded = latch();
  const codes = [opensPull(), after(coded, opensPull()), opensPull()];
  const [first, second, third] = await world.startSequence(codes, UNREVIEWED);
  await until(second.session);
  const path = `${REPO}/runs/${first.id.split(':')[0]}/plan`;
  const { revision, tasks } = await world.call('GET', `/v1/repos/${path}`);
  const [{ id, title }] = tasks;
  const onBoth = { id, title, depends_on: ['TASK-001', 'TASK-002'] };
  await world.call('POST', `/v1/overrides/${path}`, { revision, tasks: [onBoth] });

  await first.do('revert');
  coded.open();
  await until(() => world.steps.some((step) => step.id === second.id && step.name === 'start-next'));
  expect((await third.read()).status).toBe('planned');

  repo.pulls[1].state = 'closed';
  await third.reaches('merged');
});

test('a revert that was closed is not passed off as open', async () => {
  const { repo, first } = await merged({ after: 'failure' });
  await first.do('revert');
  repo.close(2);

  expect(await first.request('revert')).toMatchObject(refusal(409, 'was closed. Reopen that'));
});

test('a comment reverts a merge that is long over', async () => {
  const team = await teamWorld({ policy: { auto_merge: true } });
  const { id } = await team.labelIssue();
  const { pull_request } = await team.world.reaches(id, 'merged');
  await team.world.idle();

  expect(await team.say(pull_request.number, 'revert')).toMatch(/\/pull\/\d+ undoes /);
  expect(team.repo.pulls.map(({ state }) => state)).toEqual(['merged', 'open']);
  expect((await team.world.call('GET', '/v1/inbox')).needs_you).toMatchObject([{ id, wait: { kind: 'reverting' } }]);
});
