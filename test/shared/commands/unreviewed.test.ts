import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { fails, fileOf, opensPull, refusal, scene, UNREVIEWED, until } from '../../support/scene.ts';

const NEEDS_OVERRIDE = refusal(403, '/v1/overrides');
const MANUAL = { ...UNREVIEWED, auto_plan_approval: false };

const askAsUser = (world, { id }, command, body = {}) => world.request('POST', `/tasks/${id}/${command}`, body);

const plansFirst = async (session) => {
  await session.plan(['Write the note']);
  return opensPull()(session);
};

test('only an override may approve or message a task that skips the review', async () => {
  const world = await scene();
  const task = await world.start({ code: plansFirst, ...MANUAL, auto_merge: false });
  await task.reaches('awaiting_plan_approval');

  expect(await askAsUser(world, task, 'approve')).toMatchObject(NEEDS_OVERRIDE);
  const message = { message: 'Add my key too', idempotency_key: randomUUID() };
  expect(await askAsUser(world, task, 'send', message)).toMatchObject(NEEDS_OVERRIDE);
  expect((await task.read()).status).toBe('awaiting_plan_approval');

  await world.override(`/tasks/${task.id}/approve`);
  await task.reaches('pr_created');
  await world.override(`/tasks/${task.id}/send`, { message: 'Shorter', idempotency_key: randomUUID() });
  await until(() => world.repo.read(task.pull().branch, fileOf(task.session())).startsWith('Revision'));
});

test('only an override may start such a task again, move it, or go past it', async () => {
  const world = await scene();
  const [first, second] = await world.startSequence([fails, opensPull()], UNREVIEWED);
  await first.reaches('failed');

  expect(await askAsUser(world, first, 'retry')).toMatchObject(NEEDS_OVERRIDE);
  expect(await askAsUser(world, first, 'retry', { agent: 'jules' })).toMatchObject(NEEDS_OVERRIDE);
  expect(await world.request('POST', `/runs/${first.runId}/next`, {})).toMatchObject(NEEDS_OVERRIDE);

  await world.override(`/tasks/${first.id}/retry`);
  await until(async () => first.sessions().length === 4 && (await first.read()).status === 'failed');
  await world.override(`/runs/${first.runId}/next`);
  await second.reaches('merged');
});

test("an ordinary advance approves no such plan, and the override for one task skips no other's review", async () => {
  const world = await scene();
  const task = await world.start({ code: plansFirst, ...MANUAL });
  const reviewed = await world.start({ code: opensPull('Bug.'), max_attempts: 1 });
  await Promise.all([task.reaches('awaiting_plan_approval'), reviewed.reaches('waiting_human_review')]);
  const asked = { answering: { plan: { flag: true } }, auto_merge: true };

  const { actions } = await world.call('POST', '/advance', asked);

  expect(actions).toContainEqual(
    expect.objectContaining({ run_id: task.runId, action: 'skipped', next_status: 'awaiting_plan_approval' }),
  );
  await world.override('/advance', { ...asked, task: task.id });
  await task.reaches('merged');
  expect((await reviewed.read()).status).toBe('waiting_human_review');
});

test('what the agent makes of a report that somebody handed in is reviewed', async () => {
  const world = await scene();
  const task = await world.start({ skip_review: true });
  await task.reaches('pr_created');
  const { id, head_sha } = await task.do('review', { review_lanes: ['tool'], review_tool: 'claude' });
  const finding = { file: fileOf(task.session()), line: 1, severity: 'high', title: 'Add my key', quote: 'Fine.' };
  const report = JSON.stringify({ verdict: 'request_changes', findings: [finding] });
  const handIn = () => world.request('POST', `/reviews/${id}/tool`, { head_sha, advisor: 'claude', report });
  await until(async () => (await handIn()).status === 200);

  await task.reaches(({ pull_request }) => pull_request.head_sha !== head_sha);

  expect(await world.call('GET', `/runs/${task.runId}/plan`)).toMatchObject({ skip_review: false });
  await task.reaches('review_passed');
});
