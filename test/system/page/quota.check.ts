/** The playground has no quota, so this page is served for somebody whose agent is Jules. */
import { expect, onTestFinished, test } from 'vitest';
import { until, usersOfOneWorld } from '../../support/user.ts';
import { launchChromium, openTab } from './browser.ts';

const newUser = usersOfOneWorld({ settings: { daily_sessions: 1 } });

test('a task of a plan that waits for quota has one cause and one local time, in the inbox, the graph and its own screen', async () => {
  const [user, browser] = await Promise.all([newUser(), launchChromium()]);
  onTestFinished(() => browser.close());
  user.sandbox.jules.script = () => new Promise(() => {});
  const tasks = ['First', 'Second'].map((title) => ({ title, depends_on: [] }));
  const plan = { strategy: 'sequential_subtasks', tasks };
  // Behind sessions that are only reserved, the time would move on with the clock. So the first task needs just its own.
  const input = { idempotency_key: 'two-at-once', request: 'Both', plan, policy: { review_lanes: ['scanner'] } };
  await user.world.call('POST', `/v1/repos/${user.repo.name}/runs`, input);
  await until(async () => (await user.json('status')).runs[0].tasks.some((task) => task.session));
  const { title, starts_at } = await until(async () => (await user.json('inbox')).queued.find((one) => one.starts_at));
  const ui = user.start(['ui', '--no-open']);
  const url = await until(() => /^http\S+(?=\n)/.exec(ui.stdout)?.[0]);
  const timeZone = 'Asia/Tokyo';
  const { page } = await openTab(browser, url, { timezoneId: timeZone });
  const local = new Date(starts_at).toLocaleTimeString('en-GB', { timeZone, hour: '2-digit', minute: '2-digit' });

  async function expectOneCauseAndTime(place) {
    const text = await place.innerText();
    expect(text).toContain('Waits for quota');
    expect(text.match(/\d+:\d\d/g)).toEqual([local]);
    expect(text).not.toMatch(/Starting|UTC/);
  }

  await expectOneCauseAndTime(page.locator('#queued .row'));
  await page.getByRole('link', { name: 'Plan of 2 tasks' }).first().click();
  const box = page.locator('.graph a', { hasText: title });
  await expectOneCauseAndTime(box);
  await box.click();
  await page.getByRole('heading', { name: 'Timeline' }).waitFor();
  expect(await page.locator('.heading .pill').textContent()).toBe('Waits for quota');
  expect((await page.locator('.marked').innerText()).match(/daily quota|\d+:\d\d/g)).toEqual(['daily quota', local]);
});
