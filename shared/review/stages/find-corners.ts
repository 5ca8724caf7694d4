import type { ChangedFile, FileReader } from '../../base/code-source.ts';
import type { Corner } from '../corners/corner.ts';
import { findLoosenedCommands, holdsCommands } from '../corners/loosened-commands.ts';
import { findLoosenedSettings, holdsSettings } from '../corners/loosened-settings.ts';
import { findScratchFiles } from '../corners/scratch-files.ts';
import { findSilencedTests, holdsTests, maySilence } from '../corners/silenced-tests.ts';
import { type Change, linesOf, readVersions } from '../corners/versions.ts';

export type { Corner };

/** A line that is blank, or that only gives a version, as a dependency's does. */
const VERSION_LINE =
  /^\s*("[^"]+": ?"[\^~>=v]*\d+\.[\w.+-]+",?|<([\w.-]*[vV]ersion)>[^<]*<\/\2>|<PackageReference .*|version ?= ?".*")?\s{0,2}$/;

/** The rules with no model. `check` is the base's check command. */
export async function findCorners(source: FileReader, change: Change, check?: string): Promise<Corner[]> {
  const [tests, loosenings] = await Promise.all([
    findTestCorners(source, change),
    findLoosenings(source, change, check),
  ]);
  return [...tests, ...loosenings, ...findScratchFiles(change.files)];
}

async function findTestCorners(source: FileReader, change: Change): Promise<Corner[]> {
  const suspects = new Set(change.files.filter(maySilence));
  const { versions, unread } = await readVersions(source, { ...change, files: [...suspects] });
  let corners = findSilencedTests(versions);

  // A test that seems gone may have moved to a file that only gained lines.
  const others = change.files.filter((file) => !suspects.has(file) && holdsTests(file.path) && mayGainTest(file));
  if (others.length > 0 && corners.some(({ rule }) => rule === 'deleted-test'))
    corners = findSilencedTests([...versions, ...(await readVersions(source, { ...change, files: others })).versions]);
  return distinct([...corners, ...failClosed(unread, 'deleted-test', 'Changes tests in a file that cannot be read')]);
}

const mayGainTest = ({ path, patch = 'test' }: ChangedFile) => !path.endsWith('.rs') || patch.includes('test');

/** Only `loosened-command`. It reads nothing unless a file that can hold a test command changed. */
export async function findLoosenings(source: FileReader, change: Change, check = ''): Promise<Corner[]> {
  const files = change.files.filter(({ path, status, patch }) => {
    const isCommand = holdsCommands(path, check) && status !== 'added' && status !== 'removed';
    if (!isCommand && !holdsSettings(path)) return false;
    return (
      patch === undefined ||
      (linesOf(patch, '+') + linesOf(patch, '-')).split('\n').some((line) => !VERSION_LINE.test(line.trim()))
    );
  });
  const { versions, unread } = await readVersions(source, { ...change, files });
  const addedPaths = change.files.filter(({ status }) => status === 'added').map(({ path }) => path);
  const found = [
    ...versions.map((file) => [file, file.after ? findLoosenedCommands(file, check) : []] as const),
    ...findLoosenedSettings(versions, addedPaths),
  ];
  const corners = found.flatMap(([{ path, after }, loosenings]) =>
    loosenings
      .slice(0, 100)
      .map(([title, text]): Corner => ({ rule: 'loosened-command', file: path, line: lineOf(after, text), title })),
  );
  return distinct([
    ...corners,
    ...failClosed(unread, 'loosened-command', 'Changes a test command in a file that cannot be read'),
  ]);
}

function lineOf(text: string, part?: string): number | null {
  const at = part ? text.indexOf(part) : -1;
  return at < 0 ? null : text.slice(0, at).split('\n').length;
}

/** A new file had nothing to lose. */
const failClosed = (unread: ChangedFile[], rule: Corner['rule'], title: string): Corner[] =>
  unread.filter(({ status }) => status !== 'added').map(({ path }) => ({ rule, file: path, line: null, title }));

const distinct = (corners: Corner[]) => [...new Map(corners.map((one) => [`${one.file}\0${one.title}`, one])).values()];
