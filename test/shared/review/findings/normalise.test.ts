import { describe, expect, it } from 'vitest';
import { showResult } from '../../../../cli/describe/result.ts';
import { carryOver } from '../../../../shared/review/findings/rounds/rounds.ts';
import { inlineComments, summaryComment } from '../../../../shared/review/format/comment.ts';
import { formatResult } from '../../../../shared/review/format/index.ts';
import { describeEarlierFindings } from '../../../../shared/review/lanes/earlier.ts';
import { fixMessage } from '../../../../shared/task/coding/fix-message.ts';
import { CODE, claim, DISMISSAL, diff, lane, review, tree } from '../../../support/findings.ts';

const BOUND = claim({
  line: 3,
  end_line: 4,
  quote: 'i <= rows.length',
  title: 'Loop runs too far',
  detail: 'The last pass reads rows at its length, so show gets undefined and throws.',
  fix: 'Compare strictly',
});
const CRASH = claim({
  line: 4,
  quote: 'show(rows[i])',
  title: 'Crash after the final row',
  detail: 'When the index equals the length of rows, undefined goes to show, which throws.',
  fix: 'Iterate over the items',
});
const both = (crash = {}, rest = {}) =>
  review([lane('correctness', [BOUND]), lane('quality', [{ ...CRASH, ...crash }])], rest);
const boundAlone = (rest = {}) => review([lane('correctness', [BOUND])], rest);
const stored = (value) => JSON.parse(JSON.stringify(value));

describe('one defect in different words', () => {
  it('is one finding, though the titles share nothing', () => {
    expect(both().findings).toMatchObject([{ title: BOUND.title, lanes: ['correctness', 'quality'] }]);
  });

  it.each([
    ['is about something else', { detail: 'Each call of show redraws the whole page, which is slow.' }],
    ['is on other lines', { line: 1, quote: 'function load' }],
    ['quotes code that is not there', { quote: 'print(rows[i])' }],
  ])('is not joined by a claim that %s', (_, crash) => {
    expect(both(crash).findings).toHaveLength(2);
  });

  it.each([
    ...['json', 'sarif', 'markdown', 'html'].map((format) => [format, (result) => formatResult(result, format)]),
    ['the terminal', (result) => showResult(result, { color: false, width: 200 })],
    ['the summary', (result) => summaryComment({ commit: 'abc', lanes: [], result, next: '' })],
    ['an inline comment', (result) => inlineComments(result, diff([[1, 6]]))[0].body],
    ['the fix message', (result) => fixMessage({ result })],
  ])("keeps each lane's words in %s", (_, show) => {
    const shown = show(both({ title: 'The loop runs too far by one row' }));
    for (const words of [BOUND.detail, BOUND.fix, CRASH.detail, CRASH.fix]) expect(shown).toContain(words);
  });

  it('keeps the words of a misquoting lane for people, and from the implementer', () => {
    const result = both({ title: BOUND.title, quote: 'print(rows[i])' });
    expect(formatResult(result, 'html')).toContain(CRASH.fix);
    expect(fixMessage({ result }) + formatResult(result, 'markdown')).not.toContain(CRASH.fix);
  });
});

describe('a dismissal', () => {
  const dismissing = (result) => ({
    earlier: stored(carryOver(result)),
    dismissals: { [result.findings[0].id]: DISMISSAL },
  });

  it('covers the joined finding that the person saw, on that commit and the next', () => {
    const { earlier, dismissals } = dismissing(both());
    expect(both({}, { lastJudged: stored(both().findings), dismissals }).verdict).toBe('PASS');
    expect(both({}, { earlier, dismissals }).verdict).toBe('PASS');
  });

  it('does not cover a severe claim that joins later, though it covers a lesser one', () => {
    expect(both({}, dismissing(boundAlone())).verdict).toBe('FAIL');
    expect(both({ severity: 'low' }, dismissing(boundAlone())).verdict).toBe('PASS');
  });

  it('does not cover a member that is now rated higher, or whose code has changed', () => {
    expect(both({}, dismissing(both({ severity: 'low' }))).verdict).toBe('FAIL');
    const files = tree(CODE.replace('show(rows[i])', 'show(rows[i + 1])'));
    expect(both({ quote: 'show(rows[i + 1])' }, { ...dismissing(both()), files }).verdict).toBe('FAIL');
  });
});

describe('a later round', () => {
  it('gives an id to no severe claim that the id did not stand for', () => {
    const earlier = carryOver(boundAlone());
    expect(both({}, { earlier }).findings.map(({ id }) => id)).toEqual([expect.not.stringMatching(earlier[0].id)]);
  });

  it('remembers a severe member that no lane raised again, until its own code is gone', () => {
    const earlier = stored(carryOver(boundAlone({ earlier: carryOver(both()) })));
    const verdictOn = (code) => review([lane('correctness')], { earlier, files: tree(code) }).verdict;

    expect(earlier).toHaveLength(1);
    expect(describeEarlierFindings(earlier)).toContain(CRASH.title);
    expect([verdictOn(CODE.replace('<=', '<')), verdictOn('rows.forEach(show);\n')]).toEqual(['INCONCLUSIVE', 'PASS']);
  });
});
