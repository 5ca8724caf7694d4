import { expect, test } from 'vitest';
import { judgeRuns } from '../../../../shared/review/check/judge-runs.ts';
import { cleanRun } from '../../../../shared/review/check/log.ts';
import { TOKEN } from '../../../support/secret.ts';

const times = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join('\n');
const stored = (...parts) => cleanRun({ log: parts.join('\n') }, {}).log;

const NOISE = times(40, (index) => `Error: connection lost, trying again in a moment, attempt ${index}`);
const COVERAGE = times(90, (index) => ` module${index}.js |   33.33 |        0 |       0 |   33.33 | 2-3`);
const END = '`check` exited with code 1.';

/** Each runner's words for a test that passed, and for one that got 41 in place of 42. */
const RUNNERS = {
  'node --test': [
    '# Subtest: prices\nok 1 - prices\n  ---\n  duration_ms: 0.2\n  ...',
    "not ok 2 - refund\n  ---\n  duration_ms: 15.1\n  location: 'a.js:3:1'\n  failureType: 'testCodeFailure'\n  error: |-\n    Expected values to be strictly equal:\n\n    41 !== 42",
  ],
  tape: [
    '# prices\nok 1 fine',
    '# refund\nnot ok 2 should be strictly equal\n  ---\n    expected: 42\n    actual:   41',
  ],
  mocha: ['  ✔ prices', '  1) refund:\n\n      AssertionError: Expected values to be strictly equal:\n\n41 !== 42'],
  jest: ['  ✓ prices', '  ● refund\n\n    expect(received).toBe(expected)\n\n    Expected: 42\n    Received: 41'],
  vitest: ['   ✓ prices', '\x1b[41m FAIL \x1b[49m a.test.js > refund\nAssertionError: expected 41 to be 42'],
  pytest: [
    'a.py::test_prices PASSED [ 20%]',
    `____ test_refund ____\n${times(60, () => '    step()')}\nE   assert 41 == 42`,
  ],
  unittest: [
    'test_prices (a.T) ... ok',
    'FAIL: test_refund (a.T)\n-----\n  File "a.py", line 5\nAssertionError: 41 != 42',
  ],
  'go test -v': [
    '=== RUN   TestPrices\n--- PASS: TestPrices (0.00s)',
    '    a_test.go:4: got 41, want 42\n--- FAIL: Test_refund',
  ],
  cargo: ['test prices ... ok', '---- refund stdout ----\n\nassertion `left == right` failed\n  left: 41\n right: 42'],
  tsc: ['Building', "refund.ts(3,7): error TS2322: Type '41' is not assignable to type '42'."],
};

test.each(Object.entries(RUNNERS))(
  '%s: a failure amid passes, noise and coverage keeps its name and values',
  (_, [pass, failure]) => {
    const passes = times(200, () => pass);
    const log = stored(NOISE, passes, failure, passes, NOISE, COVERAGE, END);
    for (const part of [/refund/, /\b41\b/, /\b42\b/]) expect(log.replace(/.*(attempt|module).*/g, '')).toMatch(part);
    expect([log.endsWith(END), log.length <= 3400]).toEqual([true, true]);
  },
);

test('many failures are named, though their list comes before their details', () => {
  const names = times(12, (index) => `  ✕ case ${index}`);
  const details = times(
    12,
    (index) => `  ● case ${index}\n    Expected: ${index}\n${times(20, () => '      some code')}`,
  );
  const log = stored(names, details, COVERAGE, END);
  for (const part of [...names.split('\n'), 'Expected: 11']) expect(log).toContain(part);
});

test("where no runner's form is known, the errors are kept", () => {
  expect(stored(COVERAGE, 'main.c:3: fatal error: refund.h: No such file', COVERAGE, END)).toContain('refund.h');
});

test('a secret goes before its line is cut, and a short log stays whole', () => {
  expect(stored(`FAIL ${'x '.repeat(157)}${TOKEN}`, COVERAGE)).not.toContain(TOKEN.slice(0, 8));
  expect(stored('ok 1\n\nnot ok 2')).toBe('ok 1\n\nnot ok 2');
});

test('a setup that fails is explained by its error, and not by where its log is', () => {
  const log = [
    '`setup` exited with code 1.',
    'npm error code ETARGET',
    'npm error notarget No matching version found for left-pad@9.',
    'npm error A complete log of this run can be found in: /home/.npm/_logs/debug-0.log',
  ].join('\n');
  expect(judgeRuns('npm test', [{ kind: 'base', ending: 'not_set_up', log }], []).reason).toContain('left-pad@9');
});
