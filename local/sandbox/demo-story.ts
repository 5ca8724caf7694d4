import type { Session } from './jules/session.ts';
import { agreePlan, observed, type Script } from './scripts.ts';

/** What the demo's repository holds, and what the simulated planner and Jules do with it. */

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

async function implement(session: Session, mayFix: Promise<unknown>): Promise<void> {
  await agreePlan(session, ['Make the change', 'Submit']);
  if (!session.prompt.startsWith(DISCOUNT_TASK)) return void session.openPull({ 'receipt.js': RECEIPT });
  session.openPull(cartWith(BUG));
  session.complete();
  const findings = await session.nextMessage();
  await mayFix;
  if (findings.includes(BUG)) session.push(cartWith(FIX));
}

/** Two lanes see the bug, each in its own words. Both miscount its line, as real reviewers do. */
const SIGHTINGS: Record<string, object> = {
  correctness: { severity: 'high', line: 2, title: 'total() returns the discount instead of the discounted price' },
  quality: { severity: 'medium', line: 3, title: 'total() returns the discount, not the price that its name promises' },
};

async function review(session: Session): Promise<void> {
  if (session.lane === 'security') return observed.refusal(session);
  await agreePlan(session);
  const hasBug = session.repo.read(session.commit, 'cart.js')?.includes(BUG);
  session.report({ findings: hasBug ? [{ file: 'cart.js', quote: BUG, ...SIGHTINGS[session.lane ?? ''] }] : [] });
}

/** The fix waits for `mayFix`, so that the demo can first read the review that failed. */
export const storyScript =
  (mayFix: Promise<unknown>): Script =>
  (session) =>
    session.lane ? review(session) : implement(session, mayFix);
