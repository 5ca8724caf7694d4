import { cleanup, render } from 'ink-testing-library';
import { createElement } from 'react';
import { afterEach, expect, it, vi } from 'vitest';
import { Dashboard } from '../../../cli/dashboard/dashboard.tsx';
import { createDialog } from '../../../cli/dashboard/dialog.ts';
import { aPullRequest, aRun, aTask, fakeContext, HEAD } from '../../support/dashboard.ts';

vi.mock('../../../cli/backends/index.ts', () => ({
  isInstalled: () => true,
  backend: ({ name }) => ({ name, ask: async () => ({ suggestion: `Draft by ${name}`, explanation: 'Because' }) }),
}));
afterEach(cleanup);

const [DOWN, RIGHT, END, ESCAPE] = ['\x1b[B', '\x1b[C', '\x1b[F', '\x1b'];
const REF = 'run_20260105_001:TASK-001';
const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 });

async function open(runs, answers = {}, flags = {}) {
  const dialog = createDialog();
  const { ctx, writes } = fakeContext(runs, dialog.ui, { answers, flags });
  const app = render(createElement(Dashboard, { ctx, dialog }));
  Object.defineProperty(app.stdout, 'columns', { value: 80 });
  app.stdout.emit('resize');
  const sees = (text) => eventually(() => expect(app.lastFrame()).toContain(text));
  // No turn of the event loop passes between two keys.
  const press = async (key) => app.stdin.write(key);
  const wrote = (write) => eventually(() => expect(writes).toMatchObject([write]));
  await sees('›  3h');
  return { app, writes, sees, press, wrote };
}

it('fits 500 tasks into 80 by 24, and reaches the last', async () => {
  const runs = Array.from({ length: 500 }, (_, at) =>
    aRun([aTask({ run_id: `run_${at}`, title: `Number ${at} ${'long '.repeat(40)}` })]),
  );
  const { app, sees, press } = await open(runs);
  await press(END);
  await sees('Number 499');
  const lines = app.lastFrame().split('\n');
  expect(lines.length).toBeLessThan(24);
  expect(Math.max(...lines.map((line) => line.length))).toBeLessThanOrEqual(80);
  expect(app.lastFrame()).toContain('d delete');
});

it('shows and logs a change by itself, and keeps the selection when a run arrives', async () => {
  const runs = [aRun([aTask()])];
  const { sees, press, wrote } = await open(runs);
  runs[0] = aRun([aTask({ status: 'failed' })], { status: 'failed' });
  runs.unshift(aRun([aTask({ run_id: 'run_20260105_002' })]));
  await sees('Coding -> Failed');
  await press('t');
  await wrote({ key: 'POST retry', task: REF });
});

it('acts on the task that was just selected, when the two keys arrive together', async () => {
  const { press, wrote } = await open([aRun([aTask(), aTask({ id: 'TASK-002', status: 'failed' })])]);

  await press(`${DOWN}t`);

  await wrote({ key: 'POST retry', task: 'run_20260105_001:TASK-002' });
});

it('names the findings that a merged task left open', async () => {
  const first = [{ id: 'f1', severity: 'medium', file: 'a.ts', line: 3, title: 'A \x1b]0;title\x07leak' }];
  const lesser_findings = { counts: { medium: 1, low: 4 }, first, command: 'jules-agent show 1' };
  const { app } = await open([aRun([aTask({ status: 'merged', lesser_findings })])]);
  expect(app.lastFrame()).toMatch(/Add a flag · 5 findings.*1 medium, 4 low\. Enter.*\[medium\] A leak \(a\.ts:3\)/s);
});

it('shows why a task waits, its question, lanes and findings, as plain text', async () => {
  const finding = { id: 'f1', severity: 'high', file: 'a.ts', line: 3, title: 'Leak', verification: 'verified' };
  const lanes = [{ name: 'security', outcome: 'REFUSED' }];
  const latest_review = {
    id: 'r1',
    head_sha: HEAD,
    lanes,
    result: { verdict: 'FAIL', reasons: [], findings: [finding], earlier: [], lanes },
  };
  const task = aTask({
    reason: 'Jules \x1b]0;title\x07asks',
    question: { id: 'q', text: 'Which one?' },
    latest_review,
  });
  const { app, sees, press } = await open([aRun([task])]);
  await press('\r');
  for (const text of ['Jules asks', 'Which one?', 'security: REFUSED', '[high] a.ts:3 Leak']) await sees(text);
  expect(app.frames.join('')).not.toContain('\x1b]');
});

it.each([
  ['a', 'Approve this plan?', { key: 'POST approve', plan_id: 'p1' }],
  ['P', 'Pass #4 at abc1234?', { key: 'POST review-pass', head_sha: HEAD }],
  ['m', 'Merge #4 at abc1234?', { key: 'POST merge', head_sha: HEAD }],
  ['R', '│ +on: push', { key: 'POST release', tree: 'fedcba98' }],
  ['d', 'Delete run_20260105_001 and its 1 task?', { key: 'DELETE {task}' }],
])('%s asks first, and acts on what it showed', async (key, question, write) => {
  const held_change = { tree: 'fedcba98', diff: '+on: push' };
  const task = aTask({ pull_request: aPullRequest(), plan: { id: 'p1', text: '1. Do it' }, held_change });
  const { writes, sees, press, wrote } = await open([aRun([task])]);
  await press(key);
  await sees(question);
  await press(ESCAPE);
  await sees('Cancelled.');
  expect(writes).toEqual([]);

  await press(key);
  await sees(question);
  await press('y');
  await wrote({ task: REF, ...write });
});

it('asks about the head as it is now, when the list is behind', async () => {
  const at = (head_sha) => aTask({ pull_request: { ...aPullRequest(), head_sha } });
  const { sees, press } = await open([aRun([at(HEAD)])], { 'GET {task}': () => at('fedcba98765') });
  await press('P');
  await sees('Pass #4 at fedcba9?');
});

it.each([
  ['s', 'Synced 1 task', 'POST sync'],
  ['n', '[success] [77]', 'POST next'],
  ['v', 'Review r1 of abc1234: PASS', 'POST review'],
])('%s acts at once, and logs the result', async (key, logged, write) => {
  const review = { id: 'r1', head_sha: HEAD, status: 'done', result: { verdict: 'PASS' } };
  const { sees, press, wrote } = await open([aRun([aTask()])], { 'POST review': () => review });
  await press(key);
  await sees(logged);
  await wrote({ key: write });
});

it('takes the letters of a message as text, not as keys', async () => {
  const { sees, press, wrote } = await open([aRun([aTask()])]);
  await press('e');
  await sees('[Enter] done');
  for (const key of 'qsd\r') await press(key);
  await wrote({ key: 'POST send', message: 'qsd' });
});

it('drafts feedback with the backend from the settings, and sends the edited draft', async () => {
  const { sees, press, wrote } = await open([aRun([aTask({ question: { id: 'q1', text: 'Which?' } })])]);
  await press(',');
  await sees('never saved');
  for (const key of [RIGHT, RIGHT, DOWN, ESCAPE]) await press(key);
  await sees('›  3h');
  await press('f');
  await sees('Draft by claude');
  await press('e');
  await sees('[Enter] done');
  for (const key of '!\r') await press(key);
  await wrote({ key: 'POST send', message: 'Draft by claude!', about: 'q1' });
});

it('logs a refusal, and goes on', async () => {
  const refuse = () => Promise.reject(new Error('Only a failed task can be retried.'));
  const { sees, press } = await open([aRun([aTask()])], { 'POST retry': refuse });
  await press('t');
  await sees('error: Only a failed task can be retried.');
  await press('s');
  await sees('Synced');
});

const acrossRepositories = () => [
  aRun([aTask({ title: 'Still coding' })]),
  aRun([aTask({ run_id: 'run_2', title: 'Broke', status: 'failed', next_command: 'jules-agent retry' })], {
    repo: 'o/other',
  }),
];

it('puts what needs you first, offers only its keys, and acts in its repository', async () => {
  const { app, press, wrote } = await open(acrossRepositories());
  expect(app.lastFrame()).toMatch(
    /Needs you \(1\)\n› +3h Failed +o\/other Broke\nWorking \(1\)\n +3h Coding +o\/r +Still/,
  );
  expect(app.lastFrame()).toContain('\ne message  t retry  f feedback  d delete\n');
  await press('t');
  await wrote({ key: 'POST retry', repo: 'o/other', task: 'run_2:TASK-001' });
});

it('takes the letters of a filter as text, clears it on Escape, and explains its keys', async () => {
  const { app, writes, sees, press } = await open(acrossRepositories());
  for (const key of '/STill\r') await press(key);
  await sees('e message  f feedback  d delete');
  expect(app.lastFrame()).not.toContain('Broke');
  await press(ESCAPE);
  await sees('Broke');
  await press('?');
  await sees('Retry with a fresh session');
  expect(writes).toEqual([]);
});

it("keeps one repository's skip_review from lifting another's gate", async () => {
  const runs = [aRun([aTask({ status: 'reviewing', pull_request: aPullRequest() })], { repo: 'o/other' })];
  const { sees, press, wrote } = await open(runs, {}, { skip_review: true });
  await press('m');
  await sees('Merge #4');
  await press('y');
  await wrote({ route: expect.stringContaining('/v1/repos/') });
});

it('lists a failed review with no task under "Needs you", opens it, and offers no key of a task', async () => {
  const review = {
    repo: 'o/r',
    id: 'rev_1',
    title: 'Count the items',
    verdict: 'FAIL',
    since: new Date(Date.now() - 3.5 * 3_600_000).toISOString(),
    reason: '1 blocking finding must be fixed.',
    next_command: 'jules-agent show rev_1 --repo o/r',
    pull_request: { number: 4 },
  };
  const sections = { needs_you: [], working: [], queued: [], merged: [], failed_reviews: [review] };
  const { app, sees, press, writes } = await open([], {
    'GET inbox': () => ({ ...sections, quota: {}, pauses: [], cursor: null }),
    'GET {review}': () => ({ id: 'rev_1', head_sha: HEAD, status: 'done', lanes: [], result: null }),
  });
  expect(app.lastFrame()).toMatch(
    /1 waiting for you.*Needs you \(1\).*Review failed +o\/r#4 Count the items.*1 blocking finding.*Next: jules-agent show/s,
  );
  expect(app.lastFrame()).not.toContain('d delete');

  await press('t');
  await press('\r');

  await sees('Review rev_1 of abc1234');
  expect(writes).toEqual([]);
});
