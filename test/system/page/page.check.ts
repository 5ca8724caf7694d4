/** Every screen and action of the page, in Chromium, against one playground. Each test acts on a task of its own. */
import { expect, test } from 'vitest';
import { servePage } from '../../../cli/page/open.ts';
import { HOUR } from '../../../shared/base/time.ts';
import { openTab } from './browser.ts';
import {
  browser,
  button,
  confirm,
  dialog,
  eventually,
  expectAccessible,
  findTask,
  go,
  lastInputOf,
  openTask,
  openWithInbox,
  page,
  playground,
  RATE_LIMIT,
  readTask,
  row,
  sees,
  served,
  TASK,
  takeOver,
  usePlayground,
} from './playground.ts';

usePlayground();

test('the inbox lists what needs you first, oldest first, and leaves no token in the address', async () => {
  await page.locator('#working .row').nth(2).waitFor();

  expect((await page.locator('h2').allTextContents()).join()).toMatch(/^Needs you.*Working.*Queued.*Merged/);
  expect(await page.locator('.row h3').first().textContent()).toBe(RATE_LIMIT);
  expect(page.url()).not.toContain('token');
  expect(await page.locator('body').textContent()).not.toMatch(/Jules|Quota|Sessions/);
  await sees('usage limit', row('Sign in with a fingerprint'));
  await expectAccessible();
});

test('a task that failed its review names the defect in its row', async () => {
  await sees(
    /failed the review: The window resets every 60 milliseconds, so nobody is limited\. 1 blocking/,
    row(RATE_LIMIT),
  );
});

test('the keyboard reaches the search and the tasks, and the filters survive a reload', async () => {
  await page.keyboard.press('/');
  await page.keyboard.type('ORDER');
  await page.getByLabel('Repository').selectOption('example/api');
  await page.getByLabel('Merged since').selectOption('7');
  await page.reload();
  await eventually(() => page.locator('.row h3').allTextContents()).toEqual(['Retire the v1 orders endpoint']);

  await page.keyboard.press('j');
  await page.keyboard.press('Enter');
  await sees('Answer 410 on /v1/orders');
  await page.goBack();
  await page.getByLabel('Search').fill('nothing like this');
  await sees('No task matches');
});

test("a task's story gives each round's findings, the author's answers, what changed and the receipt", async () => {
  await openTask('Allow partial refunds of an order');
  await page.reload();
  const [first, second] = [1, 2].map((number) => page.getByRole('region', { name: `Round ${number}` }));

  await sees('const amount = Math.min(cents, order.paidCents);', first);
  await sees('Cap the amount at order.paidCents - refunded.', first);
  await sees('2 lanes: correctness, security', first);
  await sees('The cap is now what is left after earlier refunds', first);
  await second.getByText('What changed since').click();
  await sees('order.paidCents - refunded', second);
  await sees(/^CI$/, second);
  await page.getByRole('heading', { name: 'Receipt' }).waitFor();
  await sees('Agent: simulated');
  await page.getByText('Progress', { exact: true }).click();
  await sees('simulated (security)', page.getByRole('log'));
  expect(await page.locator('body').textContent()).not.toContain('Jules');
  await expectAccessible();
});

test("a run's plan is a graph with an arrow for each dependency", async () => {
  await go('#/');
  await page.getByRole('link', { name: 'Plan of 5 tasks' }).first().click();
  await sees('1 of 5 tasks done');

  expect(await page.locator('.arrow').count()).toBe(5);
  await expectAccessible();
  await page.getByRole('link', { name: 'Show the coupon on the receipt' }).click();
  await sees('No review has run');
});

test("a working task's progress arrives line by line, as text, and a long one keeps its end in view", async () => {
  const request = 'Talk while you work';
  const job = await new Promise((resolve, reject) => {
    takeOver(request, (started) => {
      resolve(started);
      return started.ended;
    });
    const input = { idempotency_key: 'talks-while-working', request };
    playground.call('POST /v1/repos/{owner}/{name}/runs', { owner: 'example', name: 'shop' }, input).catch(reject);
  });
  const lines = () => page.getByRole('log').locator('.prose');
  await openTask(request);

  job.progress('<b>First</b>');
  await sees('<b>First</b>', page.getByRole('log'));
  job.progress(`Second ${'x'.repeat(300)}`);
  await eventually(() => lines().count()).toBe(2);
  await expectAccessible();

  // The runner sends only so many lines with each heartbeat.
  for (let batch = 0; batch < 11; batch++) {
    for (let line = 0; line < 50; line++) job.progress(`Line ${batch * 50 + line}.`);
    await sees(`Line ${batch * 50 + 49}.`);
  }
  await sees('These are the last 500 lines');
  expect(await lines().allTextContents()).toEqual(Array.from({ length: 500 }, (_, at) => `Line ${at + 50}.`));
  const [box, last] = await Promise.all([page.getByRole('log').boundingBox(), lines().last().boundingBox()]);
  expect(last.y).toBeLessThan(box.y + box.height);
});

test('a release shows the held change, and is refused once another is held', async () => {
  const title = 'Run the tests on Node 24 too';
  const task = await findTask(title);
  const { held_change, wait_id } = await readTask(task);
  await go('#/');
  await button('Release', row(title)).click();
  await sees('+        node: [22, 24]', dialog().getByRole('region', { name: 'What this releases' }));
  await expectAccessible();
  takeOver(title, (job) => job.write({ '.github/workflows/ci.yml': 'on: push # <b>second</b>\u202e\n' }));
  await playground.call(`POST ${TASK}/send`, task, { message: 'Start again', idempotency_key: 'another-change' });
  await eventually(async () => (await readTask(task)).held_change?.diff).toContain('second');

  await button('Release', dialog()).click();
  await sees('now holds another change', dialog());
  expect(lastInputOf('release')).toEqual({ tree: held_change.tree, wait_id });
  expect((await readTask(task)).pull_request).toBeNull();

  await button('Close', dialog()).click();
  await openTask(title);
  await sees('<b>second</b>');
  await button('Release').click();
  await sees('<b>second</b><U+202E>', dialog());
  await confirm('Release');
  await page.getByRole('link', { name: /^Pull request/ }).waitFor();
  const { head_sha } = (await readTask(task)).pull_request;
  expect(playground.sandbox.github.repo('example/api').read(head_sha, '.github/workflows/ci.yml')).toContain('second');
});

test('approving a plan that was replaced is refused, and the new one can be approved', async () => {
  const title = 'Retire the v1 orders endpoint';
  const task = await findTask(title);
  await go('#/');
  await button('Approve plan', row(title)).click();
  await sees('Answer 410', dialog());
  await playground.call(`POST ${TASK}/send`, task, { message: 'Warn first', idempotency_key: 'another-plan' });
  await eventually(async () => (await readTask(task)).plan?.text).toContain('Warn first');

  await button('Approve plan', dialog()).click();
  await sees('Refused', dialog());
  expect((await readTask(task)).status).toBe('awaiting_plan_approval');

  await button('Close', dialog()).click();
  await openTask(title);
  await sees('As you ask: Warn first');
  await button('Approve plan').click();
  await confirm('Approve plan');
  await eventually(async () => (await readTask(task)).plan).toBeNull();
});

test('an answer reaches the agent, and the inbox follows the task to its merge', async () => {
  const title = 'Remind customers of an abandoned cart';
  const { question } = await readTask(await findTask(title));
  await go('#/');
  await button('Send message', row(title)).click();
  await sees('Guests leave an address', dialog());
  await dialog().getByLabel('Message').fill('Only customers with an account.');
  await expectAccessible();
  await confirm('Send message');

  expect(lastInputOf('send')).toMatchObject({ message: 'Only customers with an account.', about: question.id });
  await page.locator('#merged').getByText(title).waitFor();
});

test('a merge is refused once the head has moved, and the page shows the new commit', async () => {
  const title = 'Ship orders over $50 for free';
  const task = await findTask(title);
  const repo = playground.sandbox.github.repos.get('example/shop');
  const { pull_request, wait_id } = await readTask(task);
  const { head_branch, head_sha, number } = pull_request;
  await go('#/');
  await button(`Merge ${head_sha.slice(0, 7)}`, row(title)).click();
  const pushed = repo.commit(head_branch, { 'docs/shipping.md': 'Free above $50.\n' }).slice(0, 7);

  await button(/^Merge/, dialog()).click();
  await sees('Refused', dialog());
  await sees('Now:', dialog());
  await sees(pushed, dialog());
  expect(lastInputOf('merge')).toEqual({ head_sha, wait_id });
  expect(repo.pull(number).state).toBe('open');

  await button('Close', dialog()).click();
  await eventually(async () => (await readTask(task)).next_command).toContain(pushed);
  await page.reload();
  await button(`Merge ${pushed}`, row(title)).click();
  await confirm(`Merge ${pushed}`);
  expect(repo.pull(number).state).toBe('merged');
});

test('a message about a head that has since moved is refused, and not sent', async () => {
  const title = 'Make invoices due after 30 days';
  const task = await findTask(title);
  const repo = playground.sandbox.github.repos.get('example/api');
  const { head_branch } = (await readTask(task)).pull_request;
  await go('#/');
  await button('Send message', row(title)).click();
  await dialog().getByLabel('Message').fill('Revert your last commit');
  const pushed = repo.commit(head_branch, { 'docs/invoices.md': 'Due after 30 days.\n' });
  await playground.call('POST /v1/repos/{owner}/{name}/sync', task, {});
  expect((await readTask(task)).pull_request.head_sha).toBe(pushed);

  await button('Send message', dialog()).click();

  await sees('That wait is over', dialog());
  await sees('Now:', dialog());
  expect(JSON.stringify(await playground.call(`GET ${TASK}/timeline`, task, {}))).not.toContain(
    'Revert your last commit',
  );
});

test('a task that skips its review is merged as unreviewed, and the receipt says so', async () => {
  const request = 'Correct a typo in the README';
  const input = { idempotency_key: 'skips-the-review', request, policy: { skip_review: true } };
  await playground.call('POST /v1/overrides/{owner}/{name}/runs', { owner: 'example', name: 'mobile' }, input);
  await openTask(request);

  await button(/^Merge \w+ unreviewed$/).click();
  await confirm(/unreviewed$/);

  await sees('skipped the review', page.locator('section', { hasText: 'Receipt' }));
});

test('a pass first shows what it overrides, and a dismissal gives its reason to the receipt', async () => {
  await openTask(RATE_LIMIT);
  await button(/^Pass /).click();
  await sees('The window resets every 60 milliseconds', dialog().getByRole('region', { name: 'What this overrides' }));
  await expectAccessible();
  await page.keyboard.press('Escape');

  await button('Dismiss finding', page.getByRole('article')).click();
  await dialog().getByLabel('Why it does not hold').fill('The clock is in seconds here');
  await confirm('Dismiss finding');
  await sees('The clock is in seconds here', page.locator('section', { hasText: 'Receipt' }));
});

test('a review can be asked for again, and a person can pass what it cannot, but not from a dialog that is older', async () => {
  const title = 'Open an order from its notification';
  const task = await findTask(title);
  const { agent } = playground.sandbox;
  const { script } = agent;
  let attempts = 0;
  agent.script = (job) => {
    if (!job.lane || !job.prompt.includes('notifications.js')) return script(job);
    attempts++;
    return job.exit(1);
  };
  await go('#/');
  await button('Review again', row(title)).click();
  await confirm('Review again');
  await eventually(async () => attempts > 0 && (await readTask(task)).status).toBe('waiting_human_review');

  await page.reload();
  await button(/^Pass /, row(title)).click();
  await playground.call(`POST ${TASK}/review`, task, {});
  await button(/^Pass /, dialog()).click();
  await sees('That wait is over', dialog());
  await eventually(async () => (await readTask(task)).status).toBe('waiting_human_review');
  const { wait_id } = await readTask(task);

  await page.reload();
  await button(/^Pass /, row(title)).click();
  await confirm(/^Pass /);
  const { overrides, pull_request } = await readTask(task);
  expect(overrides.join()).toContain('passed');
  expect(lastInputOf('review-pass')).toEqual({ head_sha: pull_request.head_sha, wait_id });
});

test('a failed task can be retried, and a working one cancelled', async () => {
  const [failed, working] = ['Keep the cart when the phone is offline', "Show prices in the phone's language"];
  const retried = await findTask(failed);
  await go('#/');
  await button('Retry', row(failed)).click();
  await confirm('Retry');
  expect((await readTask(retried)).status).not.toBe('failed');

  await openTask(working);
  await button('Cancel task').click();
  await confirm('Cancel task');
  await sees('This has ended');
});

test.each([
  ['Pause all', null],
  ['Pause this repository', 'example/api'],
])('%s, and resume', async (label, repo) => {
  const pauses = async () => (await playground.call('GET /v1/pause', {}, {})).pauses.map((pause) => pause.repo);
  await go('#/?repo=example/api');

  await button(label).click();
  await sees(`${repo ?? 'Everything'} is paused.`);
  expect(await pauses()).toEqual([repo]);
  await expectAccessible();

  await button('Resume').click();
  await button(label).waitFor();
  expect(await pauses()).toEqual([]);
});

test('a new request keeps its text through a refusal, stays text, and runs to its merge', async () => {
  const request = 'Escape <img src=x onerror="alert(1)"> in <b>titles</b>';
  await page.getByRole('link', { name: 'New request' }).click();
  await page.getByLabel('Repository').fill('example/missing');
  await page.getByLabel('What should be done?').fill(request);
  await page.getByLabel('Merge once it has passed').check();
  await button('Start').click();
  await sees('It was not started');
  await expectAccessible();

  await page.getByLabel('Repository').fill('example/shop');
  await button('Start').click();
  await page.getByRole('heading', { name: 'Receipt' }).waitFor();
  expect(await page.locator('h1').textContent()).toBe(request);
  expect(await page.locator('main img, main b').count()).toBe(0);
});

test('the quota screen shows the budget and each agent, and with Jules it charts every session of the last day', async () => {
  await go('#/quota');
  await page.getByRole('heading', { name: /^\$[\d.]+ of \$[\d.]+ left$/ }).waitFor();
  await sees(/\$[\d.]+ \(estimated\) for \d+ jobs/, page.getByRole('region', { name: 'simulated' }));
  await page.getByRole('region', { name: 'spare' }).waitFor();
  await expectAccessible();

  const session_times = [23.5, 5.2, 5.1, 0.1].map((hours) => new Date(Date.now() - hours * HOUR).toISOString());
  const tab = await openWithInbox((inbox) => {
    const [{ repo, id }] = inbox.merged;
    const tasks = [{ repo, id, sessions: 4, reserved: 3, starts_at: null }];
    const quota = { ...inbox.quota, uses_jules: true, limit: 15, used: 4, reserved: 3, left: 8, session_times, tasks };
    return { output: { ...inbox, quota } };
  });
  await sees('Sessions left of 15', tab);
  await tab.getByRole('link', { name: 'Quota' }).click();
  await tab.getByRole('heading', { name: '8 of 15 sessions left' }).waitFor();

  expect((await tab.locator('.chart').first().locator('div').allTextContents()).filter(Boolean)).toEqual([
    '1',
    '2',
    '1',
  ]);
  await expectAccessible(tab);
  await tab.close();
});

test('work that the service has stopped on can be advanced', async () => {
  const next_actions = [{ action: 'advance', command: 'jules-agent advance', why: 'Have the service go on' }];
  const tab = await openWithInbox((inbox) => ({
    output: { ...inbox, needs_you: [{ ...inbox.merged[0], next_actions }] },
  }));

  await button('Advance', tab).click();
  await button('Advance', tab.getByRole('dialog')).click();
  await sees('The work goes on.', tab);
  await tab.close();
});

test('a release cannot be confirmed unless its own change is on screen', async () => {
  const next_actions = [{ action: 'release', command: 'jules-agent release', why: 'Push it', tree: 'a'.repeat(40) }];
  const tab = await openWithInbox((inbox) => ({
    output: { ...inbox, needs_you: [{ ...inbox.merged[0], next_actions }] },
  }));

  await button('Release', tab).click();
  await sees('This change no longer waits', tab);

  expect(await button('Release', tab.getByRole('dialog')).isDisabled()).toBe(true);
  await tab.close();
});

test('a long list is drawn a screenful at a time and searched whole, and a script address is no link', async () => {
  const tab = await openWithInbox((inbox) => {
    const item = { ...inbox.merged[0], session_url: 'javascript:alert(1)' };
    const working = Array.from({ length: 200 }, (_, n) => ({ ...item, id: `run:${n}`, title: `Chore ${n}.` }));
    return { output: { ...inbox, working } };
  });
  const rows = () => tab.locator('#working .row').count();

  await eventually(rows).toBe(10);
  await button('Show 50 more', tab).click();
  await eventually(rows).toBe(60);
  await tab.getByLabel('Search').fill('chore 199.');
  await eventually(rows).toBe(1);
  expect(await tab.locator('a[href^=javascript]').count()).toBe(0);
  await tab.close();
});

test('loading, no work, a service that is down and an unknown address each say so', async () => {
  let answer = new Promise(() => {});
  const tab = await openWithInbox(async (inbox) => (await answer)(inbox));
  await sees('Loading', tab);

  answer = () => ({ error: { status: 0, message: 'Could not reach the service (ECONNREFUSED).' } });
  await tab.reload();
  await sees('Could not reach the service', tab.getByRole('alert'));

  answer = (inbox) => ({ output: { ...inbox, needs_you: [], working: [], queued: [], merged: [] } });
  await sees('No work yet', tab);
  await tab.close();

  await go('#/task?repo=example/shop&id=TASK-999');
  await sees('The task could not be read');
  await go('#/elsewhere');
  await sees('There is no such screen');
});

test('the address that the browser is started with opens the page, once', async () => {
  const first = await openTab(browser, served.ticketUrl);
  await first.page.locator('.row').first().waitFor();
  expect([first.page.url().includes('ticket'), first.errors]).toEqual([false, []]);

  const second = await openTab(browser, served.ticketUrl);
  await sees('no valid token', second.page);
  await Promise.all([first, second].map((tab) => tab.page.close()));
});

test('an address without the token shows no work, and a stopped server is a message over the last state', async () => {
  const other = await servePage(playground.config);
  const tab = await openTab(browser, new URL(other.url).origin);
  await sees('no valid token', tab.page);
  expect(await tab.page.locator('.row').count()).toBe(0);

  await tab.page.goto(other.url);
  await sees(RATE_LIMIT, tab.page);
  await other.close();
  await sees('has stopped', tab.page.getByRole('alert'));
  await sees(RATE_LIMIT, tab.page);
});
