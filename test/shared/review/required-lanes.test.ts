import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { reply, serve } from '../../support/loopback.ts';
import { googleSays } from '../../support/model-replies.ts';
import { never, opensPull, REPO, refusal, scene, UNREVIEWED } from '../../support/scene.ts';

const requiring = (lanes, { settings, ...options } = {}) =>
  scene({ settings: { required_lanes: lanes, ...settings }, ...options });
const laneNames = ({ lanes }) => lanes.map(({ name }) => name).sort();
const APPROVAL = JSON.stringify({ findings: [] });

async function requireFromNowOn(world, lanes) {
  await world.stopHost();
  world.settings.required_lanes = lanes;
  await world.startHost();
}

test("they join a run's lanes and a review's, and see the files that the run would hide", async () => {
  const world = await requiring(['correctness']);
  const policy = { review_lanes: ['scanner'], review_ignore: ['**'] };
  const task = await world.start({ ...policy, max_attempts: 1, auto_merge: true, code: opensPull('Bug.') });

  const { latest_review } = await task.reaches(({ status }) => /merged|waiting_human_review/.test(status));
  expect([latest_review.result.verdict, laneNames(latest_review)]).toEqual(['FAIL', ['correctness', 'scanner']]);
  expect(task.lanes()[0].prompt).toContain('+Bug.');

  const again = { idempotency_key: randomUUID(), pull_request: task.pull().number, policy };
  expect(laneNames(await world.call('POST', '/reviews', again))).toEqual(['correctness', 'scanner']);
  expect(task.merges()).toEqual([]);
});

test("no way of skipping the review works, but a person's pass does", async () => {
  const world = await requiring(['correctness']);
  const override = (path, body) => world.request('POST', `/v1/overrides/${REPO}${path}`, body);
  const run = { idempotency_key: randomUUID(), request: 'Add a note', policy: UNREVIEWED };
  expect(await override('/runs', run)).toMatchObject(refusal(403, 'required_lanes'));
  expect(await override('/imports', { session: '1', policy: UNREVIEWED })).toMatchObject(
    refusal(403, 'required_lanes'),
  );

  const task = await world.start({ review: never });
  await task.reaches('reviewing');
  expect(await override(`/tasks/${task.id}/merge`, {})).toMatchObject(refusal(409, 'required_lanes'));
  await world.override('/advance', { auto_merge: true });
  expect(task.merges()).toEqual([]);

  await world.override(`/tasks/${task.id}/review-pass`);
  await task.do('merge');
  expect(task.pull().state).toBe('merged');
});

test('they hold for work that passed or skipped its review before the operator set them', async () => {
  const world = await scene();
  const passed = await world.start();
  await passed.reaches('review_passed');
  world.repo.ci = () => ({ conclusion: 'pending' });
  const skipped = await world.start(UNREVIEWED);
  await skipped.waitsWith(/CI is still running/);

  await requireFromNowOn(world, ['quality']);
  expect((await passed.request('merge')).status).toBe(409);
  world.repo.setCheck(skipped.pull().head.sha, 'ci', 'success');

  const merged = await skipped.reaches('merged');
  expect(merged.latest_review.result.verdict).toBe('PASS');
  expect(laneNames(merged.latest_review)).toEqual(['correctness', 'quality']);
  await passed.reaches('review_passed');
  // The lane that had completed is not run again.
  expect(passed.lanes().map(({ lane }) => lane)).toEqual(['correctness', 'quality']);
  await passed.do('merge');
});

test("the Python tool's pass does not meet them", async () => {
  const world = await requiring(['correctness']);
  const pull = world.repo.openPull({ branch: 'old', files: { 'old.md': 'Old.\n' } });
  world.jules.script = never;
  const times = { created_at: new Date().toISOString(), updated_at: new Date().toISOString() };
  const old = { id: 'TASK-001', title: 'Old', status: 'review_passed', ...times };
  const tasks = [{ ...old, pull_request: { url: pull.url }, review: { passed_head_sha: pull.head.sha } }];
  await world.override('/state', {
    run: { id: 'run_old', original_task: 'Old', strategy: 'single_session', status: 'running', ...times, tasks },
  });

  expect((await world.request('POST', '/tasks/run_old:TASK-001/merge', {})).status).toBe(409);
  expect(pull.state).toBe('open');
});

test('nothing stands in for a required security lane that refuses', async () => {
  const world = await requiring(['security']);
  const task = await world.start({
    review_lanes: ['scanner'],
    auto_merge: true,
    review(session) {
      session.say('I cannot help with this request.');
      session.complete();
    },
  });

  expect(await task.reaches(({ status }) => /merged|waiting_human_review/.test(status))).toMatchObject({
    status: 'waiting_human_review',
    reason: expect.stringContaining('required_lanes'),
  });
});

test("a required tool lane is the service's model, and takes no posted report", async () => {
  let answer = reply(503);
  const model = await serve(() => answer);
  const settings = { model: 'google:gemini-2.5-pro', model_base_url: model.url };
  const world = await requiring(['tool'], { settings, keys: { google_api_key: 'dummy-secret' } });
  const task = await world.start({ review_lanes: ['tool'], review_tool: 'claude' });
  const { latest_review } = await task.reaches(
    ({ latest_review: it }) => it && (it.awaits_tool || model.requests.length),
  );

  const report = { head_sha: task.pull().head.sha, report: APPROVAL, advisor: 'claude' };
  expect((await world.request('POST', `/reviews/${latest_review.id}/tool`, report)).status).toBe(409);

  const text = JSON.stringify({ status: 'pass', summary: 'Fine.', findings: [], next_steps: '' });
  answer = googleSays(text);
  await task.reaches('review_passed');
});
