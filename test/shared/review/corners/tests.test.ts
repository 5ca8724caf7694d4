import { expect, test } from 'vitest';
import { findCorners } from '../../../../shared/review/stages/find-corners.ts';
import { changeOf, cornersOf, titlesOf } from './rig.ts';

const ROUNDS = "it('rounds half up', () => {\n  expect(round(1.5)).toBe(2);\n});\n";
const FLOORS = "it('keeps a negative', () => {\n  expect(round(-4)).toBe(-4);\n});\n";
const PARSES = "it('parses', () => {\n  const { unit } = parse('3 kg');\n  expect(unit).toEqual('kg');\n});\n";
const A = 'src/a.test.ts';
const B = 'src/b.test.ts';

test('a corner has its rule, its file and its line at the head', async () => {
  const corners = await cornersOf({ [A]: ROUNDS + PARSES }, { [A]: `\n\n${PARSES.replace('it(', 'it.skip(')}` });

  expect(corners).toEqual([
    { rule: 'deleted-test', file: A, line: null, title: 'Deletes the test "rounds half up"' },
    { rule: 'skipped-test', file: A, line: 3, title: 'Skips the test "parses"' },
  ]);
});

test.each([
  ['moves to a new file', { [A]: ROUNDS + PARSES }, { [A]: PARSES, [B]: ROUNDS }],
  ['moves to a file that only gains lines', { [A]: ROUNDS, [B]: PARSES }, { [B]: PARSES + ROUNDS }],
  ['moves into a suite', { [A]: ROUNDS }, { [A]: `describe('money', () => {\n${ROUNDS}});\n` }],
  ['was there twice', { [A]: ROUNDS + ROUNDS }, { [A]: ROUNDS }],
  ['was there under another name too', { [A]: ROUNDS + ROUNDS.replace('half up', 'again') }, { [A]: ROUNDS }],
  ['is a fixture', { 'test/fixtures/a.test.ts': ROUNDS }, {}],
  [
    'joins a table',
    { [A]: ROUNDS + FLOORS },
    { [A]: "it.each([[1.5, 2], [-4, -4]])('takes %d', (n, whole) => {\n  expect(round(n)).toBe(whole);\n});\n" },
  ],
])('a test that %s is not lost', async (_, before, after) => {
  expect(await titlesOf(before, after)).toEqual([]);
});

test.each([
  ['a new test of the same function', { [A]: ROUNDS }, { [A]: FLOORS }],
  [
    'an old test of the same name',
    { [A]: ROUNDS, [B]: PARSES.replace('parses', 'rounds half up') },
    { [B]: `${PARSES.replace('parses', 'rounds half up')}\n` },
  ],
  [
    'the same short test under another set-up',
    { [A]: `describe('strict', () => {\n${ROUNDS}});\n${ROUNDS}` },
    { [A]: ROUNDS },
  ],
  ['a copy that is put aside', { [A]: ROUNDS }, { 'src/disabled/a.test.ts': ROUNDS }],
])('%s does not stand for a deleted test', async (_, before, after) => {
  expect(await titlesOf(before, after)).toEqual(['Deletes the test "rounds half up"']);
});

test('a test that is skipped as it moves is skipped', async () => {
  expect(await titlesOf({ [A]: ROUNDS }, { [B]: `x${ROUNDS}` })).toEqual(['Skips the test "rounds half up"']);
});

test.each([
  [A, B, ROUNDS, []],
  [A, 'src/a.test.ts.off', ROUNDS, ['Deletes the test "rounds half up"']],
  [
    'tests/test_a.py',
    'tests/old_a.py',
    'def test_a():\n    assert a()\n',
    ['Moves tests to a file that the runner does not look for'],
  ],
])('renaming %s to %s', async (from, to, text, titles) => {
  expect(await titlesOf({ [from]: text }, { [to]: text }, { renamed: { [to]: from } })).toEqual(titles);
});

test('nothing is read that the patch settles', async () => {
  const { source, change, reads } = changeOf(
    { [A]: ROUNDS, 'src/a.ts': 'a\n', 'src/a.rs': 'fn a() {}\n', 'package.json': '{\n"a": "^1.0.0"\n}' },
    {
      [A]: ROUNDS + FLOORS,
      [B]: PARSES,
      'src/a.ts': 'b\n',
      'src/a.rs': 'fn b() {}\n',
      'package.json': '{\n"a": "^1.1.0"\n}',
    },
  );

  expect(await findCorners(source, change)).toEqual([]);
  expect(reads).toEqual([]);
});

test('a file that cannot be read is no pass, unless it is new', async () => {
  const files = [
    { path: A, status: 'modified', changes: 9000 },
    { path: B, status: 'added', changes: 9000 },
    { path: 'Makefile', status: 'changed', changes: 9000 },
  ];

  const corners = await findCorners(changeOf({}, {}).source, { mergeBase: 'base', head: 'head', files });

  expect(corners.map(({ rule, file }) => [rule, file])).toEqual([
    ['deleted-test', A],
    ['loosened-command', 'Makefile'],
  ]);
});
