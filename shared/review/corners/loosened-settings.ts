import { posix } from 'node:path';
import { quoted, type Versions } from './corner.ts';
import { findAdded, type Loosening } from './loosened-commands.ts';
import { EXCLUDES, EXCLUDES_TESTS, LOOSE_SETTING, LOOSE_STEP, MANIFESTS, NOT_SOURCE, THRESHOLD } from './loosenings.ts';
import { partOf } from './parts.ts';
import { anyOf } from './patterns.ts';

// A setting such as pytest's `addopts` holds a command's options. The first pattern is about a shell, and does not apply.
const LOOSE = anyOf([...LOOSE_SETTING, ...LOOSE_STEP.slice(1)], 'gm');
const COMMENT = /(^|[ \t])(#|\/\/).*|<!--[\s\S]*?(-->|(?![\s\S]))|(^|[ \t])\/\*[\s*][\s\S]*?(\*\/|(?![\s\S]))/gm;
/** A list in brackets, or a value with the lines below it that are items or hold no key. */
const LIST = String.raw`["']? ?[:=] ?(?<list>\[(?:"[^"\n]*"|'[^'\n]*'|[^\]])*|.*(?:\n[ \t]+(?:- .*|[^\s:=]+$))*)`;

const manifestOf = (path: string) => MANIFESTS.find(({ name }) => name.test(posix.basename(path)));
export const holdsSettings = (path: string): boolean =>
  partOf(path) === 'test-settings' || manifestOf(path) !== undefined;

function settingsOf(path: string, text: string): string {
  const part = manifestOf(path)?.part;
  const plain = text.replace(COMMENT, '');
  return part ? (plain.match(part) ?? []).join('\n') : plain;
}

function listEntries(key: RegExp, settings: string): string[] {
  return [...settings.matchAll(new RegExp(key.source + LIST, 'gm'))].flatMap(({ groups }) => {
    const list = groups?.list ?? '';
    return (list.match(/["'][^"'\n]+["']/g) ?? list.match(/[\w*./-]{2,}/g) ?? []).map((entry) =>
      entry.replace(/["']/g, ''),
    );
  });
}

/** Each threshold's numbers, the highest first. */
function listThresholds(settings: string): Map<string, number[]> {
  const found = new Map<string, number[]>();
  for (const [, name = '', value] of settings.matchAll(THRESHOLD))
    (found.get(name) ?? found.set(name, []).get(name))?.push(Number(value));
  for (const values of found.values()) values.sort((a, b) => b - a);
  return found;
}

/**
 * How the test settings in `files` now ask for less. What one file of the base said is not new in another, since
 * settings move. Leaving out what is among `addedPaths` takes nothing from the base.
 */
export function findLoosenedSettings(files: Versions[], addedPaths: string[]): [Versions, Loosening[]][] {
  const sides = files
    .filter(({ path }) => holdsSettings(path))
    .map((file) => ({
      file,
      before: settingsOf(file.previousPath, file.before),
      after: settingsOf(file.path, file.after),
    }));
  const movedOut = sides.flatMap(({ before, after }) => (after.trim() ? [] : before)).join('\n');
  const movedIn = sides.flatMap(({ before, after }) => (before.trim() ? [] : after)).join('\n');
  const added = addedPaths.join('\n');
  const isOnlyNew = (entry: string) => {
    const stem = entry
      .replace(/<rootDir>|\\/g, '')
      .split(/[*=\s]+/)
      .reduce((a, b) => (b.length > a.length ? b : a))
      .replace(/^[./]+|[/$]+$/g, '');
    return !/^(src|lib|tests?|spec|(test|spec)?\.?\w{0,3}(?<!e2e))$/.test(stem) && added.includes(stem);
  };

  return sides.map(({ file, before, after }) => {
    if (!file.after) return [file, []];
    const known = `${before}\n${movedOut}`;
    const switches = findAdded(LOOSE, [known], [after])
      .filter(([match]) => !isOnlyNew(match.replace(/^--[\w-]+|^<\w+>/, '')))
      .map(([match]): Loosening => [`Adds ${quoted(match)} to the test settings`, match]);

    const [floors, newFloors] = [listThresholds(before), listThresholds(`${after}\n${movedIn}`)];
    const lowered = [...floors]
      .filter(([name, values]) => values.some((value, at) => value > (newFloors.get(name)?.[at] ?? 0)))
      .map(([name]): Loosening => [`Lowers the coverage threshold ${quoted(name)}`, name]);

    // A list that may be the coverage's counts for a particular test, or for code while a threshold is in force.
    const matters = (entry: string) =>
      /test|spec/i.test(entry) ? /\w[._-](test|spec)\b|\btest_\w/.test(entry) : floors.size > 0;
    const had = new Set([...listEntries(EXCLUDES_TESTS, known), ...listEntries(EXCLUDES, known)]);
    const excluded = [...listEntries(EXCLUDES_TESTS, after), ...listEntries(EXCLUDES, after).filter(matters)]
      .filter((entry) => !had.has(entry) && !NOT_SOURCE.test(entry) && !isOnlyNew(entry))
      .map((entry): Loosening => [`Excludes ${quoted(entry)} in the test settings`, entry]);
    return [file, [...switches, ...lowered, ...excluded]];
  });
}
