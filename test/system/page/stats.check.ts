import { expect, test } from 'vitest';
import {
  eventually,
  expectAccessible,
  findTask,
  focusedText,
  go,
  openTask,
  openWithRoute,
  page,
  playground,
  readTask,
  sees,
  TASK,
  usePlayground,
} from './playground.ts';

usePlayground();

/** What the service tells the page after `act`. The playground's tasks go on, so a second reading could differ. */
async function readAfter(act) {
  const isStats = (response) => response.request().postData()?.includes('GET /v1/stats');
  const [response] = await Promise.all([page.waitForResponse(isStats), act()]);
  return (await response.json()).output;
}
const tile = (name) => page.locator('.tile', { has: page.getByText(name, { exact: true }) }).locator('b');

test("the keyboard reaches the stats, which are the service's, and its choices survive a reload", async () => {
  await page.getByRole('link', { name: /^Inbox/ }).focus();
  for (const name of ['Budget', 'Stats']) {
    await page.keyboard.press('Tab');
    expect(await focusedText()).toBe(name);
  }
  const { tasks, merged, unattended } = await readAfter(() => page.keyboard.press('Enter'));

  await page.getByRole('heading', { level: 1, name: `${unattended} of ${merged} merges needed nobody` }).waitFor();
  expect(await page.getByRole('link', { name: 'Stats' }).getAttribute('aria-current')).toBe('page');
  await sees('Needs you', page.getByRole('table', { name: 'Waits' }));
  await expectAccessible();

  await page.getByLabel('Repository').selectOption('example/api');
  await page.getByLabel('Period').selectOption('7');
  await page.reload();
  const ofOne = await playground.call('GET /v1/stats', {}, { repo: 'example/api' });
  expect(ofOne.tasks).toBeLessThan(tasks);
  await eventually(() => tile('Tasks').textContent()).toBe(String(ofOne.tasks));
  expect(await page.getByLabel('Period').inputValue()).toBe('7');

  await go('#/stats?repo=example/unused');
  await sees('No task has run in this period');
});

test('many agents, long names and estimates fit a phone, and a failed read says so', async () => {
  const stats = await playground.call('GET /v1/stats', {}, {});
  const agents = ['claude', 'codex', `<b>${'long'.repeat(9)}`].map((agent) => ({
    ...stats.agents[0],
    agent,
    cost_usd: 1234.5,
    cost_is_estimate: true,
  }));
  let answer = { output: { ...stats, agents } };
  const tab = await openWithRoute(/stats/, (route) => route.fulfill({ json: answer }));
  await tab.go('#/stats');

  await sees('about $3703.50', tab.page);
  await sees('<b>long', tab.page.getByRole('region', { name: 'By agent' }));
  await sees('includes estimates', tab.page);
  await expectAccessible(tab.page);

  answer = { error: { status: 503, message: 'The table is busy.' } };
  await tab.page.getByLabel('Period').selectOption('7');
  await sees('The table is busy.', tab.page);
  expect(await tab.page.locator('.tile').count()).toBe(0);
});

test("a task's screen gives its cost", async () => {
  const title = 'Allow partial refunds of an order';
  const task = await readTask(await findTask(title));
  const output = { ...task, cost_usd: 1.5, cost_is_estimate: true };
  const tab = await openWithRoute(new RegExp(`^GET ${TASK}$`), (route) => route.fulfill({ json: { output } }));
  await openTask(title);

  await tab.page.goto(page.url());

  await sees('Cost: about $1.50', tab.page);
});
