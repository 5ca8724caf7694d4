/** What the page says of a task, before and after a person has acted on it. */
import { expect, onTestFinished, test } from 'vitest';
import { checkOf } from '../../../shared/review/format/check.ts';
import { NOTICE, withChangedBehaviour, withFailedCheck } from '../../support/check-runs.ts';
import {
  button,
  confirm,
  dialog,
  eventually,
  expectAccessible,
  go,
  hold,
  openTask,
  openWithRoute,
  page,
  playground,
  RATE_LIMIT,
  row,
  sees,
  send,
  usePlayground,
} from './playground.ts';

usePlayground();

const turns = () => page.getByRole('region', { name: 'Conversation' }).getByRole('listitem').allTextContents();
const round = (number) => page.getByRole('region', { name: `Round ${number}` });
const verdictOf = async (number) => [
  await round(number).locator('.pill').first().textContent(),
  await round(number).locator('time').first().getAttribute('datetime'),
];
const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

const COUPON = 'Apply a coupon at checkout';

test('Cancel names the tasks that it stops, and Dismiss and Message say that a merge follows', async () => {
  await openTask(COUPON);
  await button('Cancel task').click();
  await sees(/"Show the coupon on the receipt", "Report how often each coupon is used"/, dialog());
  await expectAccessible();
  await page.keyboard.press('Escape');

  await openTask(RATE_LIMIT);
  for (const label of ['Dismiss finding', 'Send message']) {
    await button(label).first().click();
    await sees('it merges with no further question', dialog());
    await page.keyboard.press('Escape');
  }
  await openTask('Ship orders over $50 for free');
  await button('Send message').click();
  await sees('This goes to', dialog());
  expect(await dialog().textContent()).not.toContain('it merges');
});

test('a queued row names the task that it waits for by its title, and one at a usage limit is not called started', async () => {
  await go('#/');
  await sees(`Waiting for "${COUPON}" to merge.`, row('Show the coupon on the receipt'));
  await eventually(() => row('Sign in with a fingerprint').textContent()).toMatch(/^Queued.*usage limit/s);

  expect(await page.locator('main').textContent()).not.toMatch(/TASK-|UTC|\dZ/);
});

test('during a pause only the banner says so, and each row keeps its own reason', async () => {
  await go('#/');
  await button('Pause all').click();
  onTestFinished(() => playground.call('POST /v1/resume', {}, {}));
  await sees('Everything is paused');
  await page.locator('#queued').getByRole('link', { name: COUPON }).waitFor();

  await sees(/^Waiting for "Apply/, row('Show the coupon on the receipt'));
  await sees(/^\w{7} failed the review/, row(RATE_LIMIT));
  expect((await page.locator('.row').allTextContents()).join()).not.toContain('paused');
});

test('red CI that the agent could not mend shows the failing test, its log and the answer', async () => {
  await openTask('Make invoices due after 30 days');
  const card = page.locator('section', { hasText: 'This needs you' });

  await sees('FAIL test/invoices.test.js > is due after 30 days', card.locator('pre'));
  await sees('Received: 2025-04-13T23:00:00.000Z', card.locator('pre'));
  await sees('The test passes on my machine.', card);
  await expectAccessible();
});

test("a merged row's lesser findings lead to its rounds and receipt, which show the check's runs as text", async () => {
  const MARKUP = '<img src=x> failed\n    at total.test.js:3';
  const first = [
    { id: 'f-1', severity: 'medium', file: 'src/total.js', line: 3, title: 'The <b>sum</b> may overflow' },
  ];
  const {
    page: tab,
    errors,
    go: open,
  } = await openWithRoute(/inbox|story/, async (route) => {
    const { output } = await (await route.fetch()).json();
    if (output.merged) output.merged[0].lesser_findings = { counts: { medium: 1, low: 2 }, first, command: '' };
    if (output.receipt) {
      const last = output.rounds.at(-1);
      const result = withChangedBehaviour(last.result);
      output.rounds = [
        { ...last, number: 1, verdict: 'FAIL', result: withFailedCheck(last.result, MARKUP) },
        { ...last, number: 2, result },
      ];
      Object.assign(output.receipt, { check: checkOf(result), notices: result.notices });
    }
    await route.fulfill({ json: { output } });
  });
  await open('#/');
  await tab.reload();

  await sees('3 findings left open: 1 medium, 2 low', tab.locator('#merged'));
  await sees('[medium] The <b>sum</b> may overflow (src/total.js:3)', tab);
  await tab.getByRole('link', { name: 'And 2 more' }).click();

  const [failed, passed] = [1, 2].map((number) => tab.getByRole('region', { name: `Round ${number}` }));
  for (const part of [passed, tab.locator('section', { hasText: 'Receipt' })])
    for (const text of ['npm test', 'failed in 12 s, as expected', NOTICE]) await sees(text, part);
  expect(await failed.locator('pre').allTextContents()).toEqual([MARKUP]);
  expect(await passed.getByText('The log of old_tests').isVisible()).toBe(false);
  await passed.getByText('The end of its log').click();
  await sees('The log of old_tests', passed);
  await expectAccessible(tab);
  expect(errors).toEqual([]);
});

test('a working task takes a message, and a failed one can be dropped, from their rows and their screens', async () => {
  const [working, failed] = ["Show prices in the phone's language", 'Keep the cart when the phone is offline'];
  for (const [title, label] of [
    [working, 'Send message'],
    [failed, 'Cancel task'],
  ]) {
    await openTask(title);
    await button(label).waitFor();
  }

  await go('#/');
  await send('Use euros', row(working));
  await button('Cancel task', row(failed)).click();
  await confirm('Cancel task');

  await row(failed).waitFor({ state: 'detached' });
  await openTask(working);
  await eventually(turns).toEqual(matching(/Use euros$/));
});

test('the conversation keeps a question, its answer and the reply', async () => {
  await openTask('Remind customers of an abandoned cart');
  await send(`Only <b>customers</b>. ${'Guests never agreed. '.repeat(30)}Thanks.`);
  await page.getByRole('heading', { name: 'Receipt' }).waitFor();

  expect(await turns()).toEqual(
    matching(/Guests leave an address/, /Only <b>customers<\/b>\..*Thanks\.$/, /The change is in reminders\.js/),
  );
  await expectAccessible();
});

test('the conversation keeps each plan, and the approval', async () => {
  await openTask('Retire the v1 orders endpoint');
  await send('Warn first');
  await sees('As you ask: Warn first');
  await button('Approve plan').click();
  await confirm('Approve plan');
  await page.getByRole('heading', { name: 'Receipt' }).waitFor();

  expect(await turns()).toEqual(
    matching(/1\. Answer 410/, /Warn first$/, /1\. As you ask/, /approved/, /The change is in v1\/orders\.js/),
  );
});

test('a dismissal leaves the round that failed as it was', async () => {
  await openTask(RATE_LIMIT);
  const before = await verdictOf(3);
  await button('Dismiss finding', page.getByRole('article')).click();
  await dialog().getByRole('textbox').fill('The clock is in seconds here');
  await confirm('Dismiss finding');
  await page.getByRole('heading', { name: 'Receipt' }).waitFor();

  expect(await verdictOf(3)).toEqual(['Failed', before[1]]);
  await sees('The window resets every 60 milliseconds', round(3));
  await sees('Passed', round(4));
  await sees('0 sessions', round(4));
});

test('a review that is asked for again is a round of its own, while it runs and afterwards', async () => {
  await openTask('Open an order from its notification');
  const before = await verdictOf(1);
  const review = hold((job) => job.lane && job.prompt.includes('notifications.js'));
  await button('Review again').click();
  await confirm('Review again');
  await sees('Under way');
  expect(await verdictOf(1)).toEqual(['Inconclusive', before[1]]);

  review.release();
  await eventually(async () => (await verdictOf(2))[0]).toBe('Passed');
  expect(await verdictOf(1)).toEqual(before);
  await sees(/^1 session$/, round(2));
});

test('a failed review with no task is under "Needs you", counted and searched', async () => {
  const { agent, github } = playground.sandbox;
  const title = 'Count the items';
  const code = 'export const count = (items) => items.length - 1;';
  const { number } = github
    .repo('example/mobile')
    .openPull({ branch: 'count', title, files: { 'count.js': `${code}\n` } });
  const { script } = agent;
  const finding = {
    file: 'count.js',
    line: 1,
    severity: 'high',
    title: 'One too low',
    quote: code,
    detail: 'Off by one.',
  };
  agent.script = (job) =>
    job.lane && job.prompt.includes('count.js') ? job.report({ findings: [finding] }) : script(job);
  const input = { pull_request: number, idempotency_key: 'count-the-items', policy: { review_lanes: ['correctness'] } };
  await playground.call('POST /v1/repos/{owner}/{name}/reviews', { owner: 'example', name: 'mobile' }, input);

  await go('#/?q=count+items');

  await sees(/Review failed.*Count the items.*1 blocking finding.*jules-agent show rev_/, page.locator('#needs_you'));
  expect(await page.locator('h1').textContent()).toBe('1 matching review needs you');
  expect(await page.locator('.tile b').first().textContent()).toBe('1');
  await expectAccessible();
});
