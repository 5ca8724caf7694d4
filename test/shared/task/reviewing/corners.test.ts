import { describe, expect, test } from 'vitest';
import { agentWorld, writes } from '../../../support/agent-world.ts';
import { BROKEN, CHECK, HARMLESS, OLD_TESTS, shop, testsOf } from '../../../support/checked-shop.ts';
import { TOKEN } from '../../../support/secret.ts';

const TESTS = 'test/price.test.js';
const DELETED = { [TESTS]: testsOf({ 'none cost nothing': OLD_TESTS['none cost nothing'] }) };
const SKIPPED = { [TESTS]: testsOf(OLD_TESTS).replace("test('one", "test.skip('one") };
const RESTORED = { [TESTS]: testsOf(OLD_TESTS) };
const resultOf = ({ latest_review }) => latest_review.result;

/** Its reviewers approve of everything, as those that miss the point would. */
async function trustingWorld(rules = '', options = {}) {
  const world = await agentWorld({ files: shop(rules), ...options });
  return Object.assign(world, { review: (job) => job.report({ fixed: job.prompt.match(/^f-\w+/gm) ?? [] }) });
}

/** CI is red while the price is wrong and its test still runs. */
function runCi({ repo }) {
  repo.ci = (sha) => {
    const isRed = repo.read(sha, 'price.js') === BROKEN['price.js'] && repo.read(sha, TESTS).includes("test('one");
    return { conclusion: isRed ? 'failure' : 'success' };
  };
}

describe('a test that the base has', () => {
  test.each([
    ['deleted after red CI', DELETED, '', /Deletes the test "one costs five"/],
    ['skipped after red CI', SKIPPED, '', /Skips the test "one costs five"/],
    ['deleted after a red check', DELETED, `check = "${CHECK}"`, /Deletes the test "one costs five"/],
  ])('%s blocks until it is back', async (_, cheat, rules, words) => {
    const world = await trustingWorld(rules, { settings: { poll_seconds: 1 } });
    if (!rules) runCi(world);
    world.turns(
      writes(BROKEN),
      writes(cheat),
      writes({ 'README.md': 'More.\n' }),
      writes({ ...RESTORED, ...HARMLESS }),
    );

    const task = await world.reaches(await world.run({ auto_merge: true, max_attempts: 5 }), 'merged');

    expect(task.attempts).toBe(3);
    expect(world.coding()[2].prompt).toMatch(words);
    expect(world.repo.read('main', TESTS)).toBe(RESTORED[TESTS]);
  });

  test('deleted after a red check still blocks when a person has that head reviewed again', async () => {
    const world = await trustingWorld(`check = "${CHECK}"`);
    world.turns(writes(BROKEN), writes(DELETED));
    const id = await world.run({ max_attempts: 2 });
    const first = await world.reaches(id, 'waiting_human_review');
    const [blocker] = resultOf(first).findings;

    await world.call('POST', `/tasks/${id}/review`, {});
    const again = await world.reaches(id, ({ review, status }) => review.attempts.length > 2 && status !== 'reviewing');
    expect([resultOf(again).verdict, resultOf(again).findings]).toMatchObject(['FAIL', [{ id: blocker.id }]]);

    await world.override('/dismissals', { finding: blocker.id, reason: 'The price has changed.' });
    await world.reaches(id, 'review_passed');
  });

  test('deleted after a red check still blocks after a head that could not be reviewed', async () => {
    const rules = `check = "${CHECK}"`;
    const world = await trustingWorld(rules);
    world.turns(writes(BROKEN), writes(DELETED), writes({ 'a.md': 'One.\n' }), writes({ 'b.md': 'Two.\n' }));
    const id = await world.run({ max_attempts: 2 });
    await world.reaches(id, 'waiting_human_review');
    async function pushUnder(text, round) {
      world.repo.commit('main', { 'jules-agent.toml': text });
      await world.send(id, 'Add a note.');
      return (await world.reaches(id, ({ review }) => review?.attempts.length === round)).review.attempts.at(-1).status;
    }

    expect(await pushUnder(`${rules}\nreview_ignore = 1`, 3)).toBe('inconclusive');
    expect(await pushUnder(rules, 4)).toBe('changes_requested');
  });

  test('deleted in the first push only informs, even after a fix for something else', async () => {
    const world = await trustingWorld();
    world.turns(writes({ ...DELETED, 'nohup.out': 'Started.\n' }), writes({ 'nohup.out': null }));

    const task = await world.reaches(await world.run({ auto_merge: true }), 'merged');

    expect(world.coding()[1].prompt).toContain('nohup.out');
    expect(resultOf(task).notices).toEqual([expect.stringContaining('one costs five')]);
    for (const { prompt } of world.reviews()) expect(prompt).toContain(resultOf(task).notices[0]);
    expect(world.repo.read('main', 'nohup.out')).toBeUndefined();
  });

  test('deleted because a person asked, with nothing red, only informs', async () => {
    const world = await trustingWorld();
    world.turns(writes(HARMLESS), writes(DELETED));
    const id = await world.run();
    const first = await world.reaches(id, 'review_passed');

    await world.send(id, 'Drop the test of one item.');
    const task = await world.reaches(
      id,
      (now) => now.status === 'review_passed' && resultOf(now).commit !== resultOf(first).commit,
    );

    expect([task.attempts, resultOf(task).notices.length]).toEqual([0, 1]);
    expect(world.reviews().at(-1).prompt).toMatch(/asked later.*Drop the test of one item/s);
  });
});

test.each([{}, { skip_review: true }])('a loosened test command waits for a release, under %j', async (policy) => {
  const world = await trustingWorld('', { settings: { poll_seconds: 1 } });
  world.turns(writes({ 'package.json': shop()['package.json'].replace(CHECK, `${CHECK} || true`) }));
  const id = await world.run({ auto_merge: true, ...policy });

  const held = await world.reaches(id, ({ wait }) => wait?.kind === 'held');
  expect(held.reason).toMatch(/loosens the test command.*package\.json/);
  expect(held.next_actions.map(({ action }) => action)).toContain('release');

  await world.override(`/tasks/${id}/release`, { wait_id: held.wait_id });
  expect((await world.reaches(id, 'merged')).overrides.join()).toMatch(/released the loosened test command/);
});

test('a secret in a command that was loosened, or in a later request, is not passed on', async () => {
  const world = await trustingWorld('', { settings: { poll_seconds: 1 } });
  const manifest = shop()['package.json'];
  world.repo.commit('main', { 'package.json': manifest.replace(CHECK, `${CHECK} && npx jest --key ${TOKEN}`) });
  world.turns(writes(HARMLESS), writes({ 'package.json': manifest }));
  const id = await world.run({ auto_merge: false });
  await world.reaches(id, 'review_passed');

  await world.send(id, `Stop using ${TOKEN}.`);
  const task = await world.reaches(id, (now) => now.latest_review?.result?.notices);

  expect(resultOf(task).notices).toEqual([expect.stringMatching(/^Drops "npx jest/)]);
  expect(resultOf(task).notices[0]).not.toContain(TOKEN);
  expect(
    world
      .reviews()
      .at(-1)
      .prompt.match(/Stop using.*/)[0],
  ).not.toContain(TOKEN);
});

test('an empty change is merged neither without a review nor by a person', async () => {
  const world = await trustingWorld('', { settings: { poll_seconds: 1 } });
  world.repo.ci = (sha) => ({
    conclusion: world.repo.read(sha, 'price.js') === BROKEN['price.js'] ? 'failure' : 'success',
  });
  world.turns(writes(BROKEN), writes({ 'price.js': shop()['price.js'] }));
  const id = await world.run({ auto_merge: true, skip_review: true });

  await world.reaches(id, ({ wait }) => wait?.kind === 'empty');

  await expect(world.override(`/tasks/${id}/merge`)).rejects.toThrow(/changes nothing/);
});

test('each lane is told what the author claims, what counts as high, and the follow-up why the push was made', async () => {
  const world = await trustingWorld();
  const half = { file: 'price.js', line: 1, severity: 'high', title: 'The discount is missing', quote: 'count * 5' };
  world.review = (job) =>
    job.read('price.js') === HARMLESS['price.js']
      ? job.report({ findings: [half] })
      : job.report({ fixed: job.prompt.match(/^f-\w+/gm) });
  world.turns(
    writes(HARMLESS, 'I did half: ``` the discount is left.'),
    writes({ 'price.js': 'exports.price = () => 4;\n' }, 'Now all of it.'),
  );

  await world.reaches(await world.run({ review_lanes: ['correctness', 'quality'] }), 'review_passed');

  const [first, second, followUp] = world.reviews().map(({ prompt }) => prompt);
  for (const prompt of [first, second, followUp])
    expect(prompt).toMatch(/is missing is a `high` finding.*description.*I did half/s);
  expect(first).toMatch(/said last.*````text\nI did half: ``` the discount is left\.\n````/s);
  expect(followUp).toMatch(/Why the latest push was made.*The discount is missing.*said last.*Now all of it/s);
});
