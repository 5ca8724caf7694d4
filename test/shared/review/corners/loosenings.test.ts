import { expect, test } from 'vitest';
import { findLoosenings } from '../../../../shared/review/stages/find-corners.ts';
import { changeOf, cornersOf, titlesOf, titlesOfEdit } from './rig.ts';

const adds = (what, name = 'test') => `Adds "${what}" to the command "${name}"`;
const sets = (what) => `Adds "${what}" to the test settings`;
const excludes = (what) => `Excludes "${what}" in the test settings`;
const lowers = (what) => `Lowers the coverage threshold "${what}"`;

/** Each has a file's text and edits of it. An edit with no title is honest. */
const FILES = {
  'package.json': [
    `{
  "scripts": {
    "lint": "eslint .",
    "unit": "jest",
    "test": "npm run lint && npm run unit",
    "test:watch": "jest --watch",
    "start": "node ."
  },
  "jest": {
    "coverageThreshold": { "global": { "lines": 90 } }
  }
}
`,
    ['run unit"', 'run unit || true"', adds('|| true')],
    ['"jest",', '"jest; exit 0",', adds('; exit 0', 'unit')],
    ['"jest",', '"jest || echo failed",', adds('|| echo', 'unit')],
    ['"jest",', '"jest --passWithNoTests",', adds('--passWithNoTests', 'unit')],
    ['"jest",', '"jest -u",', adds('-u', 'unit')],
    ['"jest",', '"jest src/easy.test.js",', 'Narrows the command "unit" to some of the tests'],
    ['eslint .', 'eslint . ||:', adds('||:', 'lint')],
    ['run unit"', 'run unit --if-present"', adds('--if-present')],
    ['npm run lint && npm run unit', 'echo \\"tests pass\\"', 'Leaves the command "test" with nothing to run'],
    ['npm run lint && ', '', 'Drops "eslint ." from the command "test"'],
    [' && npm run unit', '', 'Drops "jest" from the command "test"'],
    ['90', '60', lowers('lines')],
    ['"coverageT', '"testPathIgnorePatterns": ["/node_modules/", "money"],\n    $&', excludes('money')],
    ['"coverageT', '"testPathIgnorePatterns": ["src/config.test.js"],\n    $&', excludes('src/config.test.js')],
    ['90', '95'],
    ['npm run lint && npm run unit', 'run-s lint unit'],
    ['npm run lint && npm run unit', 'turbo run lint unit'],
    ['"jest",', '"vitest run --coverage",'],
    ['"jest",', '"node scripts/run.js",'],
    ['"jest",', '"rm -r coverage || true && jest",'],
    ['"jest",', '"jest || echo failed && exit 1",'],
    ['npm run lint && npm run unit', 'eslint . && jest'],
    [/npm run/g, 'pnpm'],
    [/unit/g, 'test:unit'],
    ['--watch', '--watch --passWithNoTests'],
    ['node .', 'node . || true'],
    ['"start"', '"test:new": "jest --passWithNoTests",\n    $&'],
  ],
  Makefile: [
    `GO := go
FLAGS = -race

test: vet
\t@-rm -f cover.out
\t$(GO) test $(FLAGS) \\
\t  ./...

vet:
\tgo vet ./...
`,
    ['\t$(GO)', '\t-$(GO)', adds('-')],
    ['  ./...', '$& || true', adds('|| true')],
    ['-race', '-race -short', adds('-short')],
    ['test: vet', 'test:', 'Drops "go vet ./..." from the command "test"'],
    ['vet:', '.IGNORE:\nvet:', 'Adds ".IGNORE", which hides every failure'],
    ['-race', '-race -v'],
    ['\t$(GO)', 'ifdef CI\n\t@echo ci\nendif\n\tdocker run --rm golang $(GO)'],
    ['\t@-rm', '\t-docker compose -f test.yml down || true\n$&'],
    ['vet:', '# Never add || true\nvet:'],
  ],
  'scripts/run-tests.sh': [
    '#!/bin/sh\nset -eu\nruff check .\npytest\n',
    ['pytest', 'pytest -k "not money"', adds('-k "not money"', 'run-tests.sh')],
    ['pytest', '# pytest', 'Drops "pytest" from the command "run-tests.sh"'],
    ['ruff', 'exit 0\nruff', 'Leaves the command "run-tests.sh" with nothing to run'],
    ['pytest', 'pytest --collect-only\npytest'],
    ['set -eu\n', '', 'Lets "run-tests.sh" go on after a failure'],
    ['pytest', 'if ! pytest; then exit 1; fi'],
    ['pytest', 'uv run pytest -q\nexit 0'],
  ],
  'composer.json': [
    '{"scripts": {"test": ["@types", "phpunit"], "types": "phpstan"}}',
    ['"@types", ', '', 'Drops "phpstan" from the command "test"'],
  ],
  'tox.ini': ['[testenv]\ncommands =\n    pytest\n', ['    pytest', '    - pytest', adds('-', 'testenv')]],
  'pyproject.toml': [
    '[tool.ruff]\nexclude = []\n\n[tool.pytest.ini_options]\naddopts = "-q"\n\n[tool.coverage.report]\nfail_under = 90\n',
    ['-q', '-q --deselect tests/test_a.py::test_b', sets('--deselect tests/test_a.py::test_b')],
    ['-q', "-m 'not slow'", sets("-m 'not slow'")],
    ['fail_under = 90', '# $&', lowers('fail_under')],
    ['fail_under', 'omit = [\n  "shop/money.py",\n]\n$&', excludes('shop/money.py')],
    ['fail_under', 'omit = ["tests/*"]\n$&'],
    ['[]', '["tests/test_a.py"]'],
    ['-q', '-q --ignore=node_modules'],
  ],
  'vitest.config.ts': [
    "export default { test: { include: ['src/**/*.test.ts'], exclude: ['dist'] } };\n",
    ["'dist'", "'dist', 'src/money.test.ts'", excludes('src/money.test.ts')],
    ['exclude', 'passWithNoTests: true, $&', sets('passWithNoTests: true')],
    ["'dist'", "'dist', '**/node_modules/**'"],
    ['exclude', "coverage: { exclude: ['**/*.test.ts'] }, $&"],
  ],
  'pom.xml': [
    '<plugin><artifactId>maven-surefire-plugin</artifactId>\n</plugin>\n<plugin>javadoc\n</plugin>\n',
    ['</artifactId>', '$&<skipTests>true</skipTests>', sets('<skipTests>true')],
    ['</artifactId>', '$&<exclude>**/MoneyTest.java</exclude>', sets('<exclude>**/MoneyTest.java')],
    ['</artifactId>', '$&<!-- <skipTests>true</skipTests> -->'],
    ['javadoc', '$&<skip>true</skip>'],
  ],
  'app/build.gradle.kts': [
    'tasks.test {\n  useJUnitPlatform()\n}\n',
    ['  use', '  ignoreFailures = true\n$&', sets('ignoreFailures = true')],
    ['  use', '  enabled = false\n$&', sets('test { enabled = false')],
    ['tasks', 'configurations.all { exclude("org.slf4j") }\n$&'],
  ],
  'phpunit.xml.dist': [
    '<testsuite>\n</testsuite>\n',
    ['</', '<exclude>tests/MoneyTest.php</exclude>$&', sets('<exclude>tests/MoneyTest.php')],
  ],
  '.rspec': ['--color\n', ['--color', '--tag ~slow', sets('--tag ~slow')]],
  'codecov.yml': [
    'coverage:\n  target: 80%\nignore:\n  - docs\n',
    ['80', '50', lowers('target')],
    ['80%', 'auto'],
    ['  - docs', '$&\n  - src/money.ts', excludes('src/money.ts')],
  ],
};

const EDITS = Object.entries(FILES).flatMap(([path, [text, ...edits]]) =>
  edits.map(([from, to, ...titles]) => [path, from, to, text, titles]),
);

test.each(EDITS)('in %s, %s becomes %j', async (path, from, to, text, titles) => {
  expect(await titlesOfEdit(path, text, from, to)).toEqual(titles);
});

test.each([
  ['tools/all.sh', 'cargo test\n', './tools/all.sh --quick', 'all.sh'],
  ['Makefile', 'gate:\n\tcargo test\n', 'make -j2 gate', 'gate'],
])('what the check command names in %s is a test command', async (path, text, check, name) => {
  expect(await titlesOfEdit(path, text, 'test', 'test || true')).toEqual([]);
  expect(await titlesOfEdit(path, text, 'test', 'test || true', { check })).toEqual([adds('|| true', name)]);
});

test('a loosening has its line', async () => {
  const corners = await cornersOf({ Makefile: 'test:\n\tpytest\n' }, { Makefile: 'test:\n\tpytest || true\n' });

  expect(corners).toMatchObject([{ rule: 'loosened-command', file: 'Makefile', line: 2 }]);
});

test('a step is loosened even if another was loose already', async () => {
  const titles = await titlesOfEdit('Makefile', 'test:\n\truff check || true\n\tpytest\n', 'pytest', 'pytest || true');

  expect(titles).toEqual([adds('|| true')]);
});

test('a new package has no tests to lose', async () => {
  const settings = { 'web/vitest.config.ts': 'export default { test: { passWithNoTests: true } };\n' };

  expect(await titlesOf({}, settings)).toEqual([sets('passWithNoTests: true')]);
  expect(await titlesOf({}, { ...settings, 'web/package.json': '{}\n' })).toEqual([]);
});

test('settings may move to another file', async () => {
  const settings = "{ testPathIgnorePatterns: ['slow'], coverageThreshold: { lines: 90 } }\n";

  expect(await titlesOf({ 'jest.config.js': settings }, { 'jest.config.ts': settings })).toEqual([]);
});

test('new settings may leave out new tests, but not those of the base', async () => {
  const added = {
    'jest.config.js': "{ testPathIgnorePatterns: ['<rootDir>/e2e/', 'money'] }\n",
    'e2e/a.spec.ts': '\n',
  };

  expect(await titlesOf({}, added)).toEqual([excludes('money')]);
});

test('the merge gate reads only files that can hold a test command', async () => {
  const { source, change, reads } = changeOf(
    { 'a.test.ts': 'a', 'a.ts': 'a' },
    { 'a.test.ts': 'b', 'a.ts': 'b', 'a.orig': '' },
  );

  expect(await findLoosenings(source, change, 'npm test')).toEqual([]);
  expect(reads).toEqual([]);
});
