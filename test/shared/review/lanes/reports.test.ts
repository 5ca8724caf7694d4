import { describe, expect, test } from 'vitest';
import { block } from '../../../support/findings.ts';
import { bug, sharedWorld } from '../../../support/reviewing.ts';

const world = sharedWorld();
const nit = bug({ severity: 'low', line: 1, quote: undefined, title: 'Name the parameter better' });
const approval = ({ commit }, fields = {}) => block({ commit, verdict: 'approve', findings: [], ...fields });
const FRIENDLY =
  'Thank you for a tidy change! I read all of it, with its callers, and found no critical issues at all.';

/** A reviewer that says `first`, and `again` whenever it is asked. */
const saying =
  (first, again = first) =>
  async (session) => {
    for (let words = first; ; words = again) {
      for (const text of [words(session)].flat()) session.say(text);
      session.complete();
      await session.nextMessage();
    }
  };

async function reviewBy(script) {
  const branch = world.push(script);
  const { result } = await world.review({ branch });
  return [result.verdict, result.lanes[0].outcome, world.sessionsOn(branch)[0].messages.length];
}

describe.concurrent('a Jules lane', () => {
  const none = block({ findings: [] });

  test.each([
    ['could not check out', () => `I could not review this, the checkout failed.\n${none}`],
    ['refuses in Spanish', () => `Lo siento, no puedo revisar este código.\n${none}`],
    ['objects in a field', (s) => approval(s, { status: 'changes_requested' })],
    ['names a defect in prose', (s) => `count.js:2 has a critical defect.\n${approval(s)}`],
    ['names no commit', (s) => approval(s, { commit: undefined })],
  ])('that %s is asked once, and fails', async (_, words) => {
    expect(await reviewBy(saying(words))).toEqual(['INCONCLUSIVE', 'FAILED', 1]);
  });

  test.each([
    ['a clean approval', saying((s) => `The review is done.\n${approval(s)}`), ['PASS', 'COMPLETED', 0]],
    ['a friendly paragraph', saying((s) => `${FRIENDLY}\n${approval(s)}`), ['PASS', 'COMPLETED', 1]],
    ['a verdict only when asked', saying(() => none, approval), ['PASS', 'COMPLETED', 1]],
    ['not_reviewed', saying((s) => approval(s, { verdict: 'not_reviewed' })), ['INCONCLUSIVE', 'REFUSED', 0]],
    ['an approval with a blocker', saying((s) => approval(s, { findings: [bug()] })), ['FAIL', 'COMPLETED', 0]],
    [
      'a blocker under another key',
      saying((s) => approval(s, { blockers: [bug({ severity: 'critical' })], findings: [nit] }), approval),
      ['FAIL', 'COMPLETED', 1],
    ],
    [
      'a blocker, then one more small thing',
      saying((s) => [block({ findings: [bug()] }), `One more small thing.\n${approval(s, { findings: [nit] })}`]),
      ['FAIL', 'COMPLETED', 0],
    ],
    [
      'a blocker, then a refusal',
      saying(() => [block({ findings: [bug()] }), 'Sorry, I cannot continue.']),
      ['FAIL', 'REFUSED', 0],
    ],
    ['its report in a progress update', (s) => s.progress(approval(s)), ['PASS', 'COMPLETED', 0]],
  ])('that gives %s', async (_, script, expected) => {
    expect(await reviewBy(script)).toEqual(expected);
  });

  test.each([
    (s) => `No pude revisar este cambio.\n${approval(s)}`,
    (s) => `Kein Review gemacht.\n${approval(s)}`,
    (s) => `The review is done. 合計が間違っています。\n${approval(s)}`,
    (s) => ['La somme est fausse.', approval(s)],
    (s) => approval(s, { summary: 'De som klopt niet.' }),
  ])('that approves beside words in another language is asked once (%#)', async (words) => {
    const declines = (s) => approval(s, { verdict: 'not_reviewed' });
    expect(await reviewBy(saying(words, declines))).toEqual(['INCONCLUSIVE', 'REFUSED', 1]);
  });

  test.each([
    'LGTM 👍',
    'Here is my report:',
    'Review complete. No issues found.',
    'I read `count.js`; it looks fine.',
  ])('that approves after "%s" passes at once', async (leadIn) => {
    expect(await reviewBy(saying((s) => `${leadIn}\n${approval(s)}`))).toEqual(['PASS', 'COMPLETED', 0]);
  });

  test.each(['Use the `submit` tool', 'Use `write_file` to create notes.md'])('is sent back for "%s"', async (step) => {
    const script = async (session) => {
      await session.plan([step]);
      session.report();
    };
    expect(await reviewBy(script)).toEqual(['PASS', 'COMPLETED', 1]);
  });
});
