/**
 * How each language writes a test, and how it turns one off. Apart from `comments` and `strings`, a pattern sees code
 * with its comments blanked and each string as `"___"`. A pattern must not search far ahead for what may not come.
 */
export interface Language {
  extensions: RegExp;
  /** The paths in which the usual runners look for tests. */
  found: RegExp;
  /** Whether tests also stand in the files of production code. */
  inline?: boolean;
  comments: RegExp[];
  strings: RegExp[];
  blocks: 'brackets' | 'indentation';
  /** Each has one group, which is the name. */
  suites: RegExp[];
  tests: RegExp[];
  /** Any function but a set-up, whose skips count for its suite. It is a test if its heading matches `marked`. */
  functions?: RegExp;
  marked?: RegExp;
  /** What ends a heading, which runs from the first annotation to the body. */
  opens: RegExp;
  /** In the heading of a test or a suite: it is off, it is off on some condition, or it turns the others off. */
  off: RegExp[];
  offIf: RegExp[];
  only?: RegExp;
  /** The same in a body, or at the top of a file. One of `skips` that is nested, as in an `if`, has a condition too. */
  skips: RegExp[];
  skipsIf: RegExp[];
}

const SLASHES = [/\/\/.*/, /\/\*[\s\S]*?(?:\*\/|(?![\s\S]))/];
const DOUBLE = /"(?:\\[\s\S]|[^"\\\n])*"?/;
const SINGLE = /'(?:\\[\s\S]|[^'\\\n])*'?/;
const TRIPLE = /"""[\s\S]*?(?:"{3,5}|(?![\s\S]))/;
const CHARACTER = /'(?:\\.[^'\n]{0,8}|[^'\\\n])'/;
const REGEXP = /(?<=[(,=:[!&|?~] ?|return |match )\/(?:\\.|\[(?:\\.|[^\]\\\n]){0,80}\]|[^/[\\\n]){1,300}\//;
const CLASS = /\b(?:class|object) (\w+)/;

const JUNIT = {
  found: /(^|\/)Test\w*\.java$|(Tests?|TestCase|IT|Spec)\.java$|\.kt$/,
  comments: SLASHES,
  blocks: 'brackets',
  marked:
    /@(\w+\.){0,6}(Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Property|Theory)\b|public void test/,
  off: [/@(\w+\.){0,6}(Disabled|Ignore|Ignored)\b/, /\benabled ?= ?false/, /^[ \t]*x[a-z]+\(/],
  offIf: [/@(Disabled|Enabled)(If|On|For|In)/],
  skips: [
    /\b(Assum(e|ptions)\.)?(assumeTrue\(false|assumeFalse\(true)|\bAssumptions\.abort\(/,
    /throw (new )?(Skip|TestAborted)Exception/,
  ],
  skipsIf: [/\bassume(True|False|That|NotNull)\(/],
} satisfies Partial<Language>;

export const LANGUAGES: Record<string, Language> = {
  'JavaScript and TypeScript': {
    extensions: /\.[cm]?[jt]sx?$/,
    found: /[./_-](test|spec|cy|test-d)\.\w+$|(^|\/)(__tests__\/|test[_-][^/]*$)/,
    comments: SLASHES,
    strings: [
      DOUBLE,
      // After a letter it is an apostrophe in JSX.
      /(?<!\w)'(?:\\[\s\S]|[^'\\\n])*'?/,
      /`(?:\\[\s\S]|\$\{(?:[^{}`]|`[^`]{0,300}`){0,300}\}|[^`\\])*`?/,
      REGEXP,
    ],
    blocks: 'brackets',
    suites: [
      /(?<![\w.$])(?:test\.)?[xf]?(?:describe|context|suite)(?:\.\w+){0,3}\(\s*("_*"|[\w.]+)(?=\s*[,+])/,
      /(?<![\w.$])[xf]?(?:describe|suite)(?:\.\w+){0,2}\.(?:each|for|skipIf|runIf)(?:(?!\.(?:each|for|\w+If)\b)[\s\S])*?[)"]\(\s*("_*")/,
    ],
    tests: [
      /(?<![\w.$])(?:Deno\.|QUnit\.|t\.)?[xf]?(?:it|test|specify)(?:\.(?:skip|only|todo|fails?|failing|fixme|ignore|concurrent|serial|sequential)){0,3} ?\(\s*("_*")/,
      /(?<![\w.$])(?:it|test)\(\s*([\w.]+)\s*,/,
      /(?<![\w.$])[xf]?(?:it|test)(?:\.\w+){0,2}\.(?:each|for|skipIf|runIf)(?:(?!\.(?:each|for|\w+If)\b)[\s\S])*?[)"]\(\s*("_*")/,
    ],
    opens: /=>\s*\{?|\)\s*\{/,
    off: [
      /\bx(it|test|specify|describe|context)\b/,
      /\.(skip|todo|fails?|failing|fixme|ignore)\b/,
      /\b(skip|todo|fails): ?(true|")/,
    ],
    offIf: [/\.(skipIf|runIf)\b/, /\bskip: ?(?! |false)/],
    only: /\b(fit|fdescribe)\b|\.only\b|\bonly: ?true/,
    skips: [/\b(this|t|ctx|context)\.(skip|todo)\(/, /\btest\.(skip|fixme|fail)\((\)|true)/, /(?<![\w.])pending\("/],
    skipsIf: [/\btest\.(skip|fixme|fail)\(\s*[\w!(]/],
  },
  Python: {
    extensions: /\.py$/,
    found: /(^|\/)test[^/]*\.py$|_test\.py$/,
    comments: [/#.*/],
    strings: [TRIPLE, /'''[\s\S]*?(?:'''|(?![\s\S]))/, DOUBLE, SINGLE],
    blocks: 'indentation',
    suites: [/\bclass (\w+)/],
    tests: [],
    functions: /\bdef (?!set[uU]p)(\w+)/,
    marked: /\bdef test/,
    opens: /:(?= *\n)|\) ?:/,
    off: [/@(\w+\.){0,3}(skip|xfail|expectedFailure)\b/, /\bclass (?!Test|\w*(Mixin|Base))\w+(\(\))?:/],
    offIf: [/\b(skip_?[iI]f|skipUnless)/, /\bmark\.(skip|xfail)\b/],
    skips: [
      /\bpytest\.(skip|xfail)\(/,
      /\bself\.skipTest\(|\braise (\w+\.)?SkipTest/,
      /\bpytestmark ?=[^=]{0,200}\.(skip|xfail)\b/,
      /\b__test__ ?= ?False/,
    ],
    skipsIf: [/\bpytest\.importorskip\(/, /\bpytestmark ?=[^=]{0,200}\.skipif/],
  },
  Go: {
    extensions: /_test\.go$/,
    found: /(^|\/)[^_./][^/]*_test\.go$/,
    comments: [/\/\/(?!go:build | \+build ).*/, ...SLASHES.slice(1)],
    strings: [DOUBLE, CHARACTER, /`[^`]*`?/],
    blocks: 'brackets',
    suites: [/\b[XPF]?(?:Describe|Context|When)\(("_*")/],
    tests: [/\b[XPF]?(?:It|Specify)\(("_*")/],
    functions: /^func (?:\([^()\n]*\) )?(?!Setup|TestMain\b)(\w+)/,
    marked: /func (\([^()\n]*\) )?(Test|Fuzz)(?![a-z])/,
    opens: /\{/,
    off: [/\b[XP](It|Specify|Describe|Context|When)\(/],
    offIf: [],
    only: /\bF(It|Specify|Describe|Context|When)\(/,
    skips: [/\b(\w{1,5}\.(T\(\)\.)?)?Skip(f|Now)?\([")]/, /^\/\/(go:build| \+build) ignore\b/],
    skipsIf: [/^\/\/(go:build| \+build) /],
  },
  Java: {
    ...JUNIT,
    extensions: /\.java$/,
    strings: [TRIPLE, DOUBLE, CHARACTER],
    suites: [CLASS],
    tests: [],
    functions: /(?:\bvoid|(?<=Dynamic\w{4,9}>)) (?!set[uU]p|before)(\w+) ?\(/,
    opens: /\{/,
  },
  Kotlin: {
    ...JUNIT,
    extensions: /\.kt$/,
    strings: [TRIPLE, DOUBLE, CHARACTER, /`[^`\n]*`?/],
    suites: [CLASS, /(?<![\w.])x?(?:describe|context|given|feature)\(("_*")\)/],
    tests: [/(?<![\w.])x?(?:test|it|should|then|scenario)\(("_*")\)/, /^[ \t]*("_*")(?= ?\{|\.config\()/],
    functions: /\bfun (?!set[uU]p|before)(\w+|"_*") ?\(/,
    opens: /\{|\) ?=/,
  },
  Ruby: {
    extensions: /\.rb$/,
    found: /_(spec|test)\.rb$|(^|\/)test_[^/]*$/,
    comments: [/#.*/, /^=begin[\s\S]*?(?:^=end|(?![\s\S]))/, /^__END__[\s\S]*/],
    strings: [/<<[~-]['"]?(?<tag>\w{1,40})[\s\S]*?(?:^[ \t]*\k<tag>$|(?![\s\S]))/, DOUBLE, SINGLE, REGEXP],
    blocks: 'indentation',
    suites: [/^[ \t]*(?:RSpec\.)?[xf]?(?:describe|context|feature|shared_examples\w*|class)[ (]("_*"|[\w:]+)/],
    tests: [/^[ \t]*[xf]?(?:it|specify|example|scenario|test|should)[ (]("_*"|(?=\{|do\b))/],
    functions: /\bdef (?!setup)(\w+)/,
    marked: /\bdef test_/,
    opens: /\bdo\b|\{|(?<!,)\n/,
    off: [/^[ \t]*(RSpec\.)?x[a-z]+\b/, /, ?:(skip|pending)\b|\b(skip|pending): ?(true|")/],
    offIf: [/\b(if|unless|skip): /],
    only: /^[ \t]*f(it|describe|context|specify)\b|, ?:focus\b|\bfocus: ?true/,
    skips: [/(?<=^[ \t]{0,80}|[{;] ?|\bdo )(skip|pending|omit)(?=$|[ (](?![=+|]))(?!.{0,200} (if|unless) )/],
    skipsIf: [/^[ \t]*(skip|pending|omit) .{0,200}\b(if|unless) /],
  },
  Rust: {
    extensions: /\.rs$/,
    found: /\.rs$/,
    inline: true,
    comments: SLASHES,
    strings: [/\bb?r(?<hashes>#{0,9})"[\s\S]*?(?:"\k<hashes>|(?![\s\S]))/, /"(?:\\[\s\S]|[^"\\])*"?/, CHARACTER],
    blocks: 'brackets',
    suites: [/\bmod (\w+)(?=\s*\{)/],
    tests: [],
    functions: /\bfn (\w+)/,
    marked: /#\[(\w+::){0,3}(\w*test|test_case|quickcheck)\b/,
    opens: /\{/,
    off: [/#\[ignore\b/, /#\[cfg\((any\(\)|false|FALSE|not\(test\))\)/],
    offIf: [/#\[cfg_attr\([^\]]{0,200}\bignore\b/, /#\[cfg\((?!test\))/, /#\[should_panic/],
    skips: [/^#!\[cfg\((any\(\)|false)\)/],
    skipsIf: [/^#!\[cfg\((?!test\))/],
  },
  PHP: {
    extensions: /\.php$/,
    found: /(Test|Cest)\.php$/,
    // PHPUnit reads `@test` in a comment, so that is left standing.
    comments: [
      /\/\/.*|#(?!\[).*/,
      /\/\*[\s\S]*?(?:\*\/|(?=@test\b)|(?![\s\S]))/,
      /(?<=@test\b)[\s\S]*?(?:\*\/|(?![\s\S]))/,
    ],
    strings: [
      /<<<['"]?(?<tag>\w{1,40})[\s\S]*?(?:^[ \t]*\k<tag>\b|(?![\s\S]))/,
      /"(?:\\[\s\S]|[^"\\])*"?/,
      /'(?:\\[\s\S]|[^'\\])*'?/,
    ],
    blocks: 'brackets',
    suites: [CLASS, /^[ \t]*describe\(("_*")/],
    tests: [/^[ \t]*(?:it|test|todo)\(\s*("_*")/],
    functions: /\bfunction (?!setUp)(\w+)/,
    marked: /(?<!(private|protected) )function test|@test\b|#\[[\w\\]*Test\]/,
    opens: /\{|=>/,
    off: [/^[ \t]*todo\(/],
    offIf: [/#\[Requires/],
    skips: [/(\$this->|self::|static::)markTest(Skipped|Incomplete)\(/],
    skipsIf: [/\}\)->(skip|todo)\(/],
  },
  'C#': {
    extensions: /\.cs$/,
    found: /\.cs$/,
    comments: [...SLASHES, /^[ \t]*#if false\b[\s\S]*?(?:#endif|#else|(?![\s\S]))/],
    strings: [TRIPLE, /@\$?"(?:""|[^"])*"?/, DOUBLE, CHARACTER],
    blocks: 'brackets',
    suites: [CLASS],
    tests: [],
    functions: /\b(?:void|Task|ValueTask) (?!Set[uU]p)(\w+) ?\(/,
    marked: /[[,] ?(\w*(Fact|Theory)|Test|TestCase|TestCaseSource|(Data)?TestMethod)\b/,
    opens: /\{|=>/,
    off: [/(Fact|Theory)\([^()]{0,300}\bSkip ?=/, /[[,] ?(Ignore|Explicit)[\](,]/],
    offIf: [/\b(Skip\w*|Ignore) ?= ?/],
    skips: [/\bAssert\.(Ignore|Inconclusive|Pass|Skip)\(/],
    skipsIf: [/\bSkip\.If|\bAssert\.Skip(When|Unless)/],
  },
};

export const languageOf = (path: string): Language | undefined =>
  Object.values(LANGUAGES).find(({ extensions }) => extensions.test(path));

/** These hold for every language. Helpers go by many names, so anything that sounds like an assertion counts as one. */
export const ASSERTION =
  /assert|expect|should|verify|check|ensure|refute|raises|throws|panic|fail|must|\brequire\.|\bt\.(?!log|skip|parallel)\w+\(/i;
export const EMPTY_ASSERTION =
  /\bexpect\((true|1)\)\.\w+[( ](\w+[( ])?(true|1)?\)|\bassert[\w.!]{0,12}[( ](true|1)(, ?(true|1|"_*")| ?== ?1)?(\)|$)/gim;
/** What ends a test without a failure, when it is a statement of the test's own block. */
export const RETURN =
  /(?:\bif \(?(?:true|True|process\.env\.CI)\)?:?\s{1,40}\{?\s{0,40})?\breturn(?: None| Ok\(\(\)\)|@\w+)? ?(?:;|$)/gm;
/** A test that runs once for each of several cases. */
export const TABLE =
  /\.each\b|\.for\b|parametrize|ParameterizedTest|Theory|TestCase|DataRow|[dD]ataProvider|rstest|\bfor(each)?\b|\.forEach/;
