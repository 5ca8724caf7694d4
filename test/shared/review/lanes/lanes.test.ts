import { describe, expect, test } from 'vitest';
import { agreePlan, observed } from '../../../../local/sandbox/scripts.ts';
import { LIMITS } from '../../../../shared/base/limits.ts';
import { bug, reasonsOf, sharedWorld } from '../../../support/reviewing.ts';
import { until } from '../../../support/world.ts';

const world = sharedWorld();

describe('the sessions that were seen on the real Jules', () => {
  test.each([
    ['refusal', 'REFUSED', 'clean', 'INCONCLUSIVE', { approvals: 0, messages: 0 }],
    ['planSkipped', 'COMPLETED', 'clean', 'PASS', { approvals: 0, messages: 0 }],
    ['planRevised', 'COMPLETED', 'clean', 'PASS', { approvals: 1, messages: 1 }],
    ['scratchFiles', 'COMPLETED', 'partial', 'PASS', { approvals: 1, messages: 0 }],
    ['oneHighThreeMedium', 'COMPLETED', 'clean', 'FAIL', { approvals: 1, messages: 0 }],
  ])('%s ends %s and %s, and gives %s', async (name, outcome, compliance, verdict, calls) => {
    const branch = world.push(observed[name]);

    const { result } = await world.review({ branch });

    expect(result).toMatchObject({ verdict, lanes: [{ outcome, compliance }] });
    expect(result.findings.map(({ severity }) => severity)).toEqual(
      verdict === 'FAIL' ? ['high', 'medium', 'medium', 'medium'] : [],
    );
    const sessions = world.sessionsOn(branch);
    expect(sessions.map(({ approvals, messages }) => ({ approvals, messages: messages.length }))).toEqual([calls]);
  });
});

test('three lanes work at once, each told to wait for approval and to open nothing', async () => {
  const branch = world.push(async (session) => {
    await until(() => world.sessionsOn(branch).length === 3);
    session.report();
  });

  const review = await world.review({ branch, lanes: ['correctness', 'quality', 'security'] });

  expect(review.result.verdict).toBe('PASS');
  for (const { request } of world.sessionsOn(branch)) {
    expect(request).toMatchObject({ requirePlanApproval: true, prompt: expect.stringContaining(review.head_sha) });
    expect(request.automationMode).toBeUndefined();
    expect(request.sourceContext.environmentVariablesEnabled).toBe(false);
  }
});

describe('a lane cannot pass a commit', () => {
  const thenReports = (act) => (session) => {
    act(session);
    session.report();
  };
  const pushes = ({ repo, id, commit }) => repo.commit(`jules-${id}`, { 'notes.md': 'x' }, { from: commit });
  async function saysOnly(session) {
    session.say('All of it looks good to me.');
    session.complete();
    await session.nextMessage();
    session.say('As I said, it looks good.');
  }

  test.each([
    ['edits the code', thenReports((session) => session.patch({ 'count.js': '' })), 'NEEDS_HUMAN', 'changed count.js'],
    ['pushes a branch', thenReports(pushes), 'NEEDS_HUMAN', 'pushed to GitHub'],
    ['keeps planning to write', (session) => agreePlan(session, ['Submit the change']), 'NEEDS_HUMAN', '2 revisions'],
    ['fails', (session) => session.fail('The VM was lost'), 'FAILED', 'The VM was lost'],
    ['gives no report although asked', saysOnly, 'FAILED', 'no usable report'],
    ['gives an oversized report', (session) => session.say('x '.repeat(LIMITS.reportChars / 2 + 9)), 'FAILED', 'limit'],
  ])('when it %s', async (_, script, outcome, reason) => {
    const review = await world.review({ branch: world.push(script) });

    expect(review.result).toMatchObject({ verdict: 'INCONCLUSIVE', lanes: [{ outcome }] });
    expect(reasonsOf(review)).toContain(reason);
  });
});

test('a question is answered, and a report in prose is asked for again', async () => {
  const branch = world.push(async (session) => {
    await session.ask('Shall I read the tests too?');
    session.say('There is a defect in count.js:2.');
    session.complete();
    await session.nextMessage();
    session.report({ findings: [bug()] });
  });

  expect((await world.review({ branch })).result.verdict).toBe('FAIL');
  expect(world.sessionsOn(branch)[0].messages).toHaveLength(2);
});
