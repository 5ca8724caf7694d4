import { isCiFile } from '../change/ci-files.ts';
import { isTestFile } from '../scanner/test-files.ts';
import { anyOf } from './patterns.ts';

const TEST_SETTINGS = anyOf(
  [
    /^(jest|vitest|playwright|cypress|karma|ava|wdio|nyc|web-test-runner)([.-][\w.-]*)?\.(config|conf|workspace)\.[\w.]+$/,
    /^(jest-[\w-]+|jasmine|cypress|xunit\.runner)\.json$|^\.(mocharc|nycrc|c8rc|taprc|vscode-test)(\.[\w.]+)?$/,
    /^(\.?pytest\.(ini|toml)|\.coveragerc|\.rspec|\.simplecov|nextest\.toml|\.?tarpaulin\.toml|\.?codecov\.ya?ml)$/,
    /^(phpunit|testng)[\w.-]*\.(xml|dist)$|^junit-platform\.properties$|\.runsettings$/,
  ],
  'i',
);

/** The scanner passes over what it takes for a test, so its own rule is narrower than this. */
const TEST_FOLDER = anyOf([
  /(^|\/)(__(mocks|snapshots)__|[Tt]ests|(unit|integration|e2e)[_-]?tests?)\//,
  /(^|\/)src\/(test|testFixtures|[a-z]+Test)\//,
  /^((packages|apps)\/[^/]+\/)?(e2e|cypress)\/|^features\/(step_definitions|steps|support)\//,
  /(^|\/)(\w+\.)+\w*(Tests?|Specs)\//,
]);
const TEST_NAME = anyOf([
  /[._-](test|spec|cy|test-d)\.[cm]?[jt]sx?$|^test\.[cm]?[jt]s$|^((jest|vitest)\.setup|setupTests)\.\w+$/,
  /^(test_.*|tests|conftest)\.py$|_(test|spec)\.(py|rb)$|(^|_)tests?\.rs$|\.(snap|feature)$/,
]);

const PROSE = /\.(md|markdown|rst|adoc)$|^docs?\/.*\.(mdx|txt)$/i;
const NOTICE = /^(readme|licen[cs]e|copying|notice|authors|changelog|changes|codeowners)(-\w+)?(\.txt)?$/i;
const MEDIA = /\.(a?png|jpe?g|gif|webp|avif|bmp|ico|icns|svg|pdf|woff2?|[ot]tf|eot|mp[34]|mov|webm|ogg|wav)$/i;
const EDITOR = /(^|\/)(\.(vscode|idea|devcontainer)\/|\.(editorconfig|gitignore|mailmap)$)/;

/**
 * A test includes its helpers, fixtures and snapshots. Test settings are files that only configure tests, never a
 * manifest that also names dependencies. `other` cannot change behaviour: prose, media, editor and CI files.
 */
export function partOf(path: string): 'test' | 'test-settings' | 'code' | 'other' {
  const name = path.slice(path.lastIndexOf('/') + 1);
  if (TEST_SETTINGS.test(name)) return 'test-settings';
  if (isCiFile(path) || NOTICE.test(name)) return 'other';
  if (isTestFile(path, '') || TEST_FOLDER.test(path) || TEST_NAME.test(name)) return 'test';
  return PROSE.test(path) || MEDIA.test(name) || EDITOR.test(path) ? 'other' : 'code';
}
