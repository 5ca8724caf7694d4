import { expect, test } from 'vitest';
import { inboxText } from '../../../cli/describe/inbox.ts';
import { agentRun, agentTask } from '../../../cli/mcp/views.ts';
import { matchesFilter } from '../../../shared/api/inbox-sections.ts';
import { ROUTES } from '../../../shared/api/routes.ts';
import { summariseLesser } from '../../../shared/review/findings/lesser.ts';
import { reviews } from '../../../shared/review/records.ts';
import { claim, diff, review as judge, lane, scanner } from '../../support/findings.ts';
import { fileOf, opensPull, REPO, scene, UNREVIEWED } from '../../support/scene.ts';

const ONE_LANE = { review_lanes: ['correctness'] };
const LINES = ['alpha one', 'beta two', 'gamma three', 'delta four', 'epsilon five'];
const code = opensPull(LINES.join('\n\n\n\n\n\n'));
const readInbox = async (world) => ROUTES['GET /v1/inbox'].output.parse(await world.call('GET', '/v1/inbox'));

/** A review with one finding of each of these severities, each on a line of its own. */
const finds =
  (...severities) =>
  (session, coding) =>
    session.report({
      findings: severities.map((severity, n) => {
        return { file: fileOf(coding), line: 1 + 6 * n, severity, title: `About ${LINES[n]}`, quote: LINES[n] };
      }),
    });

test("a merged task's row has the findings that it left open, and needs nobody", async () => {
  const world = await scene();
  const task = await world.start({ code, review: finds('low', 'medium', 'low', 'info', 'medium'), ...ONE_LANE });
  const clean = await world.start({ auto_merge: true, ...ONE_LANE });
  const unreviewed = await world.start(UNREVIEWED);
  const { latest_review } = await task.reaches('review_passed');
  const wrong = latest_review.result.findings.find(({ title }) => title.includes('epsilon'));
  await world.call('POST', `/v1/overrides/${REPO}/dismissals`, { finding: wrong.id, reason: 'It is meant so' });
  expect((await readInbox(world)).needs_you).toEqual([
    expect.not.objectContaining({ lesser_findings: expect.anything() }),
  ]);
  await task.do('merge');
  for (const one of [task, clean, unreviewed]) await one.reaches('merged');

  const inbox = await readInbox(world);

  const [row, ...others] = inbox.merged.filter(({ lesser_findings }) => lesser_findings);
  const file = fileOf(task.session());
  expect([inbox.needs_you, inbox.merged.length, others]).toEqual([[], 3, []]);
  expect(row).toMatchObject({ id: task.id, next_command: null });
  expect(row.lesser_findings.counts).toEqual({ medium: 1, low: 2, info: 1 });
  expect(inboxText(inbox)).toContain(
    [
      '      4 findings left open: 1 medium, 2 low, 1 info',
      `        [medium] About beta two (${file}:7)`,
      `        [low] About alpha one (${file}:1)`,
      `        [low] About gamma three (${file}:13)`,
      `        And 1 more: jules-agent show ${task.id} --repo ${REPO}`,
    ].join('\n'),
  );
  expect(inbox.merged.filter((item) => matchesFilter(item, 'medium beta'))).toEqual([row]);
  const summary = '4 findings left open: 1 medium, 2 low, 1 info';
  expect(agentTask(await task.read())).toMatchObject({
    needs_person: false,
    lesser_findings: { summary, first: { length: 3 } },
  });
  expect(agentRun(await task.run()).tasks[0].lesser_findings).toEqual({ summary });

  await (await reviews.read(world.services(), { repo: REPO, id: latest_review.id })).remove();
  expect((await readInbox(world)).merged).toContainEqual(row);
});

test('a task that somebody merged on GitHub past a blocker shows the lesser findings alone', async () => {
  const world = await scene();
  const task = await world.start({ code, review: finds('high', 'low'), max_attempts: 1, ...ONE_LANE });
  await task.reaches('waiting_human_review');

  world.repo.mergeByHand(task.pull().number);
  await task.reaches('merged');

  const inbox = await readInbox(world);
  expect(inbox.merged[0].lesser_findings).toMatchObject({ counts: { low: 1 }, first: [{ title: 'About beta two' }] });
  expect(inboxText(inbox)).toMatch(/1 finding left open: 1 low\n.*\n +In full: jules-agent show/);
});

test('an earlier finding counts while it is open, and one that the change did not cause never does', () => {
  const result = judge([scanner([claim({ rule: 'sql' })]), lane('a')], { coverage: diff([[4, 4]]) });
  const old = (id, state, fields) => ({ ...claim({ severity: 'low', title: 'x'.repeat(300) }), id, state, ...fields });
  const weakened = old('f-3', 'open', { severity: 'high', blocks: true });

  expect([result.findings.length, summariseLesser(result)]).toEqual([1, undefined]);
  expect(
    summariseLesser({
      ...result,
      findings: [old('f-3')],
      earlier: [old('f-1', 'open'), old('f-2', 'fixed'), weakened],
    }),
  ).toMatchObject({ counts: { low: 1 }, first: [{ id: 'f-1', title: expect.stringMatching(/^.{200}$/) }] });
});
