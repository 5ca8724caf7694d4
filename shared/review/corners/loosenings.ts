/** The ways in which a test command or test settings come to ask for less. A match is quoted in the corner's title. */

/** The name of a script, a target or a script's file that runs the tests. The check command may name more. */
export const TEST_COMMAND =
  /(^|[:_.-])(tests?|specs?|e2e|pytest|phpunit|testenv)($|[:_.-])|^(check|ci|verify|validate|coverage)(\.\w+)?$/i;
/** These are for a person at a terminal, or only prepare the tests. */
export const BY_HAND = /watch|debug|update|[:_-](ui|dev|open|report)$|clean|setup|build|compile|generate/i;

/** The first row that matches says what a step does. A step may give way to another of its kind, or to an `unknown` one. */
export const STEP_KINDS: [kind: 'idle' | 'unknown' | 'lint' | 'types' | 'tests', pattern: RegExp][] = [
  ['idle', /^(echo|printf|true|:|exit|cd|rm|rimraf|mkdir|cp|mv|touch|cat|sleep|p?kill|chmod|git|dropdb)( [^|]*)?$/],
  ['idle', /^(export|set|test|\[+|then|else|fi|for|do|done|case|esac|ifn?eq|ifn?def|endif)( |$)|^\W*$/],
  ['idle', /^[\w.]+=("[^"]*"|\S*)$|^(?!\S*mvn).{0,200} (install|down|stop|rm)( |$)/],
  ['idle', /^node -e .{0,3}(process\.exit\(0\)|console\.log)/],
  ['unknown', /\b(concurrently|turbo|nx|lerna|run-[sp]|npm-run-all)\b/],
  ['lint', /\b(eslint|biome|oxlint|stylelint|prettier|ruff|flake8|pylint|black|rubocop|phpcs|ktlint|checkstyle)\b/],
  ['lint', /\b(golangci-lint|go vet|staticcheck|clippy)\b/],
  ['types', /\b(tsc|tsgo|mypy|pyright|phpstan|psalm)\b/],
  ['tests', /test|\b(jest|mocha|ava|tap|jasmine|karma|cypress|nyc|c8|tox|nox|r?spec|phpunit|pest|ginkgo)\b/i],
  ['tests', /\b(mvnw?|gradlew?) .{0,200}\b(verify|install|check|build)\b/],
];

/** How a shell or `make` is told to pass over a step's failure. */
export const SWALLOWS = /\|\| ?(true|:|exit 0|\/bin\/true|echo)(?![\w-])|; ?(true|exit 0)\b|^-(?=[\w$.@ ])/;
export const STOPS_ON_FAILURE = /^[ \t]*set -([a-z]*e|o errexit)|^#!.* -[a-z]*e/m;

/** In a step, or in a setting such as pytest's `addopts`. A short option counts only after the program that it is for. */
export const LOOSE_OPTIONS = [
  // A failure does not count.
  /--(exit-zero|dangerouslyIgnoreUnhandledErrors|issues-exit-code[= ]0|fail-never)\b/,
  /-D(maven\.test\.failure\.ignore|testFailureIgnore)(?!=false)/,
  // Nothing need run.
  /--(passWithNoTests|pass-with-no-tests|if-present|collect-only|listTests|no-run|suppress-no-test-exit-code)\b/,
  /-D(skipTests|skipITs|maven\.test\.skip|jacoco\.skip)\b(?!=false)|(-x|--exclude-task) :?(test|check)\b/,
  // Snapshots are rewritten to match.
  /--(updateSnapshot|update-snapshots|snapshot-update)\b/,
  /-(?<=\b(jest|vitest)\b.{0,100} -)(u|-update)\b/,
  // Some tests are left out.
  /--(testPathIgnorePatterns|ignore(-glob)?|exclude(-group|-pattern)?)[= ]["']?[^\s"',]+/,
  /--(testNamePattern|deselect|grep(-invert)?|skip|tests)[= ]["']?[^\s"',]+|-Dtest=["']?[^\s"']+|--tag ~[\w:]+/,
  /-(?<=\b(pytest|addopts)\b.{0,200}[ "']-)[km] ?["']not [^"']{1,100}["']/,
  /-(?<=\bgo test\b.{0,200} -)(short\b|(run|skip)[= ]["']?[^\s"',]+)/,
  /--filter(?<=\b(dotnet test|phpunit)\b.{0,200})[= ]["']?[^\s"',]+/,
  /-t (?<=\b(jest|vitest)\b.{0,100} -t )\S+/,
];

/** The part of a file that configures tests, where that is not all of it. */
export const SETTINGS_IN: { name: RegExp; part: RegExp }[] = [
  {
    name: /^package\.json$/,
    part: /^([ \t]{1,8})"(jest|nyc|c8|mocha|ava|vitest)": ?\{(.*\},?$|[\s\S]*?(^\1\}|(?![\s\S])))/gm,
  },
  { name: /^(pyproject\.toml|setup\.cfg|tox\.ini)$/, part: /^\[(tool[.:])?(pytest|coverage).*(\n(?!\[).*)*/gm },
  { name: /^vite\.config\.\w+$/, part: /\btest: ?\{[\s\S]*/g },
  { name: /^conftest\.py$/, part: /^collect_ignore[^\]]*\]?/gm },
  { name: /^(spec|test|rails)_helper\.rb$/, part: /(minimum_coverage|filter_run_excluding).*/g },
  {
    name: /^pom\.xml$/,
    part: /(surefire|failsafe|jacoco-maven)-plugin[\s\S]*?(<\/plugin>|$)|<(skipTests|maven\.test\.[\w.]+|jacoco\.[\w.]+)>[^<]*/g,
  },
  { name: /^Cargo\.toml$/, part: /^autotests.*/gm },
  { name: /^(build\.gradle(\.kts)?|maven\.config|Directory\.Build\.props|.*\.csproj)$/, part: /[\s\S]+/g },
];
/** A new one of these begins a new package, whose settings take nothing from the base. */
export const PACKAGE =
  /\/(package\.json|composer\.json|pyproject\.toml|pom\.xml|build\.gradle(\.kts)?|Cargo\.toml|[^/]+\.csproj)$/;

export const LOOSE_SETTINGS = [
  /\b(passWithNoTests|dangerouslyIgnoreUnhandledErrors|ignoreFailures|informational)"? ?[:=]? ?true/,
  /<(skip|skipTests|skipITs|testFailureIgnore|maven\.test\.skip|maven\.test\.failure\.ignore|jacoco\.skip)>true/,
  /\b(check-coverage|checkCoverage|failOnRisky|failOnWarning|haltOnFailure|autotests)"? ?[:=>] ?"?false/,
  /\btest(\.| ?\{\s{0,40})(enabled ?= ?false|onlyIf)|<IsTestProject>false/,
  /\b(excludeTestsMatching|excludeTags|filter_run_excluding)\b.{0,100}/,
  /\bexclude[ (]["'][^"'\n]{0,100}(Test|IT|Spec)[^"'\n]{0,100}["']/,
  /<(exclude|excludedGroups|TestCaseFilter)>[^<\s][^<]{0,200}/,
];

/** The keys of lists of what is left out of the tests. */
export const EXCLUDES_TESTS =
  /\b(testPathIgnorePatterns|testIgnore|excludeSpecPattern|norecursedirs|collect_ignore(_glob)?)/;
/** These may be the coverage's, so they count only for `ONE_TEST`, or for code while a threshold is in force. */
export const EXCLUDES = /\b(exclude|ignore|omit|coveragePathIgnorePatterns)/;
export const ONE_TEST = /\w[._-](test|spec)\b|\btest_\w|\wTests?\b/;
/** Leaving these out loses nothing, unless it is `ONE_TEST`. */
export const NOT_TESTED =
  /node_modules|vendor|venv|fixture|mock|helper|test.?util|setup|generated|migrations|config|\.d\.ts|(^|\W)(dist|build|out|target|coverage|tmp|docs?|examples?|scripts|types)(\W|$)|(^|[\s/])\\?\.\w+\//i;

/** The least coverage that passes: its name, and then its number or a word that stands for one. */
export const THRESHOLD =
  /\b(branches|functions|lines|statements|fail[_-]under|minimum(?:_coverage)?|minBound|Threshold|target(?=:))["']?[ :=>("']{1,5}(\d+(?:\.\d+)?|auto\b|\$\{|[A-Z_]{3,40}\b)/g;
