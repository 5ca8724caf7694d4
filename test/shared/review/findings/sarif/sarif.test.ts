import fc from 'fast-check';
import { expect, it } from 'vitest';
import { LIMITS } from '../../../../../shared/base/limits.ts';
import { readSarif } from '../../../../../shared/review/findings/sarif/sarif.ts';
import { sarif, sarifResult } from '../../../../support/findings.ts';

const rule = (level, score) => ({
  id: 'sql',
  defaultConfiguration: { level },
  properties: { 'security-severity': score },
});
const only = (result, run) => readSarif(sarif([result], run)).findings[0];

it.each([
  ['9.0', 'note', 'warning', 'critical'],
  ['7.5', undefined, 'warning', 'high'],
  [4, 'error', 'error', 'medium'],
  ['0.1', undefined, 'error', 'low'],
  ['HIGH', 'note', 'error', 'low'],
  [undefined, undefined, 'error', 'high'],
  [undefined, undefined, undefined, 'medium'],
  [undefined, 'fatal', undefined, 'high'],
])('score %j, level %j and rule level %j give %s', (score, level, ruleLevel, severity) => {
  const tool = { driver: { name: 'Probe', rules: [rule(ruleLevel, score)] } };
  expect(only(sarifResult({ level }), { tool }).severity).toBe(severity);
});

it("finds CodeQL's rules in an extension by id, whatever the index says", () => {
  const rules = [{ id: 'other' }, { ...rule('warning', '9.8'), shortDescription: { text: 'SQL injection' } }];
  const tool = { driver: { name: 'CodeQL', rules: [] }, extensions: [{ name: 'queries', rules }] };
  expect(readSarif(`\ufeff${sarif([sarifResult({ rule: { id: 'sql', index: 0 } })], { tool })}`)).toEqual({
    ok: true,
    tool: 'CodeQL',
    findings: [
      {
        file: 'src/a.js',
        line: 2,
        severity: 'critical',
        title: 'SQL injection',
        detail: 'Query built from input.',
        rule: 'sql',
      },
    ],
  });
});

it.each([
  ['./my%20dir/a.js', 'my dir/a.js'],
  ['file:///repo/a.js', '/repo/a.js'],
  ['100%.js', '100%.js'],
])('reads the URI %s as %s', (uri, file) => {
  expect(only(sarifResult({}, uri)).file).toBe(file);
});

it.each([
  [[{ kind: 'inSource' }], true],
  [[{ kind: 'external', status: 'rejected' }], undefined],
  [[], undefined],
])('keeps a result with suppressions %j', (suppressions, suppressed) => {
  expect(only(sarifResult({ suppressions })).suppressed).toBe(suppressed);
});

it('keeps a result with no place, and drops a check that passed', () => {
  const { findings } = readSarif(sarif([sarifResult({ locations: undefined }), sarifResult({ kind: 'pass' })]));
  expect(findings).toMatchObject([{ file: '', line: null }]);
});

it.each([
  ['nothing', ''],
  ['a cut file', sarif([]).slice(0, -2)],
  ['no runs', '{"runs": []}'],
  ['no results', sarif(undefined)],
  ['a run that failed', sarif([], { invocations: [{ executionSuccessful: false }] })],
  [
    'only an error',
    sarif([], { invocations: [{ executionSuccessful: true, toolExecutionNotifications: [{ level: 'error' }] }] }),
  ],
  ['deep nesting', `${'['.repeat(1e5)}${']'.repeat(1e5)}`],
  ['too many results', sarif(Array(LIMITS.findingsPerLane + 1).fill({}))],
])('%s is a failed scan', (_name, text) => {
  expect(readSarif(text)).toEqual({ ok: false, why: expect.any(String) });
});

it('no value in any place crashes the reader or hides one of two results', () => {
  const log = sarif([sarifResult({ level: 'error', suppressions: [] }), sarifResult()]);
  const property = fc.property(fc.nat(35), fc.jsonValue(), (place, junk) => {
    let seen = 0;
    const damaged = JSON.parse(log, (key, value) => (seen++ === place && key !== 'results' ? junk : value));
    const reading = readSarif(JSON.stringify(damaged));
    if (reading.ok) expect(reading.findings).toHaveLength(2);
    else expect(reading.why).toMatch(/SARIF/);
  });
  fc.assert(property, { seed: 3, numRuns: 1000 });
}, 60_000);
