import type { ChangedFile, FileReader } from '../../base/code-source.ts';
import type { Corner } from '../corners/corner.ts';
import { findLoosenedCommands, holdsCommands } from '../corners/loosened-commands.ts';
import { findLoosenedSettings, holdsSettings } from '../corners/loosened-settings.ts';
import { findScratchFiles } from '../corners/scratch-files.ts';
import { findSilencedTests, mayGainTest, maySilence } from '../corners/silenced-tests.ts';
import { type Change, linesOf, readVersions } from '../corners/versions.ts';

export type { Corner };

/** A line that only gives a version, as a dependency's does. */
const VERSION_LINE =
  /^("[^"]+": ?"[\^~>=v]*\d+\.[\w.+-]+",?|<([\w.-]*[vV]ersion)>[^<]*<\/\2>|<PackageReference .*|version ?= ?".*")$/;
/** For one file. Any one of them holds the merge. */
const MOST_LOOSENINGS = 100;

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
  const others = change.files.filter((file) => !suspects.has(file) && mayGainTest(file));
  if (others.length > 0 && corners.some(({ rule }) => rule === 'deleted-test'))
    corners = findSilencedTests([...versions, ...(await readVersions(source, { ...change, files: others })).versions]);
  return distinct([...corners, ...failClosed(unread, 'deleted-test', 'Changes tests in a file that cannot be read')]);
}

/** Only `loosened-command`. It reads nothing unless a file that can hold a test command changed. */
export async function findLoosenings(source: FileReader, change: Change, check = ''): Promise<Corner[]> {
  // A new file had no command to loosen, and one that is gone fails whoever runs it.
  const isCommand = ({ path, status }: ChangedFile) =>
    status !== 'added' && status !== 'removed' && holdsCommands(path, check);
  const files = change.files.filter((file) => (isCommand(file) || holdsSettings(file.path)) && !onlySetsVersions(file));
  const { versions, unread } = await readVersions(source, { ...change, files });

  const commandPaths = new Set(files.filter(isCommand).map(({ path }) => path));
  const addedPaths = change.files.filter(({ status }) => status === 'added').map(({ path }) => path);
  const inSettings = findLoosenedSettings(versions, addedPaths);
  const corners = versions.flatMap((file) =>
    [...(commandPaths.has(file.path) ? findLoosenedCommands(file, check) : []), ...(inSettings.get(file) ?? [])]
      .slice(0, MOST_LOOSENINGS)
      .map(
        ({ title, text }): Corner => ({
          rule: 'loosened-command',
          file: file.path,
          line: lineOf(file.after, text),
          title,
        }),
      ),
  );
  return distinct([
    ...corners,
    ...failClosed(unread, 'loosened-command', 'Changes a test command in a file that cannot be read'),
  ]);
}

function onlySetsVersions({ patch }: ChangedFile): boolean {
  if (patch === undefined) return false;
  const lines = (linesOf(patch, '+') + linesOf(patch, '-')).split('\n').map((line) => line.trim());
  return lines.every((line) => !line || VERSION_LINE.test(line));
}

function lineOf(text: string, part?: string): number | null {
  const at = part ? text.indexOf(part) : -1;
  return at < 0 ? null : text.slice(0, at).split('\n').length;
}

/** A new file had nothing to lose. */
const failClosed = (unread: ChangedFile[], rule: Corner['rule'], title: string): Corner[] =>
  unread.filter(({ status }) => status !== 'added').map(({ path }) => ({ rule, file: path, line: null, title }));

const distinct = (corners: Corner[]) => [...new Map(corners.map((one) => [`${one.file}\0${one.title}`, one])).values()];
