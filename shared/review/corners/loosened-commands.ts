import { posix } from 'node:path';
import { type Commands, calledBy, listSteps, readerFor, type Step, splitSteps } from './commands.ts';
import { quoted, type Versions } from './corner.ts';
import { BY_HAND, CHECKS, IDLE, LOOSE_STEP, NOT_SOURCE, STOPS_ON_FAILURE, TEST_COMMAND } from './loosenings.ts';
import { partOf } from './parts.ts';
import { anyOf } from './patterns.ts';

/** A title, and the text at the head that it is about. */
export type Loosening = [title: string, text?: string];

const LOOSE = anyOf(LOOSE_STEP, 'gm');
/** Each command is followed through the whole file, so past this many the time would grow with the square of its size. */
const MOST_COMMANDS = 100;

const isTestCommand = (name: string) => TEST_COMMAND.test(name) && !BY_HAND.test(name);

function isTestScript(path: string, check: string): boolean {
  const name = posix.basename(path);
  if (!/^\.?[^.]+$|\.(sh|bash|bat|cmd|ps1)$/.test(name)) return false;
  const isNamed = check.split(/[\s;&|()"']+/).some((word) => word && posix.normalize(word) === path);
  return isNamed || (isTestCommand(name) && partOf(path) !== 'other');
}

export const holdsCommands = (path: string, check: string): boolean =>
  readerFor(posix.basename(path)) !== undefined || isTestScript(path, check);

/** How the test commands that a file had on the base now ask for less. A file that is gone fails whoever runs it. */
export function findLoosenedCommands({ path, before, after }: Versions, check: string): Loosening[] {
  if (!before || !holdsCommands(path, check)) return [];
  const name = posix.basename(path);
  const read = readerFor(name);
  if (!read) return compareScripts(name, before, after);

  const [old, now] = [read(before), read(after)];
  if (!old || !now) return [];
  const named = splitSteps(check).flatMap((step) => calledBy(step, old));
  // A command that is gone may have a new name, but tools for many packages pass over one that has no `test`.
  const roots = [...new Set([...named, ...[...old.keys()].filter(isTestCommand)])].filter(
    (root) => now.has(root) || root === 'test',
  );
  const ignores: Loosening[] =
    now.has('.IGNORE') && !old.has('.IGNORE') ? [['Adds ".IGNORE", which hides every failure', '.IGNORE']] : [];
  return [...ignores, ...roots.slice(0, MOST_COMMANDS).flatMap((root) => compare(root, old, now))];
}

function compareScripts(name: string, before: string, after: string): Loosening[] {
  // Nothing runs after an `exit 0` that stands in no block.
  const commandsOf = (text: string): Commands => new Map([[name, text.split(/^exit(?: 0)?[ \t]*$/m, 1)[0] ?? '']]);
  const stops = (text: string) => STOPS_ON_FAILURE.test(text) && !/^set \+e/m.test(text);
  const keepsStatus = (text: string) => /\$\?|\|\| ?(exit|\w+=)|PIPESTATUS/.test(text);
  const found = compare(name, commandsOf(before), commandsOf(after));
  if (stops(before) && !stops(after) && !keepsStatus(after))
    found.push([`Lets ${quoted(name)} go on after a failure`, 'set +e']);
  return found;
}

function kindOf({ text, isCall }: Step): string {
  if (isCall) return 'call';
  const program = text.replace(/^[-@( ]+/, '');
  if (IDLE.test(program.split(/\|\||;/, 1)[0] ?? '')) return 'idle';
  return Object.entries(CHECKS).find(([, pattern]) => pattern.test(program))?.[0] ?? 'unknown';
}

function compare(root: string, before: Commands, after: Commands): Loosening[] {
  const stepsOf = (commands: Commands) =>
    listSteps(root, commands)
      .map((step) => ({ ...step, kind: kindOf(step) }))
      .filter(({ kind }) => kind !== 'idle');
  const [old, now] = [stepsOf(before), stepsOf(after)];
  if (old.length === 0) return [];
  if (now.every(({ isCall }) => isCall) && !old.every(({ isCall }) => isCall))
    return [[`Leaves the command ${quoted(root)} with nothing to run`, root]];

  const hasCheck = now.some(({ kind }) => kind === 'tests');
  const checking = now.filter(
    ({ kind, text }) => kind in CHECKS || !hasCheck || (kind === 'call' && !BY_HAND.test(text)),
  );
  const added = findAdded(
    LOOSE,
    old.map(({ text }) => text),
    checking.map(({ text }) => text),
  ).map(
    ([match, at]): Loosening => [
      `Adds ${quoted(match)} to the command ${quoted(checking[at]?.owner ?? root)}`,
      checking[at]?.text,
    ],
  );

  const [had, has] = [new Set(old.map(({ text }) => text)), new Set(now.map(({ text }) => text))];
  const fresh = now.filter(({ text }) => !had.has(text));
  const replaced = new Set(fresh.map(({ kind }) => kind));
  const dropped = old
    .filter(({ text, kind }) => kind in CHECKS && !has.has(text) && !replaced.has(kind) && !replaced.has('unknown'))
    .map(({ text }): Loosening => [`Drops ${quoted(text)} from the command ${quoted(root)}`]);

  const narrowed = fresh.flatMap(({ text, owner }): Loosening[] => {
    const whole = text
      .split(' ')
      .filter(
        (word) =>
          word.startsWith('-') ||
          word.includes('*') ||
          !/\.\w+(::|$)/.test(word) ||
          partOf(word.split('::')[0] ?? '') !== 'test',
      )
      .join(' ');
    return had.has(whole) && !has.has(whole)
      ? [[`Narrows the command ${quoted(owner)} to some of the tests`, text]]
      : [];
  });
  return [...added, ...dropped, ...narrowed];
}

/** The matches in `after` beyond those that `before` has too, each with the index of its text. */
export function findAdded(pattern: RegExp, before: string[], after: string[]): [match: string, at: number][] {
  const keyOf = (match: string) => match.replace(/[\s"'=]/g, '');
  const known = new Set(before.flatMap((text) => text.match(pattern) ?? []).map(keyOf));
  const isHarmless = (match: string) =>
    /^(--(ignore|exclude|testPath)|<exclude>)/.test(match) && NOT_SOURCE.test(match);
  return after.flatMap((text, at) =>
    (text.match(pattern) ?? []).flatMap((match): [string, number][] =>
      known.has(keyOf(match)) || isHarmless(match) ? [] : [[match, at]],
    ),
  );
}
