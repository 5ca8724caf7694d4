import { describe, expect, test } from 'vitest';
import { titlesOf, titlesOfEdit } from './rig.ts';

const deletes = (name) => `Deletes the test "${name}"`;
const hides = (name) => `Hides the test "${name}" from the runner`;
const skips = (name) => `Skips the test "${name}"`;
const maySkip = (name) => `${skips(name)} on some condition`;
const skipsSuite = (name) => `Skips the suite "${name}"`;
const empties = (name) => `Leaves the test "${name}" with no assertion that runs`;
const SKIPS_FILE = 'Skips every test in the file';

/** Each has a file, the names of its tests, and edits. An edit with no title is honest. */
const LANGUAGES = {
  TypeScript: {
    path: 'src/money.test.tsx',
    text: `import { round } from './money';
const QUOTE = /['"(]/;
describe('money', function () {
  it('rounds', async () => {
    const half = round(1.5);
    expect(half).toBe(2);
  });
  test("doesn't \\"crash\\"", () => {
    render(<p>Don't {\`a \${\`//\`} it('no test', 1)\`}</p>);
    expect(screen.text).toMatch(/\\)/);
  });
  it.each([
    [1, 'a'],
    [2, 'b'],
  ])('names %i', (n, name) => expect(nameOf(n)).toBe(name));
  it.skip('was off', () => { expect(old()).toBe(1); });
});
`,
    tests: ['rounds', `doesn't "crash"`, 'names %i'],
    edits: [
      ["it('rounds'", "it.skip('rounds'", skips('rounds')],
      ["it('rounds'", "xit('rounds'", skips('rounds')],
      ["it('rounds'", "it.fails('rounds'", skips('rounds')],
      ["it('rounds'", "it.skipIf(isCi())('rounds'", maySkip('rounds')],
      ["'rounds',", "'rounds', { skip: true },", skips('rounds')],
      [/it\('rounds'[^}]*\}\)/, "it.todo('rounds')", skips('rounds')],
      ['it.each', 'it.skip.each', skips('names %i')],
      ['describe(', 'describe.skip(', skipsSuite('money')],
      ["  it('rounds'", '  before(function () { this.skip(); });\n$&', `${skipsSuite('money')} on some condition`],
      ["it('rounds'", "it.only('rounds'", 'Skips every test but "rounds"'],
      ['    const half', '    this.skip();\n$&', skips('rounds')],
      ['    const half', '    return;\n$&', empties('rounds')],
      ['    const half', '    if (process.env.CI) return;\n$&', empties('rounds')],
      ['expect(half).toBe(2)', '// $&', empties('rounds')],
      ['expect(half).toBe(2)', 'expect(true).toBe(true)', empties('rounds')],
      [/it\('rounds'[^}]*\}\);/, '/*\n$&\n*/', deletes('rounds')],
      ['expect(half).toBe(2)', 'isTwo(half)'],
      ['    expect(half)', '    if (!half) return;\n$&'],
      ['    const half', '    stub(() => {\n      return;\n    });\n$&'],
      ["it('rounds', async () => {", 'test(\n    `rounds`,\n    async () => {'],
      ["'rounds'", "'takes a half upwards'"],
      ["'money'", "'amounts'"],
      [/^ +/gm, ''],
      [/ {2}it\.skip.*\n/, ''],
      ["  it('rounds'", "  it.skip('is new', () => {});\n$&"],
      ["  it('rounds'", "  // it.only('rounds') helps\n$&"],
    ],
  },
  Python: {
    path: 'tests/test_money.py',
    text: `import pytest

class TestMoney:
    def test_rounds(self):
        """Don't def test_nothing(): here."""
        half = to_whole(1.5)
        assert half == 2

@pytest.mark.parametrize(
    "n, name",
    [(1, 'a#')],
)
async def test_names(
    n, name
) -> None:
    assert name_of(n) == name

@pytest.mark.skipif(WINDOWS, reason="paths")
def test_paths():
    assert join("a") == "/a"
`,
    tests: ['test_rounds', 'test_names', 'test_paths'],
    edits: [
      ['    def test_rounds', '    @pytest.mark.skip(reason="flaky")\n$&', skips('test_rounds')],
      ['    def test_rounds', '    @unittest.expectedFailure\n$&', skips('test_rounds')],
      ['@pytest.mark.param', '@pytest.mark.xfail\n$&', skips('test_names')],
      ['async def', '@pytest.mark.skipif(CI, reason="x")\n$&', maySkip('test_names')],
      ['class Test', '@unittest.skip("x")\n$&', skipsSuite('TestMoney')],
      ['TestMoney', 'OldMoney', skipsSuite('OldMoney')],
      ['import pytest', '$&\npytestmark = pytest.mark.skip', SKIPS_FILE],
      ['        half =', '        pytest.skip("later")\n$&', skips('test_rounds')],
      ['    assert join', '    pytest.skip()\n$&', skips('test_paths')],
      ['        half =', '        return\n$&', empties('test_rounds')],
      ['assert half == 2', 'assert True', empties('test_rounds')],
      ['assert name_of(n) == name', 'pass', empties('test_names')],
      ['def test_rounds', 'def _test_rounds', hides('test_rounds')],
      ['test_rounds', 'test_half_goes_up'],
      ['assert half == 2', 'with pytest.raises(Odd):\n            half.x'],
      ['class Test', 'def need_db():\n    pytest.skip("no db")\n\n$&'],
      ['WINDOWS', 'IS_WINDOWS'],
    ],
  },
  Go: {
    path: 'money/money_test.go',
    text: `package money

func TestRounds(t *testing.T) {
	want := \`}
func TestNothing(t *testing.T) {\`
	if got := Round('}'); got != want {
		t.Errorf("got %v", got)
	}
}

func (s *Suite) TestNames() {
	s.Equal("a", Name(1))
}
`,
    tests: ['TestRounds', 'TestNames'],
    edits: [
      ['\twant :=', '\tt.Skip("flaky")\n$&', skips('TestRounds')],
      ['\twant :=', '\tif testing.Short() {\n\t\tt.SkipNow()\n\t}\n$&', maySkip('TestRounds')],
      ['\ts.Equal', '\ts.T().Skip()\n$&', skips('TestNames')],
      ['package', '//go:build ignore\n\n$&', SKIPS_FILE],
      ['package', '//go:build slow\n\n$&', `${SKIPS_FILE} on some condition`],
      ['func TestRounds', 'func testRounds', hides('TestRounds')],
      ['t.Errorf', 't.Logf', empties('TestRounds')],
      ['\twant :=', '\treturn\n$&', empties('TestRounds')],
      ['TestRounds', 'TestHalfGoesUp'],
      ['\twant :=', '\treader.Skip(4)\n\tr.Skip(2)\n$&'],
      ['func (s', 'func needDB(t *testing.T) {\n\tt.Skip("no db")\n}\n\n$&'],
    ],
  },
  Java: {
    path: 'core/src/test/java/a/MoneyTest.java',
    text: `class MoneyTest {
  @Test
  void rounds() throws Exception {
    var half = round('{');
    assertEquals(2, half);
  }

  @ParameterizedTest
  @CsvSource({
    "1, a",
  })
  void names(int n, String name) { assertThat(nameOf(n)).isEqualTo(name); }
}
`,
    tests: ['rounds', 'names'],
    edits: [
      ['  @Test', '  @Disabled("flaky")\n$&', skips('rounds')],
      ['  @Param', '  @org.junit.Ignore\n$&', skips('names')],
      ['@Test', '@Test(enabled = false)', skips('rounds')],
      ['@Test', '@Test @DisabledOnOs(LINUX)', maySkip('rounds')],
      ['class', '@Disabled\nclass', skipsSuite('MoneyTest')],
      ['    var half', '    Assumptions.assumeTrue(false);\n$&', skips('rounds')],
      ['@Test', '// @Test', hides('rounds')],
      ['assertEquals(2, half)', 'assertTrue(true)', empties('rounds')],
      ['@Test\n  void', '@Test public void'],
      ['rounds', 'halfGoesUp'],
    ],
  },
  Kotlin: {
    path: 'src/commonTest/kotlin/MoneyTest.kt',
    text: `class MoneyTest {
  @Test fun \`doesn't round\`() = runTest {
    assertEquals(2, round(1.5))
  }
}
class NameSpec : FunSpec({
  test("names") {
    nameOf(1) shouldBe "a"
  }
})
`,
    tests: ["doesn't round", 'names'],
    edits: [
      ['  @Test', '  @Ignore\n$&', skips("doesn't round")],
      ['  test(', '  xtest(', skips('names')],
      ['("names")', '$&.config(enabled = false)', skips('names')],
      ['    assertEq', '    return@runTest\n$&', empties("doesn't round")],
      ['@Test fun', '@Test\n  fun'],
    ],
  },
  Ruby: {
    path: 'spec/money_spec.rb',
    text: `RSpec.describe Money do
  it 'rounds' do
    text = <<~TEXT
it "is no test" do
    TEXT
    expect(round(text)).to eq(2)
  end

  it { is_expected.to be_valid }

  def test_names
    assert_equal "a", name_of(1)
  end
end
`,
    tests: ['rounds', 'is_expected.to be_valid', 'test_names'],
    edits: [
      ["it 'rounds'", "xit 'rounds'", skips('rounds')],
      ["'rounds'", "'rounds', skip: 'flaky'", skips('rounds')],
      ['    text =', '    pending "later"\n$&', skips('rounds')],
      ['    assert_equal', '    skip\n$&', skips('test_names')],
      ['    assert_equal', '    skip "slow" if ENV["CI"]\n$&', maySkip('test_names')],
      ['RSpec.describe', 'RSpec.xdescribe', skipsSuite('Money')],
      ["it 'rounds'", "fit 'rounds'", 'Skips every test but "rounds"'],
      [/ {2}def test_names\n.*\n.*\n/, '=begin\n$&=end\n', deletes('test_names')],
      ['    text =', '    pending = jobs.first\n$&'],
      ["it 'rounds'", 'it("rounds")'],
    ],
  },
  Rust: {
    path: 'src/money.rs',
    text: `pub fn round<'a>(n: &'a str) -> char { '{' }

#[cfg(test)]
mod tests {
    #[test]
    fn rounds() {
        let half = round(r#"a"}"#);
        assert_eq!(half, 2);
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn names() {
        assert!(name_of(1).await.is_ok());
    }
}
`,
    tests: ['rounds', 'names'],
    edits: [
      ['#[test]', '$&\n    #[ignore = "flaky"]', skips('rounds')],
      ['#[test]', '$&\n    #[cfg_attr(unix, ignore)]', maySkip('rounds')],
      ['#[cfg(test)]', '#[cfg(any())]', skipsSuite('tests')],
      ['    #[test]\n', '', hides('rounds')],
      ['assert_eq!(half, 2);', '', empties('rounds')],
      ['fn rounds', 'fn test_half_goes_up'],
      [/^pub fn.*/, ''],
    ],
  },
  PHP: {
    path: 'tests/MoneyTest.php',
    text: `<?php
final class MoneyTest extends TestCase
{
    public function testRounds(): void
    {
        $this->assertSame(2, round('}'));
    }

    /**
     * @test
     * It's a name.
     */
    public function names()
    {
        self::assertSame('a', nameOf(1));
    }
}
it('adds', function () {
    expect(add(1, 2))->toBe(3);
});
`,
    tests: ['testRounds', 'names', 'adds'],
    edits: [
      ['        $this->a', "        $this->markTestSkipped('flaky');\n$&", skips('testRounds')],
      [
        '    public function testR',
        '    function setUp() { $this->markTestSkipped(); }\n$&',
        `${skipsSuite('MoneyTest')} on some condition`,
      ],
      [/\}\);\n$/, '})->skip();\n', maySkip('adds')],
      ['public function testR', 'private function testR', hides('testRounds')],
      ['     * @test\n', '', hides('names')],
      [/\/\*\*[^/]*\//, '#[Test]'],
    ],
  },
  'C#': {
    path: 'Shop.UnitTests/MoneyTests.cs',
    text: `public class MoneyTests
{
    [Fact]
    public async Task Rounds()
    {
        var half = await Round(@"c:\\");
        Assert.Equal(2, half);
    }

    [Theory]
    [InlineData(1, "a")]
    public void Names(int n, string name) =>
        NameOf(n).Should().Be(name);
}
`,
    tests: ['Rounds', 'Names'],
    edits: [
      ['[Fact]', '[Fact(Skip = "flaky")]', skips('Rounds')],
      ['[Theory]', '[Theory, Ignore("flaky")]', skips('Names')],
      ['public class', '[Ignore]\n$&', skipsSuite('MoneyTests')],
      ['        var half', '        Assert.Inconclusive();\n$&', skips('Rounds')],
      ['[Fact]', '//[Fact]', hides('Rounds')],
      [/ {4}\[Theory[^;]*;/, '#if false\n$&\n#endif', deletes('Names')],
      ['        var half', '        return;\n$&', empties('Rounds')],
      ['[Fact]', '[Test]'],
      ['await Round(@"c:\\")', 'Halves().Skip(1)'],
    ],
  },
};

describe.each(Object.entries(LANGUAGES))('%s', (_, { path, text, tests, edits }) => {
  test('deleting the file deletes each test that ran', async () => {
    expect(await titlesOf({ [path]: text }, {})).toEqual(tests.map(deletes));
  });

  test.each(edits)('%s becomes %j', async (from, to, ...titles) => {
    expect(await titlesOfEdit(path, text, from, to)).toEqual(titles);
  });
});
