import { expect, onTestFinished, test } from 'vitest';
import { LOGINS } from '../../../local/sandbox/index.ts';
import { LIMITS } from '../../../shared/base/limits.ts';
import { MINUTE } from '../../../shared/base/time.ts';
import { serve } from '../../support/loopback.ts';
import { anthropicSays } from '../../support/model-replies.ts';
import { bug, reasonsOf, reports, withReviews } from '../../support/reviewing.ts';
import { testWorld } from '../../support/test-world.ts';

const ownWorld = async (options) => withReviews(await testWorld(options));
const hasSession = ({ lanes }) => lanes[0]?.session_url;

const standIn = async (answer) => (await serve(({ json }) => answer(json))).url;

test("a lane's time starts when Jules accepts it, and ends with a last poll", async () => {
  const world = await ownWorld();
  world.jules.cap = 0;
  const branch = world.push((session) => session.nextMessage());
  const review = await world.ask({ branch });
  await world.seen(review, ({ lanes }) => /quota/i.test(lanes[0]?.progress));
  world.skip(40 * MINUTE);
  world.jules.cap = 3;
  await world.seen(review, hasSession);
  const [session] = world.sessionsOn(branch);
  await Promise.race([session.polled(2), world.settled(review)]);

  session.report();
  session.complete();
  world.skip(31 * MINUTE);

  expect((await world.settled(review)).result.verdict).toBe('PASS');

  const silent = world.push((lane) => lane.nextMessage());
  const overdue = await world.seen(await world.ask({ branch: silent }), hasSession);
  world.skip(31 * MINUTE);

  const { result } = await world.settled(overdue);
  expect(result).toMatchObject({ verdict: 'INCONCLUSIVE', lanes: [{ outcome: 'TIMEOUT' }] });
  expect(world.sessionsOn(silent)).toMatchObject([{ archived: true }]);
});

test('Jules is not told that code is ours when the token only reads it, and the scanner stands in', async () => {
  const world = await ownWorld();
  world.repo.permissions[LOGINS.operator] = 'read';

  const review = await world.review({ branch: world.push(reports()), lanes: ['correctness', 'security'] });

  expect(review.result.verdict).toBe('PASS');
  expect(reasonsOf(review)).toMatch(/security lane was not started.*The scanner covered/);
  expect(world.laneSessions().map(({ lane }) => lane)).toEqual(['correctness']);
});

test('a tree past the limit of an archive is inconclusive, and costs no session', async () => {
  const world = await ownWorld();
  const limit = LIMITS.archiveBytes;
  onTestFinished(() => void Object.assign(LIMITS, { archiveBytes: limit }));
  Object.assign(LIMITS, { archiveBytes: 100 });

  const review = await world.review({ branch: 'main', whole: true });

  expect(review.result.verdict).toBe('INCONCLUSIVE');
  expect(reasonsOf(review)).toContain('limit');
  expect(world.laneSessions()).toEqual([]);
});

test("the service's model does the tool lane, and Jev's doubt sends its blocker to a person", async () => {
  const model_base_url = await standIn(() => anthropicSays(JSON.stringify({ findings: [bug()] })));
  const jev_base_url = await standIn(({ questions }) => ({
    model: 'jev-1',
    answers: Object.fromEntries(Object.keys(questions).map((id) => [id, { type: 'noul', noul: 0.05 }])),
  }));
  const world = await ownWorld({
    settings: { model: 'anthropic:claude-sonnet-4-5', model_base_url, jev_base_url },
    keys: { anthropic_api_key: 'a-model-key', typesafe_api_key: 'a-jev-key' },
  });

  const { result } = await world.review({ branch: world.push(), lanes: ['tool'] });

  expect(result).toMatchObject({
    verdict: 'INCONCLUSIVE',
    evaluator: 'jev-1',
    lanes: [{ name: 'tool', outcome: 'COMPLETED' }],
    findings: [{ blocks: true, scores: { real: 0.05 } }],
  });
});
