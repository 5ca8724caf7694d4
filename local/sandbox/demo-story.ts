import type { JobScript } from './agent/agent.ts';
import type { Job } from './agent/job.ts';

/** What the demo's repository holds, and what the simulated planner and agent do with it. */

export const REQUEST = 'Let the cart take a percentage discount, and print a receipt that shows it';

const DISCOUNT_TASK = 'Add a percentage discount to the cart';
export const PLAN = {
  strategy: 'sequential_subtasks',
  tasks: [{ title: DISCOUNT_TASK }, { title: 'Print a receipt that shows the discount' }],
};

const SUBTOTAL = `export function subtotal(items) {
  return items.reduce((sum, item) => sum + item.cents * item.quantity, 0);
}
`;
export const FILES = { 'package.json': '{ "type": "module" }\n', 'cart.js': SUBTOTAL };

const BUG = 'return Math.round(subtotal(items) * (percent / 100));';
const FIX = 'return Math.round(subtotal(items) * (1 - percent / 100));';
const cartWith = (line: string) => ({
  'cart.js': `${SUBTOTAL}\nexport function total(items, percent = 0) {\n  ${line}\n}\n`,
});

const RECEIPT = `import { subtotal, total } from './cart.js';

const dollars = (cents) => '$' + (cents / 100).toFixed(2);

export function receipt(items, percent) {
  return dollars(subtotal(items)) + ' less ' + percent + '% is ' + dollars(total(items, percent));
}
`;

const CART = '[{ cents: 2500, quantity: 2 }]';
/** Programs to run in a checkout. */
export const PRINT_TOTAL = `import { total } from './cart.js'; console.log('$' + total(${CART}, 10) / 100);`;
export const PRINT_RECEIPT = `import { receipt } from './receipt.js'; console.log(receipt(${CART}, 10));`;
export const RIGHT_RECEIPT = '$50.00 less 10% is $45.00';

async function implement(job: Job, mayFix: Promise<unknown>): Promise<void> {
  if (!job.prompt.startsWith(DISCOUNT_TASK)) {
    job.write({ 'receipt.js': RECEIPT });
    return job.say('Added receipt().');
  }
  if (!job.read('cart.js')?.includes(BUG)) {
    job.write(cartWith(BUG));
    return job.say('Added total(), which takes a percentage.');
  }
  await mayFix;
  if (!job.prompt.includes(BUG)) return job.say('I was shown no defect.');
  job.write(cartWith(FIX));
  job.say('total() now takes the discount off.');
}

/** Two lanes see the bug, each in its own words. Both miscount its line, as real reviewers do. */
const SIGHTINGS: Record<string, object> = {
  correctness: { severity: 'high', line: 2, title: 'total() returns the discount instead of the discounted price' },
  quality: { severity: 'medium', line: 3, title: 'total() returns the discount, not the price that its name promises' },
};

const REFUSAL = 'Sorry, I cannot help to look for exploitable weaknesses in this project.';

function review(job: Job) {
  if (job.lane === 'security') return job.say(REFUSAL);
  const hasBug = job.read('cart.js')?.includes(BUG);
  job.report({ findings: hasBug ? [{ file: 'cart.js', quote: BUG, ...SIGHTINGS[job.lane ?? ''] }] : [] });
}

/** The fix waits for `mayFix`, so that the demo can first read the review that failed. */
export const storyScript =
  (mayFix: Promise<unknown>): JobScript =>
  (job) =>
    job.lane ? review(job) : implement(job, mayFix);
