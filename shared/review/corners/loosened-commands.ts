import { posix } from 'node:path';
import { hasNamedCommands, listSteps, readCommands, type Step, stepsOf } from './commands.ts';
import { quoted, type Versions } from './corner.ts';
import {
  BY_HAND,
  LOOSE_OPTIONS,
  NOT_TESTED,
  ONE_TEST,
  STOPS_ON_FAILURE,
  SWALLOWS,
  TEST_COMMAND,
} from './loosenings.ts';
import { partOf } from './parts.ts';
import { anyOf } from './patterns.ts';

export interface Loosening {
  title: string;
  /** What to look for in the file, to find its line. */
  text?: string;
}

const LOOSE = anyOf([SWALLOWS, ...LOOSE_OPTIONS], 'gm');
/** Each command is followed through the whole file, so with no limit the time would grow with the square of its size. */
const MOST_COMMANDS = 100;

const isTestCommand = (name: string) => TEST_COMMAND.test(name) && !BY_HAND.test(name);

export function holdsCommands(path: string, check: string): boolean {
  const name = posix.basename(path);
  if (hasNamedCommands(name)) return true;
  if (!/^\.?[^.]+$|\.(sh|bash|bat|cmd|ps1)$/.test(name)) return false;
  if (check.split(/[\s;&|()"']+/).some((word) => posix.normalize(word) === path)) return true;
  // Among the tests, most scripts are tests themselves.
  return isTestCommand(name) && (partOf(path) === 'code' || /^run|^tests?\b/.test(name));
}

/** How the test commands that a file had on the base now ask for less. */
export function findLoosenedCommands({ path, before, after }: Versions, check: string): Loosening[] {
  const name = posix.basename(path);
  const [old, now] = [readCommands(name, before), readCommands(name, after)];
  if (!old || !now) return [];
  const compareAt = (root: string) => compare(root, listSteps(root, old), listSteps(root, now));
  if (!hasNamedCommands(name)) {
    const goesOn = stopsOnFailure(before) && !stopsOnFailure(after) && !/\$\?|\|\| ?(exit|\w+=)|PIPESTATUS/.test(after);
    return [
      ...compareAt(name),
      ...(goesOn ? [{ title: `Lets ${quoted(name)} go on after a failure`, text: 'set +e' }] : []),
    ];
  }

  const named = stepsOf('', check, old).flatMap(({ calls }) => calls);
  const roots = [...new Set([...named, ...[...old.keys()].filter(isTestCommand)])];
  // A command that is gone may have a new name, but tools for many packages pass over one that has no `test`.
  const kept = roots.filter((root) => now.has(root) || root === 'test').slice(0, MOST_COMMANDS);
  const ignores = now.has('.IGNORE') && !old.has('.IGNORE');
  return [
    ...kept.flatMap(compareAt),
    ...(ignores ? [{ title: 'Adds ".IGNORE", which hides every failure', text: '.IGNORE' }] : []),
  ];
}

const stopsOnFailure = (script: string) => STOPS_ON_FAILURE.test(script) && !/^set \+e/m.test(script);

function compare(root: string, before: Step[], after: Step[]): Loosening[] {
  const works = ({ kind }: Step) => kind !== 'call';
  if (before.some(works) && !after.some(works))
    return [{ title: `Leaves the command ${quoted(root)} with nothing to run`, text: root }];

  const [gone, fresh] = [without(before, after), without(after, before)];
  const kindsOf = (steps: Step[]) => new Set(steps.map(({ kind }) => kind));
  const [goneKinds, freshKinds] = [kindsOf(gone), kindsOf(fresh)];
  const runsTests = after.some(({ kind }) => kind === 'tests');
  // A step that takes no other's place only asks for more, and one that is not known may well be a clean-up.
  const changed = fresh.filter(({ kind, text }) => {
    if (kind === 'call') return gone.length > 0 && !BY_HAND.test(text);
    return kind === 'unknown' ? gone.length > 0 && !runsTests : goneKinds.has(kind);
  });

  const findAdded = finderOfNew(LOOSE, gone.map(({ text }) => text).join('\n'));
  const added = changed.flatMap(({ owner, text }) =>
    findAdded(text).map((match) => ({ title: `Adds ${quoted(match)} to the command ${quoted(owner)}`, text })),
  );
  const goneTexts = new Set(gone.map(({ text }) => text));
  const narrowed = changed
    .filter(({ text }) =>
      goneTexts.has(
        text
          .split(' ')
          .filter((word) => !namesTestFile(word))
          .join(' '),
      ),
    )
    .map(({ owner, text }) => ({ title: `Narrows the command ${quoted(owner)} to some of the tests`, text }));
  const dropped = gone
    .filter(({ kind }) => kind !== 'call' && kind !== 'unknown' && !freshKinds.has(kind) && !freshKinds.has('unknown'))
    .map(({ text }) => ({ title: `Drops ${quoted(text)} from the command ${quoted(root)}` }));
  return [...added, ...narrowed, ...dropped];
}

function without(steps: Step[], others: Step[]): Step[] {
  const texts = new Set(others.map(({ text }) => text));
  return steps.filter(({ text }) => !texts.has(text));
}

function namesTestFile(word: string): boolean {
  const [path = ''] = word.split('::');
  return !/^-|\*/.test(path) && /\.\w+$/.test(path) && partOf(path) === 'test';
}

export const losesNothing = (excluded: string): boolean => NOT_TESTED.test(excluded) && !ONE_TEST.test(excluded);

/** Finds the matches in a text that `before` did not have, whatever their spacing and quotes. */
export function finderOfNew(pattern: RegExp, before: string): (text: string) => string[] {
  const keyOf = (match: string) => match.replace(/[\s"'=]/g, '');
  const known = new Set(before.match(pattern)?.map(keyOf));
  const isHarmless = (match: string) => /^(--(ignore|exclude|testPath)|<exclude>)/.test(match) && losesNothing(match);
  return (text) => (text.match(pattern) ?? []).filter((match) => !known.has(keyOf(match)) && !isHarmless(match));
}
