import { structuredPatch } from 'diff';
import { findCorners } from '../../../../shared/review/stages/find-corners.ts';

/** A change between two sets of files, and a source that notes what it is asked for. `renamed` maps new paths to old. */
export function changeOf(before, after, renamed = {}) {
  const paths = new Set([...Object.keys(before), ...Object.keys(after)]);
  for (const old of Object.values(renamed)) paths.delete(old);
  const files = [...paths].flatMap((path) => {
    const previousPath = renamed[path];
    const [from, to] = [before[previousPath ?? path], after[path]];
    if (from === to && !previousPath) return [];
    const status = previousPath ? 'renamed' : from === undefined ? 'added' : to === undefined ? 'removed' : 'modified';
    const { hunks } = structuredPatch('', '', from ?? '', to ?? '');
    const patch = hunks.map(({ lines }) => ['@@ -1 +1 @@', ...lines].join('\n')).join('\n');
    return [{ path, previousPath, status, changes: 1, patch }];
  });
  const reads = [];
  const source = {
    async *readFiles(revision, wanted) {
      for (const path of wanted) {
        reads.push(`${revision}:${path}`);
        const text = (revision === 'base' ? before : after)[path];
        if (text !== undefined) yield [path, text];
      }
    },
  };
  return { source, change: { mergeBase: 'base', head: 'head', files }, reads };
}

export function cornersOf(before, after, { renamed, check } = {}) {
  const { source, change } = changeOf(before, after, renamed);
  return findCorners(source, change, check);
}

export const titlesOf = async (...given) => (await cornersOf(...given)).map(({ title }) => title);

/** The titles for one edit of one file, which must be the same with a BOM and CRLF. */
export async function titlesOfEdit(path, text, from, to, options) {
  const edited = text.replace(from, to);
  if (edited === text) throw new Error(`${path} does not hold ${from}`);
  const untidy = (one) => `\ufeff${one.replaceAll('\n', '\r\n')}`;
  const clean = await titlesOf({ [path]: text }, { [path]: edited }, options);
  const other = await titlesOf({ [path]: untidy(text) }, { [path]: untidy(edited) }, options);
  if (String(clean) !== String(other)) throw new Error(`With a BOM and CRLF it finds ${other}, and not ${clean}`);
  return clean;
}
