import type { ChangedFile, FileReader } from '../../base/code-source.ts';
import type { Versions } from './corner.ts';

export interface Change {
  mergeBase: string;
  head: string;
  files: ChangedFile[];
}

/** The lines that a patch adds, or those that it removes. */
export const linesOf = (patch: string, mark: '+' | '-'): string =>
  patch
    .split('\n')
    .flatMap((line) => (line.startsWith(mark) ? `${line.slice(1)}\n` : []))
    .join('');

const tidy = (text: string) => text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');

/** A side that needs no request: there is none, or the patch holds all of it. */
function knownSide({ status, patch }: ChangedFile, mark: '+' | '-'): string | undefined {
  if (status === 'added' || status === 'copied') {
    if (mark === '-') return '';
    return status === 'added' && patch !== undefined ? linesOf(patch, mark) : undefined;
  }
  if (status !== 'removed') return undefined;
  return mark === '+' ? '' : patch && linesOf(patch, mark);
}

/** Both sides of each of `files`. One that is too large or is no regular file is `unread`. */
export async function readVersions(
  source: FileReader,
  { mergeBase, head, files }: Change,
): Promise<{ versions: Versions[]; unread: ChangedFile[] }> {
  const readSide = async (revision: string, mark: '+' | '-', pathOf: (file: ChangedFile) => string) => {
    const known = files.map((file) => knownSide(file, mark));
    const paths = files.filter((_, at) => known[at] === undefined).map(pathOf);
    const texts = new Map<string, string>();
    if (paths.length > 0) for await (const [path, text] of source.readFiles(revision, paths)) texts.set(path, text);
    return files.map((file, at) => known[at] ?? texts.get(pathOf(file)));
  };
  const [befores, afters] = await Promise.all([
    readSide(mergeBase, '-', ({ path, previousPath }) => previousPath ?? path),
    readSide(head, '+', ({ path }) => path),
  ]);
  const versions: Versions[] = [];
  const unread: ChangedFile[] = [];
  for (const [at, file] of files.entries()) {
    const { path, previousPath = path } = file;
    const [before, after] = [befores[at], afters[at]];
    if (before === undefined || after === undefined) unread.push(file);
    else versions.push({ path, previousPath, before: tidy(before), after: tidy(after) });
  }
  return { versions, unread };
}
