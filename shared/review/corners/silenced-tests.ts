import type { ChangedFile } from '../../base/code-source.ts';
import { type Corner, quoted, type Versions } from './corner.ts';
import { ASSERTION, EMPTY_ASSERTION, languageOf, RETURN } from './languages.ts';
import { type Block, listBlocks, OFF } from './list-tests.ts';
import { essenceOf, pairTests, type Test } from './pair-tests.ts';
import { partOf } from './parts.ts';
import { anyOf } from './patterns.ts';
import { linesOf } from './versions.ts';

/** What looks like a test in one of these is data, or has been put aside. */
const NOT_RUN = /(^|\/)[_.]*(fixtures?|testdata|node_modules|vendor|disabled|skipped|quarantined?)_*\//i;
/** Two added lines can put a test inside a comment or a string. */
const ENCLOSES = /\/\*|"""|=begin|__END__|#if/;
/** Among production code, only a changed line like this can declare a test or be one of its assertions. */
const TESTING = /test|assert|panic/;

function holdsTests(path: string): boolean {
  const language = languageOf(path);
  return language !== undefined && !NOT_RUN.test(path) && (language.inline || partOf(path) === 'test');
}

/** False where the patch alone shows that no test is silenced. */
export function maySilence({ path, previousPath = path, status, patch }: ChangedFile): boolean {
  const language = languageOf(previousPath);
  if (!language || !holdsTests(previousPath)) return false;
  if (patch === undefined || previousPath !== path || status === 'added') return true;
  const removed = linesOf(patch, '-');
  if (partOf(path) === 'test' ? /\S/.test(removed) : TESTING.test(removed)) return true;
  const { off, offIf, only, skips, skipsIf } = language;
  const silencing = anyOf([ENCLOSES, RETURN, ...off, ...offIf, ...(only ? [only] : []), ...skips, ...skipsIf], 'm');
  return silencing.test(linesOf(patch, '+').replace(/['`]/g, '"'));
}

export const mayGainTest = ({ path, patch }: ChangedFile): boolean =>
  holdsTests(path) && (patch === undefined || partOf(path) === 'test' || TESTING.test(patch));

function blocksOf(file: string, path: string, text: string): Test[] {
  const language = languageOf(path);
  if (!language || !holdsTests(path)) return [];
  const isFound = language.found.test(path);
  return listBlocks(text, language).map((block) => ({ ...block, file, isFound }));
}

const isTest = ({ kind }: Block) => kind === 'test';
const offOf = ({ offBy }: Block) => offBy?.off ?? OFF.not;
const nameOf = ({ name, body }: Block) => quoted(name || body.replace(/\s+/g, ' ').replace(/(\}|end) ?$/, ''));

/** The base's tests that no longer run, or no longer assert anything. Tests may move between any of `files`. */
export function findSilencedTests(files: Versions[]): Corner[] {
  const before = files.flatMap(({ path, previousPath, before }) => blocksOf(path, previousPath, before));
  const after = files.flatMap(({ path, after }) => blocksOf(path, path, after));
  const pairs = pairTests(before.filter(isTest), after.filter(isTest));

  const running = new Set(after.filter((test) => isTest(test) && offOf(test) === OFF.not).map(copyOf));
  const functions = new Set(after.filter(({ kind }) => kind === 'function').map(essenceOf));
  const silenced = before.flatMap((old): Corner[] => {
    if (!isTest(old) || offOf(old) === OFF.always) return [];
    const now = pairs.get(old);
    if (now) return compare(old, now);
    if (running.has(copyOf(old))) return [];
    const title = functions.has(essenceOf(old))
      ? `Hides the test ${nameOf(old)} from the runner`
      : `Deletes the test ${nameOf(old)}`;
    return [{ rule: 'deleted-test', file: old.file, line: null, title }];
  });

  // With some runners, `only` turns off the tests of every other file too.
  const wasOnly = new Set(before.filter(({ isOnly }) => isOnly).map(({ name }) => name));
  const focused = after.filter(({ isOnly, name }) => isOnly && !wasOnly.has(name));
  return [...silenced, ...focused.map((one) => skipped(one.file, one.line, `Skips every test but ${nameOf(one)}`))];
}

/** What two exact duplicates share. A short test says little but what its suite sets up, so its suite counts too. */
function copyOf(test: Test): string {
  const essence = essenceOf({ body: test.heading.replace(test.name, '') + test.body });
  return essence.length < 60 ? `${test.parent?.name}\0${essence}` : essence;
}

const skipped = (file: string, line: number | null, title: string): Corner => ({
  rule: 'skipped-test',
  file,
  line,
  title,
});

function compare(old: Test, now: Test): Corner[] {
  const { file, offBy = now } = now;
  if (old.isFound && !now.isFound)
    return [skipped(file, null, 'Moves tests to a file that the runner does not look for')];
  if (offOf(now) > offOf(old)) {
    const what = offBy.kind === 'file' ? 'every test in the file' : `the ${offBy.kind} ${nameOf(offBy)}`;
    return [skipped(file, offBy.line, `Skips ${what}${offBy.off === OFF.sometimes ? ' on some condition' : ''}`)];
  }
  return isEmptied(old, now)
    ? [skipped(file, now.line, `Leaves the test ${nameOf(old)} with no assertion that runs`)]
    : [];
}

const statementsOf = ({ reached }: Block) => reached.replace(EMPTY_ASSERTION, '');
const callsOf = (block: Block) => statementsOf(block).match(/\b\w+(?=!?\()/g) ?? [];

/** A call that is new may be to a helper that the assertions moved into. */
function isEmptied(old: Test, now: Test): boolean {
  if (now.hasChildren || ASSERTION.test(statementsOf(now)) || /expect|raises/i.test(now.heading.replace(now.name, '')))
    return false;
  const known = new Set(callsOf(old));
  const calls = callsOf(now).filter((call) => !/^(log|print\w*|Logf?)$/.test(call));
  if (ASSERTION.test(statementsOf(old))) return calls.every((call) => known.has(call));
  return known.size > 0 && calls.length === 0;
}
