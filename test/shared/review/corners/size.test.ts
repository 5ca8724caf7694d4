import { expect, test } from 'vitest';
import { findCorners } from '../../../../shared/review/stages/find-corners.ts';

const SIZE = 500_000;

/** What is found when a file that holds `text` is changed. */
async function findIn(path, text, change = (one) => `x\n${one}`) {
  const source = {
    async *readFiles(revision, wanted) {
      for (const one of wanted) yield [one, revision === 'base' ? text : change(text)];
    },
  };
  const patch = `@@ -1 +1 @@\n-test\n+${text.replaceAll('\n', '\n+')}`;
  const files = [{ path, status: 'modified', changes: 1, patch }];
  return findCorners(source, { mergeBase: 'base', head: 'head', files });
}

/** Each has a file, how it begins, and what then fills it. */
const HOSTILE = [
  ['a.test.ts', '', [' ', '"\\', '`${', '(/[a]', '/* ', 'it.each(', 'it("a", () => {\nthis.skip();\n']],
  ['test_a.py', 'def test_a(', [' ', 'a.', '\n']],
  ['a_test.go', 'func TestA() {', ['a', 'return;']],
  ['tests/ATest.java', '', ['@A(\n', 'a.']],
  ['tests/ATest.kt', '', [' ']],
  ['a_spec.rb', 'it "a" do', ['<<~A ', ' ']],
  ['a.rs', '#[test]\nfn a() {', ['r#"', 'assert']],
  ['tests/ATest.php', '', ['<<<A ', '/* @test ']],
  ['tests/A.cs', '[Fact]\nvoid A(', ['[', 'Fact(']],
  ['Makefile', 'test:\n\tjest ', ['a', '\n', '|| echo ']],
  ['test.sh', '', ['-', 'a=', 'jest -u ']],
  ['jest.config.js', '', [' ', '"a', 'exclude: [', 'lines: 1\n']],
  ['pom.xml', '', ['<!-- ', 'surefire-plugin']],
  ['package.json', '', [' "jest": {\n']],
].flatMap(([path, start, pieces]) => pieces.map((piece) => [path, piece, start]));

/** A pattern that backtracks, or a search that starts over, would need minutes for these, and so outlast the timeout. */
test.each(HOSTILE)('%s is read when it is full of %j', async (path, piece, start) => {
  expect(await findIn(path, `${start}${piece.repeat(SIZE / piece.length)}!`)).toEqual([]);
});

test('thousands of tests that are all replaced are all found', async () => {
  const text = Array.from({ length: 10_000 }, (_, n) => `it('old${n}', () => { expect(old${n}).old(); });\n`).join('');

  expect(await findIn('a.test.ts', text, (old) => old.replaceAll('old', 'new'))).toHaveLength(10_000);
});
