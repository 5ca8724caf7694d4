import { expect, test } from 'vitest';
import { readUsage } from '../../../../shared/agents/usage/record.ts';
import { DAY, HOUR, SECOND } from '../../../../shared/base/time.ts';
import { askAdvisor } from '../../../../shared/review/lanes/tool.ts';
import { laneStep } from '../../../../shared/review/step.ts';
import { chargeTask } from '../../../../shared/task/record/charge.ts';
import { wake, workerName, workers } from '../../../../shared/worker/workers.ts';
import { writes } from '../../../support/agent-world.ts';
import { hangUp, reply } from '../../../support/loopback.ts';
import { anthropicSays } from '../../../support/model-replies.ts';
import { runtimesOnAws } from '../../../support/on-aws.ts';
import { MODEL_ID, modelReport, readersOf, reviewersWorld, scriptedModel } from '../../../support/reviewers.ts';
import { BUG, bug, findsTheBug, lanesOf, ownWorld } from '../../../support/reviewing.ts';
import { REPO, until } from '../../../support/world.ts';

const failing = (status, headers) => reply(status, { type: 'error', error: { type: 'e', message: 'No.' } }, headers);
const limitedForAnHour = failing(429, { 'retry-after': '3600' });
const isLimited = (job) => job.exit(75);
const usageOf = async (world) => (await readUsage(world.services())).value;
const ask = (world, ...review_agent) => world.ask({ branch: world.push(), policy: { review_agent } });
const waits = (world, review, words) => world.seen(review, ({ lanes }) => words.test(lanes[0].progress));

test("the model reads each lane by that lane's prompt, on a deployment too", async () => {
  const model = await scriptedModel();
  model.answer = (prompt) => (/^You are the security/m.test(prompt) ? { findings: [bug()] } : {});
  const settings = { ...model.settings, review_agent: 'model' };
  const onAws = runtimesOnAws({ runner: undefined });
  const invoke = (name, event, context, real) => real(event, onAws(name, context));
  const world = await ownWorld({
    settings,
    keys: { anthropic_api_key: 'a-model-key' },
    invoke,
  });

  const done = await world.review({ branch: world.push(), lanes: ['correctness', 'security'] });

  expect(done.result).toMatchObject({ verdict: 'FAIL', findings: [{ lanes: ['security'] }] });
  expect(readersOf(done)).toEqual({ correctness: MODEL_ID, security: MODEL_ID });
  expect(model.prompts.filter((prompt) => /Your (working directory|checkout)/.test(prompt))).toEqual([]);
  await expect(ask(world, 'model', 'claude')).rejects.toThrow('claude needs a runner');
  expect(world.laneSessions()).toEqual([]);
});

test('its questions are charged to the task, and wait for the budget', async () => {
  const world = await reviewersWorld({ settings: { daily_budget_usd: 0.75 } });
  world.turns(writes({ 'note.md': 'Fine.\n' }));
  const id = await world.run({ review_lanes: ['security:model'], auto_merge: true });

  await world.reaches(id, ({ status, wait }) => status === 'reviewing' && wait?.kind === 'budget');
  expect(world.model.prompts).toEqual([]);
  world.skip(DAY);

  await world.reaches(id, ({ status, cost_usd }) => status === 'merged' && cost_usd === 1);
});

test.each([
  ['a limit', limitedForAnHour, /after the reset/],
  ['an outage', failing(529), /tried again by itself/],
  ['no answer', hangUp, /tried again by itself/],
  ['a bad key', failing(401), /ANTHROPIC_API_KEY/],
  ['a wrong name', failing(404), /check the settings/],
])('after %s the lane waits, and pays only for the answer', async (_what, failure, words) => {
  const world = await reviewersWorld();
  world.model.answer = () => failure;
  const review = await ask(world, 'model');

  await waits(world, review, words);
  world.model.answer = () => ({});
  world.skip(HOUR);

  expect((await world.settled(review)).result.verdict).toBe('PASS');
  await until(async () => (await usageOf(world)).running.length === 0);
  expect((await usageOf(world)).spent).toMatchObject([{ agent: 'model', jobs: 1 }]);
});

test('a lane moves from the model to the runner, which is never handed the model', async () => {
  const world = await reviewersWorld();
  world.model.answer = () => limitedForAnHour;
  world.as.ann = isLimited;

  const done = await world.settled(await ask(world, 'model', 'ann', 'bob'));

  expect([readersOf(done), world.model.prompts.length]).toEqual([{ correctness: 'bob' }, 1]);
});

test('a lane moves from the runner to the model', async () => {
  const world = await reviewersWorld();
  world.as.ann = isLimited;
  expect(readersOf(await world.settled(await ask(world, 'ann', 'model')))).toEqual({ correctness: MODEL_ID });
});

test('with no room anywhere, a lane goes back to the model if that is free first', async () => {
  const world = await reviewersWorld();
  world.model.answer = () => failing(429, { 'retry-after': '100' });
  world.as.ann = isLimited;
  const review = await ask(world, 'model', 'ann');

  await waits(world, review, /tried again by itself/);
  world.model.answer = () => ({});
  world.later(100 * SECOND);

  expect(readersOf(await world.settled(review))).toEqual({ correctness: MODEL_ID });
});

test('a lane in which an agent has spoken waits for that agent', async () => {
  const world = await reviewersWorld();
  world.as.ann = (job) => (world.reviews().length === 1 ? job.report({ verdict: 'request_changes' }) : isLimited(job));
  const review = await ask(world, 'ann', 'bob', 'model');

  await waits(world, review, /tried again by itself/);
  world.as.ann = findsTheBug;
  world.later(HOUR);

  expect([(await world.settled(review)).result.verdict, world.model.prompts]).toEqual(['FAIL', []]);
});

test('what the model said outlasts its limit, and the lane stays with it', async () => {
  const world = await reviewersWorld();
  world.model.answer = (_prompt, nth) => [{ blockers: ['The count is wrong'] }, limitedForAnHour][nth - 1] ?? {};
  const review = await ask(world, 'model', 'ann');

  await waits(world, review, /after the reset/);
  world.skip(HOUR);

  expect([lanesOf(await world.settled(review)), world.readings()]).toEqual([{ correctness: 'FAILED' }, []]);
  expect(world.model.prompts.at(-1)).toContain('The count is wrong');
});

test('a new worker does not ask again while a question is under way', async () => {
  const world = await reviewersWorld();
  const held = Promise.withResolvers();
  world.model.answer = (prompt, nth) => (nth > 1 ? {} : (response) => held.resolve({ prompt, response }));
  const review = await world.ask({ branch: world.push(), lanes: ['correctness:model'] });
  const { prompt, response } = await held.promise;

  const [services, subject] = [world.services(), { kind: 'review', repo: REPO, id: review.id }];
  await wake(services, subject);
  const worker = workerName((await workers.read(services, subject)).value);
  const step = laneStep('lane-tool', askAdvisor(chargeTask));
  expect((await step(services, { subject, worker, loops: 0, lane: 'correctness:model' })).next).toBe('lane-tool');
  reply(200, modelReport(prompt, { findings: [bug()] }))(response);

  expect([(await world.settled(review)).result.verdict, world.model.prompts.length]).toEqual(['FAIL', 1]);
});

test('an answer that is no report is a breakdown, so it is asked once more', async () => {
  const world = await reviewersWorld();
  world.model.answer = () => reply(200, anthropicSays('Fine.'));

  const done = await world.settled(await ask(world, 'model'));

  expect([lanesOf(done), world.model.prompts.length]).toEqual([{ correctness: 'FAILED' }, 2]);
});

test('a security lane that the model refuses goes to the next agent', async () => {
  const world = await reviewersWorld();
  world.model.answer = () => ({ verdict: 'not_reviewed' });
  const policy = { review_agent: ['model', 'ann'] };

  const done = await world.reviewed({ branch: world.push(), lanes: ['security'], policy });

  expect(done.result.lanes).toMatchObject([{ by: 'ann', reason: expect.stringContaining('model had refused') }]);
});

test('for a whole tree it is given the text, since it has no clone', async () => {
  const world = await reviewersWorld();
  await world.reviewed({ branch: world.push(), whole: true, lanes: ['correctness:model'] });
  expect(world.model.prompts).toEqual([expect.stringContaining(BUG)]);
});

test('it is refused at once as an author, or with no model set', async () => {
  const world = await reviewersWorld({ settings: { model: undefined } });

  await expect(world.run({ agent: ['ann', 'model'] })).rejects.toThrow('model only reviews');
  await expect(world.run({ review_lanes: ['security:model'] })).rejects.toThrow('no model is set');
  await expect(ask(world, 'ann', 'model')).rejects.toThrow('no model is set');
});
