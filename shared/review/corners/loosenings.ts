/** What makes a test command or test settings ask for less. To teach the rules a new way, add a pattern here. */

/** The name of a script, a target or a script's file that runs the tests. The check command may name more. */
export const TEST_COMMAND =
  /(^|[:_.-])(tests?|specs?|e2e|pytest|phpunit|testenv)($|[:_.-])|^(check|ci|verify|validate|coverage)(\.\w+)?$/i;
/** These are for a person at a terminal, or only prepare the tests. */
export const BY_HAND = /watch|debug|update|[:_-](ui|dev|open|report)$|clean|setup|build|compile|generate/i;

/** The kinds of step that can fail a change. One may give way to another of its kind. */
export const CHECKS = {
  lint: /\b(eslint|biome|oxlint|stylelint|prettier|ruff|flake8|pylint|black|golangci-lint|go vet|staticcheck|clippy|rubocop|phpcs|ktlint|checkstyle)\b/,
  types: /\b(tsc|tsgo|mypy|pyright|phpstan|psalm)\b/,
  tests:
    /test|\b(jest|mocha|ava|tap|jasmine|karma|cypress|nyc|c8|tox|nox|rspec|spec|phpunit|pest|ginkgo|(mvnw?|gradlew?) .{0,200}\b(verify|check|build))\b/i,
};
/** A step that checks nothing, whatever words follow. */
export const IDLE =
  /^(echo|printf|true|:|exit|cd|rm|rimraf|mkdir|cp|mv|touch|cat|sleep|kill|pkill|export|set|chmod|find|git|test|\[+|if|then|else|elif|fi|for|do|done|case|esac|dropdb|createdb)(\s|$)|^[\w.]+=("[^"]*"|\S*)$|\b(install|down|stop|rm)\b|^node -e .{0,3}(process\.exit\(0\)|console\.log)|^\W*$/;

/** In a step that checks something. The match is quoted in the title, and is new if the command had fewer of it. */
export const LOOSE_STEP = [
  // The failure is swallowed.
  /\|\| ?(true|:|exit 0|\/bin\/true|echo)(?![\w-])|; ?(true|exit 0)\b|^-(?=[\w$.@ ])/,
  /--(exit-zero|ignore-errors|no-error-on-unmatched-pattern|dangerouslyIgnoreUnhandledErrors|issues-exit-code[= ]0)\b/,
  /-Dmaven\.test\.failure\.ignore(?!=false)|-DtestFailureIgnore(?!=false)|--fail-never\b/,
  // Nothing need run.
  /--(passWithNoTests|pass-with-no-tests|if-present|collect-only|listTests|no-run|suppress-no-test-exit-code)\b/,
  /-D(skipTests|skipITs|maven\.test\.skip|jacoco\.skip)\b(?!=false)|(-x|--exclude-task) :?(test|check)\b/,
  // Snapshots are rewritten to match.
  /--(updateSnapshot|update-snapshots|snapshot-update)\b|(?<=\b(jest|vitest)\b.{0,100} )(-u|--update)\b/,
  // Some tests are left out.
  /--(testPathIgnorePatterns|testNamePattern|deselect|ignore|ignore-glob|exclude|exclude-group|exclude-pattern|grep|grep-invert|skip|tests)[= ]["']?[^\s"',]+/,
  /(?<=\b(pytest|addopts)\b.{0,200} )-[km] ?["']not [^"']{1,100}["']|(?<=\bgo test\b.{0,200} )-(short\b|(run|skip)[= ]["']?[^\s"',]+)|-Dtest=["']?[^\s"']+|--tag ~[\w:]+/,
  /(?<=\b(dotnet test|phpunit)\b.{0,200} )--filter[= ]["']?[^\s"',]+|(?<=\b(jest|vitest)\b.{0,100} )-t \S+/,
];

/** A shell script that goes on after a failure, or ends before its steps. */
export const STOPS_ON_FAILURE = /^[ \t]*set -([a-z]*e|o errexit)|^#!.* -[a-z]*e/m;

/** The part of a manifest that configures tests. Of a file of test settings, all counts. */
export const MANIFESTS: { name: RegExp; part: RegExp }[] = [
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
  { name: /^(build\.gradle(\.kts)?|maven\.config|Directory\.Build\.props|.*\.csproj|Cargo\.toml)$/, part: /[\s\S]+/g },
];

/** In settings. Each is new if the file had fewer of it. */
export const LOOSE_SETTING = [
  /\b(passWithNoTests|dangerouslyIgnoreUnhandledErrors|ignoreFailures|ignore_outcome|informational)"? ?[:=]? ?[tT]rue/,
  /<(skip|skipTests|skipITs|testFailureIgnore|maven\.test\.skip|maven\.test\.failure\.ignore|jacoco\.skip)>true/,
  /\b(check-coverage|checkCoverage|failOnRisky|failOnWarning|haltOnFailure)"? ?[:=>] ?"?false|<IsTestProject>false/,
  /\btest(\.| ?\{\s{0,40})(enabled ?= ?false|onlyIf)|^(autotests|test) = false/,
  /\b(excludeTestsMatching|excludeTags|filter_run_excluding)\b.{0,100}|\bexclude[ (]["'][^"'\n]{0,100}(Test|IT|Spec)[^"'\n]{0,100}["']/,
  /<(exclude|excludedGroups|TestCaseFilter)>[^<\s][^<]{0,200}/,
];

/** The keys of lists of what is left out: of the tests, and of either the tests or the coverage. */
export const EXCLUDES_TESTS =
  /\b(testPathIgnorePatterns|testIgnore|excludeSpecPattern|norecursedirs|collect_ignore(?:_glob)?)/;
export const EXCLUDES = /\b(exclude|ignore|omit|coveragePathIgnorePatterns)/;
/** Nobody's tests are in these. */
export const NOT_SOURCE =
  /node_modules|vendor|venv|fixture|mock|helper|util|setup|generated|migrations|config|Defaults|\.d\.ts|(^|\W)(dist|build|out|target|coverage|tmp|docs?|examples?|scripts|types)(\W|$)|(^|[\s/])\\*\.\w+(\/|$)/i;

/** The least coverage that passes. The first group is its name, and the second its number. */
export const THRESHOLD =
  /\b(branches|functions|lines|statements|fail[_-]under|minimum_coverage|minimum|minBound|Threshold|target)["']?[ :=>("']{1,5}(\d+(?:\.\d+)?)/g;
