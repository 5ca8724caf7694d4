/** `npm run picture` remakes the README's picture from a run of the playground. */
import { servePage } from '../../../cli/page/open.ts';
import { startPlayground } from '../../support/playground.ts';
import { launchChromium, openTab } from './browser.ts';

const browser = await launchChromium();
const playground = await startPlayground();
const served = await servePage(playground.config);
try {
  const { page } = await openTab(browser, served.url, { viewport: { width: 1200, height: 760 } });
  // The tasks in progress are queued until the new host's runner has taken their jobs.
  await page.locator('#working .row').nth(2).waitFor();
  await page.screenshot({ path: 'docs/page.png' });
} finally {
  await Promise.all([browser.close(), served.close(), playground.close()]);
}
