import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { latch, MERGE } from '../../support/scene.ts';
import { BUG, FIXED, findBugs, teamWorld } from '../../support/team.ts';
import { REPO, until } from '../../support/test-world.ts';

async function withPull(options, text = FIXED) {
  const team = await teamWorld(options);
  const { world, repo } = team;
  team.sandbox.github.unknownMergeableReads = 0;
  const pull = repo.openPull({ branch: 'theirs', files: { 'cart.js': `${text}\n`, 'b.js': 'b();\n' } });
  const ask = (named = { pull_request: 1 }, policy = {}) =>
    world.call('POST', '/reviews', {
      idempotency_key: randomUUID(),
      ...named,
      policy: { review_lanes: ['correctness'], ...policy },
    });
  const merge = async (body = {}, scope = 'repos') =>
    (await world.request('POST', `/v1/${scope}/${REPO}/tasks/1/merge`, body)).body;
  return Object.assign(team, {
    pull,
    ask,
    merge,
    refusal: async (...asked) => (await merge(...asked)).error?.message,
    runs: async () => (await world.call('GET', '/runs?all=true')).runs,
    async reviewed(...asked) {
      const { id } = await ask(...asked);
      return until(async () => (await world.call('GET', `/reviews/${id}`)).result?.verdict);
    },
  });
}

test('a pass merges once, with warnings and a receipt', async () => {
  const team = await withPull();
  const { repo, pull, world } = team;
  await team.reviewed();
  repo.setCheck(pull.head.sha, 'lint', 'failure');
  repo.comment(1, 'Not on a Friday.');
  world.skip(5000);

  const { outcome, warnings, task } = await team.merge({ method: 'squash' });

  expect([outcome, task.status]).toEqual(['merged', 'merged']);
  expect(warnings).toEqual([expect.stringContaining('A comment by maintainer'), 'CI failed: lint.']);
  expect(pull.merge).toMatchObject({ head: pull.head.sha, method: 'squash' });
  expect(await team.shows(1, 'despite this: CI failed: lint')).toContain('the review (correctness)');
  expect((await team.merge()).warnings).toEqual(['It was merged already.']);
  expect([team.summaries(1).length, world.jules.sessions.length, world.errors()]).toEqual([1, 1, []]);
});

test('only a pass of this head into this base counts, in either scope, and a refusal stores nothing', async () => {
  const team = await withPull({}, BUG);
  const { repo, pull } = team;
  for (const scope of ['repos', 'overrides'])
    expect(await team.refusal({}, scope)).toMatch(/has not passed a review.*review --pr 1.*review-pass 1 --commit/s);
  expect(await team.reviewed()).toBe('FAIL');
  expect(await team.refusal()).toContain('has not passed its review');

  const fixed = repo.commit('theirs', { 'cart.js': `${FIXED}\n` });
  expect(await team.reviewed({ branch: 'theirs' })).toBe('PASS');
  expect(await team.refusal()).toContain(`The head is now ${fixed.slice(0, 7)}`);

  const goOn = latch();
  team.review = (session) => goOn.then(() => findBugs(session));
  await team.ask({ pull_request: 1, full: true });
  expect(await team.refusal()).toContain('still running');
  goOn.open();
  expect(await team.reviewed()).toBe('PASS');
  repo.commit('release', { 'r.md': 'R.\n' });
  repo.retarget(1, 'release');
  expect(await team.refusal()).toContain('not reviewed against release');
  repo.retarget(1, 'main');
  repo.setDraft(1, true);
  expect(await team.refusal()).toContain('is a draft');
  repo.setDraft(1, false);
  expect(await team.refusal({ head_sha: pull.head.parents[0].sha })).toContain('which you may not have seen');

  expect([await team.runs(), pull.state]).toEqual([[], 'open']);
  expect((await team.merge({ head_sha: fixed })).outcome).toBe('merged');
});

test("a review that its requester's globs blinded is no pass, but a person's is, and the receipt says so", async () => {
  const team = await withPull({}, BUG);
  team.review = (session) => session.report({ findings: [] });
  expect(await team.reviewed(undefined, { review_ignore: ['cart.js'] })).toBe('PASS');

  expect(await team.refusal()).toContain('review_ignore hid files from its review (cart.js)');
  await team.world.override('/review-pass', { pull_request: 1 });
  expect(await team.say(1, 'merge')).toMatch(/^Merged/);
  await team.shows(1, `passed ${team.pull.head.sha.slice(0, 7)}`);
});

test('a pass from before `required_lanes` falls short', async () => {
  const team = await withPull();
  await team.reviewed();
  await team.world.stopHost();
  team.world.settings.required_lanes = ['security'];
  await team.world.startHost();

  expect(await team.refusal()).toMatch(/required_lanes.*review --pr 1/s);
});

test("GitHub's refusal leaves the pull request with no task, and the printed command works", async () => {
  const team = await withPull();
  await team.reviewed();
  team.repo.mergeMethods = ['squash'];

  expect(await team.refusal({ method: 'rebase' })).toMatch(/^#1 was not merged.*jules-agent merge 1 --commit/);
  expect((await team.runs()).map(({ status }) => status)).toEqual(['cancelled']);
  expect(await team.say(1, 'status')).toBe('No task belongs here.');
  expect((await team.merge()).outcome).toBe('merged');
});

test('a merge whose answer is lost is not made twice', async () => {
  const team = await withPull();
  await team.reviewed();
  team.sandbox.fault({ ...MERGE, status: 502, lose: true });

  expect((await team.merge()).outcome).toBe('merged');
  expect(team.sandbox.requests.filter(({ path }) => MERGE.path.test(path))).toHaveLength(1);
});

test('it is followed through a merge queue, and nothing reviews or merges it once it is out', async () => {
  const team = await withPull();
  const { repo, world, pull } = team;
  repo.protection.main = { mergeQueue: true };
  const queue = async () => {
    const { outcome, task } = await team.merge();
    expect([outcome, pull.queued]).toEqual(['queued', true]);
    return `${task.run_id}:${task.id}`;
  };
  await team.reviewed();

  const thrown = await queue();
  repo.removeFromQueue(1);
  expect((await world.reaches(thrown, 'cancelled')).reason).toContain('thrown it out');

  const overtaken = await queue();
  repo.removeFromQueue(1, 'manual', 'maintainer');
  repo.commit('theirs', { 'b.js': 'c();\n' });
  await world.override('/advance', { auto_merge: true });
  await world.reaches(overtaken, 'cancelled');
  expect([pull.state, pull.queued, world.jules.sessions.length]).toEqual(['open', false, 1]);

  await team.reviewed();
  const merged = await queue();
  repo.runMergeQueue();
  await world.reaches(merged, 'merged');
  await team.shows(1, repo.head().slice(0, 7));
});
