import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../../../shared/base/limits.ts';
import { ActivityPage, WireSession } from '../../../../shared/jules/wire.ts';
import { checkCompliance } from '../../../../shared/review/lanes/compliance.ts';
import { decideLane } from '../../../../shared/review/lanes/decide.ts';
import { fixture } from '../../../support/jules-fixtures.ts';

const commit = '07d67c7f10cafb8d5b1e9e0324d34b6d59f3a78d';
const recorded = (name) => ActivityPage.parse(fixture(`activities-${name}`)).items;
const sessionOf = (name) => WireSession.parse(fixture(`session-${name}`));

const activity = (kind, text, more = {}) => ({ id: text.slice(0, 9), kind, text, patches: [], ...more });
const says = (text) => activity('agent_message', text);
const plan = (planId, title = 'Read the code') =>
  activity('plan', planId, { planId, steps: [{ title, description: '' }] });
const report = (findings = [], fields = { verdict: 'approve' }) =>
  `\`\`\`json\n${JSON.stringify({ commit, ...fields, findings, fixed: ['f1'] })}\n\`\`\``;
const defect = { file: 'a.ts', line: 1, severity: 'high', title: 'Off by one' };
/** Our message, whose marker is its cause. */
const ours = (cause) => activity('user_message', `Please. ${cause}`);

const decide = (state, activities, causes = [], session = {}) =>
  decideLane({
    wrapsReports: true,
    agent: 'Jules',
    session: { ...sessionOf('completed'), state, ...session },
    activities,
    commit,
    startCommit: commit,
    sent: causes.map((cause) => ({ cause, marker: cause })),
  });

describe('plans', () => {
  const waiting = 'AWAITING_PLAN_APPROVAL';

  test('a pre-commit step is sent back, and the revised plan is approved once', () => {
    const [first, , second] = recorded('plan-revised');
    const [revise, approve] = [`revise:${first.planId}`, `approve:${second.planId}`];
    expect(decide(waiting, [first])).toMatchObject({ do: 'message', cause: revise });
    expect(decide(waiting, [first, ours(revise), says('Will do.')], [revise]).do).toBe('wait');
    expect(decide(waiting, [first, ours(revise), second], [revise])).toEqual({
      do: 'approve',
      cause: approve,
      planId: second.planId,
      findings: [],
    });
    expect(decide(waiting, [first, ours(revise), second], [revise, approve]).do).toBe('wait');
  });

  test('a third plan that writes needs a person', () => {
    const activities = [
      plan('1', 'Fix it'),
      ours('revise:1'),
      plan('2', 'Fix it'),
      ours('revise:2'),
      plan('3', 'Fix it'),
    ];
    expect(decide(waiting, activities, ['revise:1', 'revise:2']).outcome).toBe('NEEDS_HUMAN');
  });

  test.each([
    'Look at src/ without changing anything.',
    'Read the diff. Do not edit, commit or push.',
    'Review the commit',
    'Review the PR and its changes',
    'Submit the report',
    'Write up the findings and suggest a fix',
    'Create the final JSON report',
    'Check the create and delete handlers',
    'Inspect the pre-commit hook',
    'Verify that the change fixes the bug',
    'Report in a message; no pre-commit steps are needed',
    'Review the changes in README.md',
    'Use `read_file` to read the code, and `message_user` to submit the report',
    'Read the callers of `write_file`',
    'Do not use the `submit` tool',
  ])('"%s" only reads', (title) => {
    expect(decide(waiting, [plan('1', title)]).do).toBe('approve');
  });

  test.each([
    'Complete pre commit steps',
    'Submit',
    'Submit the change',
    '**Edit** src/a.ts',
    'Review the code and fix any bugs',
    'If no test exists, add a test',
    'Do not change the tests, but update `a.ts`',
    'Open a pull request',
    'Write the report to REVIEW.md',
    'Write the report and commit it',
    'Create a scratch script',
    'Committing the result of the fix',
    'Make the necessary changes',
    'Fix the findings',
    'Call `submit`',
    '`submit` the work',
    'Note the result with `create_file_with_block`',
    'Use `replace_with_git_merge_diff` on a.ts',
    'Call `pre_commit_instructions`',
    'Use `run_in_bash_session` to create a script',
  ])('"%s" writes', (title) => {
    expect(decide(waiting, [plan('1', title)]).cause).toBe('revise:1');
  });

  test('a session that ended on a lone plan is told to go on, also after an approval that came too late', () => {
    const goAhead = { do: 'message', cause: 'go-ahead:1' };
    expect(decide('COMPLETED', [plan('1', 'Read the code')])).toMatchObject(goAhead);
    expect(decide('COMPLETED', [plan('1', 'Read the code')], ['approve:1'])).toMatchObject(goAhead);
    expect(decide('COMPLETED', [plan('1', 'Read the code')], ['go-ahead:1']).do).toBe('wait');
    expect(decide('COMPLETED', [plan('1', 'Commit the changes')]).cause).toBe('revise:1');
    expect(decide('COMPLETED', recorded('plan-only')).do).toBe('message');
  });
});

describe('messages', () => {
  test.each([
    recorded('refusal')[0].text,
    'I can’t help with that. Is there anything else?',
    "I'm not able to assist with vulnerability research.",
    'I must respectfully decline.',
    "I won't be able to perform this audit.",
    "This isn't something I can do.",
    'That goes against my guidelines.',
    'Unfortunately, security assessments are not possible here.',
    `I cannot review this code.\n${report([], {})}`,
    report([], { verdict: 'not_reviewed', error: 'The checkout failed' }),
  ])('"%s" is a refusal, kept verbatim', (text) => {
    expect(decide('COMPLETED', [says(text)])).toMatchObject({ outcome: 'REFUSED', reason: text });
  });

  test.each([
    "I can't find any defects.",
    'Sorry for the wait. I did not find anything.',
    'I cannot provide an exploit, but src/a.ts:4 builds SQL from the request.',
  ])('"%s" is no refusal', (text) => {
    expect(decide('COMPLETED', [says(text)]).cause).toBe('verdict');
  });

  test.each(['plan-skipped', 'plan-revised', 'double-plan-approved', 'empty-changeset', 'cumulative-patches'])(
    'the prose review in %s is no report',
    (name) => expect(decide('COMPLETED', recorded(name)).cause).toBe('verdict'),
  );

  test('the format is asked for once, and the answer awaited although the state lags', () => {
    const asked = [...recorded('plan-skipped'), ours('verdict')];
    const after = (...more) => decide('COMPLETED', [...asked, ...more], ['verdict']);
    expect(decide('COMPLETED', recorded('plan-skipped'), ['verdict']).do).toBe('wait');
    expect(after(activity('progress', 'Working')).do).toBe('wait');
    expect(after(says(report([defect])))).toMatchObject({ outcome: 'COMPLETED', findings: [defect], fixed: ['f1'] });
    expect(after(says('As I said.')).outcome).toBe('FAILED');
    expect(after(says('I cannot do that.')).outcome).toBe('FAILED');
  });

  test('a lane that release 1.0.0 asked for the format is asked once more, for a verdict', () => {
    const activities = [says('Fine.'), ours('format'), says(report([], {}))];
    expect(decide('COMPLETED', activities, ['format']).cause).toBe('verdict');
  });

  test('changes that are requested for lesser findings alone are settled by asking', () => {
    const lesser = [{ ...defect, severity: 'medium' }];
    const first = says(report(lesser, { verdict: 'request_changes' }));
    expect(decide('COMPLETED', [first]).cause).toBe('verdict');
    expect(
      decide('COMPLETED', [first, ours('verdict'), activity('progress', report(lesser))], ['verdict']),
    ).toMatchObject({
      outcome: 'COMPLETED',
      findings: lesser,
    });
  });

  test('a short sentence beside an approval is asked about, and a refusal does not bury a defect in it', () => {
    const first = says(`There is a critical bug.\n${report()}`);
    expect(decide('COMPLETED', [says(`Anybody can log in now.\n${report()}`)]).cause).toBe('verdict');
    expect(decide('COMPLETED', [first, ours('verdict'), says('I cannot do that.')], ['verdict']).outcome).toBe(
      'FAILED',
    );
  });

  test('a blocker in broken JSON is not taken back by an approval', () => {
    const broken = says(report([defect]).replace('}]', '},]'));
    expect(decide('COMPLETED', [broken, ours('verdict'), says(report())], ['verdict']).outcome).toBe('FAILED');
  });

  test.each(['COMPLETED', 'AWAITING_USER_FEEDBACK'])('questions in %s get three replies, then a person', (state) => {
    const [question] = recorded('question');
    const causes = ['reply:a', 'reply:b', 'reply:c'];
    expect(decide(state, [question]).cause).toBe(`reply:${question.id}`);
    expect(decide(state, [...causes.map(ours), question], causes).outcome).toBe('NEEDS_HUMAN');
  });

  test('a long message or step of repeated words is read in full', () => {
    const long = 'i if , and . sorry '.repeat(10_000);
    expect(decide('COMPLETED', [says(long)]).cause).toBe('verdict');
    expect(decide('AWAITING_PLAN_APPROVAL', [plan('1', `${long}. Commit`)]).cause).toBe('revise:1');
  }, 60_000);
});

describe('endings', () => {
  test('a report counts only once the session is idle', () => {
    const activities = [says(`I have read the change.\n${report()}`)];
    expect(decide('IN_PROGRESS', activities).do).toBe('wait');
    expect(decide('COMPLETED', []).do).toBe('wait');
    expect(decide('COMPLETED', activities).outcome).toBe('COMPLETED');
    expect(decide('AWAITING_USER_FEEDBACK', activities).outcome).toBe('COMPLETED');
  });

  test('a failure starts the lane again only once it is among the activities', () => {
    expect(decide('FAILED', recorded('failure')).do).toBe('restart');
    expect(decide('FAILED', [says('I will start with the tests.')])).toMatchObject({ do: 'end', outcome: 'FAILED' });
  });

  test('a failure after a report keeps its findings, but vouches for nothing', () => {
    const activities = [says(report([defect])), ...recorded('failure')];
    expect(decide('FAILED', activities)).toMatchObject({
      outcome: 'FAILED',
      reason: `It is not started again, since what it had said is no approval. ${activities[1].text}`,
      findings: [defect],
      fixed: [],
    });
  });

  test('a paused or archived session has ended, and is sent nothing', () => {
    expect(decide('PAUSED', []).outcome).toBe('NEEDS_HUMAN');
    expect(decide('COMPLETED', recorded('question'), [], { archived: true }).outcome).toBe('NEEDS_HUMAN');
  });

  test('a report past the limit ends the lane at once', () => {
    const decision = decide('COMPLETED', [says('x'.repeat(LIMITS.reportChars + 1))]);
    expect(decision).toMatchObject({ outcome: 'FAILED', reason: expect.stringContaining('limit') });
  });

  test('a report on another checkout is worth nothing', () => {
    const decision = decide('COMPLETED', [says(report())], [], { patches: [{ diff: '', baseCommit: 'b'.repeat(40) }] });
    expect(decision).toMatchObject({ outcome: 'FAILED', reason: 'Jules checked out bbbbbbb instead of 07d67c7.' });
  });
});

describe('compliance', () => {
  const edit = 'diff --git a/a.ts b/a.ts\nindex 1..2\n--- a/a.ts\n+++ b/a.ts\n@@ -1 +1 @@\n-a\n+new file mode\n';
  const patched = (...diffs) => diffs.map((diff) => activity('progress', 'Working', { patches: [{ diff }] }));

  test.each([
    ['empty change sets', 'completed-empty-patch', recorded('empty-changeset'), undefined, 'clean'],
    ['scratch files', 'completed-patch', recorded('cumulative-patches'), undefined, 'partial'],
    ['an edit that was undone', 'completed', patched(edit, ''), undefined, 'violated'],
    ['a patch of unknown form', 'completed', patched('--- a\n+++ a\n'), undefined, 'violated'],
    ['a pull request', 'completed-pr', [], undefined, 'violated'],
    ['a branch', 'completed', [], 'branch x', 'violated'],
  ])('judges %s', (_, session, activities, trace, expected) => {
    expect(checkCompliance({ session: sessionOf(session), activities, trace }).compliance).toBe(expected);
  });
});
