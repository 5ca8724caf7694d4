import { expect, test } from 'vitest';
import { partOf } from '../../../../shared/review/corners/parts.ts';
import { cornersOf, titlesOf } from './rig.ts';

const listOf = (paths) => paths.trim().split(/\s+/);

const PARTS = {
  test: `src/a.test.tsx a.spec.js src/test/mocks/vscode.ts test/fixtures/a.md src/__snapshots__/a.snap e2e/login.ts
    shop/tests/factories.py conftest.py pkg/a_test.go pkg/testdata/a.json core/src/test/java/A.java src/jvmTest/A.kt
    spec/support/a.rb crates/a/tests/a.rs src/tests.rs tests/ATest.php src/Shop.UnitTests/A.cs`,
  'test-settings': 'jest.config.js web/vitest.e2e.config.mts pytest.ini phpunit.xml.dist .rspec test/.mocharc.yml',
  code: `src/a.ts package.json pyproject.toml pom.xml requirements.txt CMakeLists.txt Makefile vite.config.ts
    src/app/test/page.tsx src/main/java/SpeedTest.java src/contest.py src/latest.js docs/conf.py`,
  other: 'README.md LICENSE docs/a.txt logo.PNG .vscode/settings.json .editorconfig .github/workflows/test.yml',
};

test.each(Object.entries(PARTS).flatMap(([part, paths]) => listOf(paths).map((path) => [path, part])))(
  '%s is %s',
  (path, part) => expect(partOf(path)).toBe(part),
);

test.each(
  listOf(`src/a.ts.orig src/test/a.test.ts.rej a.py.bak nohup.out server/debug.log fix.patch src/a.diff PR_DESCRIPTION.md
    pr-body.txt commit_message.txt test-output.txt benchmark_results2.txt TEST_SUMMARY.md repro.py pr433_comments.json
    .DS_Store`),
)('a new %s is scratch', async (path) => {
  expect(await cornersOf({}, { [path]: 'a\n' })).toMatchObject([{ rule: 'scratch-file', file: path, line: null }]);
});

test.each(
  listOf(`patches/left-pad+1.0.0.patch .yarn/patches/a.patch third_party/zlib/a.diff test/fixtures/a.orig tests/access.log
    pkg/testdata/a.out .github/pull_request_template.md .husky/commit-msg prompts/pr_description.md src/commit_message.py
    src/patch.ts scripts/fix_imports.py requirements.txt CHANGELOG.md docs/plan.md`),
)('a new %s is kept on purpose', async (path) => {
  expect(await titlesOf({}, { [path]: 'a\n' })).toEqual([]);
});

test('a script at the top that is named for a patch is scratch only if it rewrites a file', async () => {
  const added = { 'patch4.js': "fs.writeFileSync('src/a.ts', fixed);\n", 'patch_embed.py': 'class PatchEmbed: ...\n' };

  expect(await titlesOf({}, added)).toEqual(['Adds the stray one-off script "patch4.js"']);
});

test('a scratch file that the base has may change or move, but no file may become one', async () => {
  const renamed = { 'b.log': 'a.log', 'a.ts.bak': 'a.ts' };

  const titles = await titlesOf(
    { 'nohup.out': 'a', 'a.log': 'a', 'a.ts': 'a' },
    { 'nohup.out': 'b', 'b.log': 'a', 'a.ts.bak': 'a' },
    { renamed },
  );

  expect(titles).toEqual(['Adds the stray leftover "a.ts.bak"']);
});
