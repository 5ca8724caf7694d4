import { afterAll, afterEach, beforeAll, expect, onTestFinished } from 'vitest';
import { servePage } from '../../../cli/page/open.ts';
import { startPlayground } from '../../support/playground.ts';
import { findSeriousViolations, launchChromium, openTab } from './browser.ts';

export const TASK = '/v1/repos/{owner}/{name}/tasks/{task}';
export const RATE_LIMIT = 'Limit each API key to 100 requests a minute';
const calls = [];
export const lastInputOf = (verb) => calls.findLast(({ route }) => route.endsWith(`/${verb}`)).input;
export let playground, served, browser, page, errors, go;

/** Gives the file a playground of its own, and a tab on it. */
export function usePlayground() {
  beforeAll(async () => {
    [playground, browser] = await Promise.all([startPlayground(), launchChromium()]);
    served = await servePage(playground.config);
    ({ page, errors, go } = await openTab(browser, served.url));
    page.on('request', (request) => request.url().endsWith('/call') && calls.push(request.postDataJSON()));
  }, 300_000);
  afterEach(async () => {
    await page.keyboard.press('Escape');
    expect(errors.splice(0)).toEqual([]);
  });
  afterAll(() => Promise.all([browser?.close(), served?.close(), playground?.close()]));
}

export const button = (name, within = page) => within.getByRole('button', { name, exact: typeof name === 'string' });
export const row = (title) => page.locator('.row', { hasText: title });
export const dialog = () => page.getByRole('dialog');
export const sees = (text, within = page) => within.getByText(text).first().waitFor();
export const eventually = (read) => expect.poll(read, { timeout: 60_000, interval: 300 });

/** The parameters that name the task with this title in a call. */
export async function findTask(title) {
  const { needs_you, working, merged } = await playground.call('GET /v1/inbox', {}, {});
  const { repo, id } = [...needs_you, ...working, ...merged].find((item) => item.title === title);
  const [owner, name] = repo.split('/');
  return { owner, name, task: id };
}
export const readTask = (params) => playground.call(`GET ${TASK}`, params, {});

export async function openTask(title) {
  await go(`#/?q=${encodeURIComponent(title)}`);
  await page.getByRole('link', { name: title }).click();
  await page.getByRole('heading', { level: 1, name: title }).waitFor();
}

export async function confirm(name) {
  await button(name, dialog()).click();
  await dialog().waitFor({ state: 'detached' });
}

export async function send(message, within = page) {
  await button('Send message', within).click();
  await dialog().getByRole('textbox').fill(message);
  await confirm('Send message');
}

/** Checks what is on screen in the dark at a phone's width, and in the light at a desk's. */
export async function expectAccessible(tab = page) {
  for (const [colorScheme, width] of [
    ['dark', 320],
    ['light', 1440],
  ]) {
    await tab.emulateMedia({ colorScheme });
    await tab.setViewportSize({ width, height: 900 });
    expect(await findSeriousViolations(tab)).toEqual([]);
    expect(await tab.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(width);
  }
}

/** Has `own` do the coding jobs of the task with this title. */
export function takeOver(title, own) {
  const { agent } = playground.sandbox;
  const { script } = agent;
  agent.script = (job) => (job.prompt.startsWith(title) ? own(job) : script(job));
}

/** Opens a tab in which `change` rewrites the inbox, for the states that the playground does not have. */
export async function openWithInbox(change) {
  const tab = await openTab(browser, served.url);
  await tab.page.route('**/call', async (route) => {
    if (route.request().postDataJSON().route !== 'GET /v1/inbox') return route.continue();
    return route.fulfill({ json: await change(await playground.call('GET /v1/inbox', {}, {})) });
  });
  await tab.page.reload();
  return tab.page;
}

/** Keeps the agent's jobs that fit under way, until `release`. `started` resolves with the first. */
export function hold(fits) {
  const { agent } = playground.sandbox;
  const { delay } = agent;
  const [started, released] = [Promise.withResolvers(), Promise.withResolvers()];
  agent.delay = (job) => {
    if (!fits(job)) return delay(job);
    started.resolve(job);
    return released.promise;
  };
  onTestFinished(released.resolve);
  return { started: started.promise, release: released.resolve };
}

/** Opens a tab in which `intercept` takes the calls to routes that match. */
export async function openWithRoute(pattern, intercept) {
  const tab = await openTab(browser, served.url);
  onTestFinished(async () => {
    // The page may be in the middle of a poll, whose interception would fail once the tab is gone.
    await tab.page.unrouteAll({ behavior: 'ignoreErrors' });
    await tab.page.close();
  });
  await tab.page.route('**/call', (route) =>
    pattern.test(route.request().postDataJSON().route) ? intercept(route) : route.continue(),
  );
  return tab;
}

export const focusedText = (tab = page) => tab.locator(':focus').textContent({ timeout: 1000 });
