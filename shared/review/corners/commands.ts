import { z } from 'zod';
import { STEP_KINDS } from './loosenings.ts';

export interface Step {
  /** The command in whose own text it stands. */
  owner: string;
  text: string;
  /** A `call` only runs the file's other commands that are in `calls`. */
  kind: (typeof STEP_KINDS)[number][0] | 'call';
  calls: string[];
}

/** A file's named commands: a manifest's scripts, a Makefile's targets, or a shell script under its own name. */
export type Commands = Map<string, Step[]>;
type Texts = Map<string, string>;

const Manifest = z.object({
  scripts: z.record(z.string(), z.unknown()).optional(),
  tasks: z.record(z.string(), z.unknown()).optional(),
});

function readScripts(text: string): Texts | undefined {
  try {
    const { scripts, tasks } = Manifest.parse(JSON.parse(text));
    return new Map(Object.entries({ ...scripts, ...tasks }).map(([name, run]) => [name, [run].flat().join('\n')]));
  } catch {
    // Its own tool refuses such a manifest, so no test passes by it.
    return undefined;
  }
}

const VARIABLE = /^(\w+)[ \t]*[:?]?=(.{0,300})/gm;
const TARGET =
  /^([\w./-]+)[^:=\n]{0,200}:(?!=)([^#\n]*).*((?:\n(?:(?:[ \t#]|ifn?(?:eq|def)\b|else\b|endif\b).*)?$)*)/gm;
/** Filling in variables can make a text many times longer. */
const MOST_FILLED_CHARS = 100_000;

/** A target's prerequisites become calls of them, and the file's variables are filled in. */
function readTargets(text: string): Texts {
  const assignments = [...text.slice(0, MOST_FILLED_CHARS).matchAll(VARIABLE)];
  const variables = new Map(assignments.map(([, name, value]) => [name, value?.trim()]));
  const fill = (whole: string, name: string, at: number) => (at < MOST_FILLED_CHARS && variables.get(name)) || whole;
  const targets: Texts = new Map();
  for (const [, name = '', needs = '', recipe = ''] of text
    .replace(/\\\n/g, ' ')
    .replace(/\$[({](\w+)[)}]/g, fill)
    .matchAll(TARGET))
    targets.set(name, `${targets.get(name) ?? ''}${needs.replace(/\S+/g, '\nmake $&')}${recipe}\n`);
  return targets;
}

function readToxCommands(text: string): Texts {
  const nameOf = (section: string) => /^\[(.*)\]/.exec(section)?.[1] ?? '';
  const commandsOf = (section: string) => /^commands ?=(.*(\n[ \t].*)*)/m.exec(section)?.[1] ?? '';
  return new Map(text.split(/^(?=\[)/m).map((section) => [nameOf(section), commandsOf(section)]));
}

const READERS: [name: RegExp, read: (text: string) => Texts | undefined][] = [
  [/^(package|composer|deno)\.json$/, readScripts],
  [/^((gnu)?makefile|\.?justfile|.*\.mk)$/i, readTargets],
  [/^tox\.ini$/, readToxCommands],
];

export const hasNamedCommands = (fileName: string): boolean => READERS.some(([name]) => name.test(fileName));

/** A file of no other kind is taken for a shell script, in which nothing runs after an `exit 0` that is in no block. */
export function readCommands(fileName: string, text: string): Commands | undefined {
  const read = READERS.find(([name]) => name.test(fileName))?.[1];
  const texts = read ? read(text) : new Map([[fileName, text.split(/^exit(?: 0)?[ \t]*$/m, 1)[0] ?? '']]);
  return texts && new Map([...texts].map(([name, command]) => [name, stepsOf(name, command, texts)]));
}

const RUNS_ONE = /^(?:(?:npm|pnpm|yarn|bun|composer|deno)(?: (?:run|run-script|task|-[\w-]+))* |@)([\w:.-]+)/;
const RUNS_MANY = /^(?:make|just|run-[sp]|npm-run-all|\$[({]MAKE[)}]) ([^*]*)$/;
/** What may stand before a step's program. */
const LEAD = /^([-(! ]|@(?![\w:-]+$)|(if|elif|then|else|do|cross-env) |\w+=\S* )+/;

export function stepsOf(owner: string, command: string, known: Map<string, unknown>): Step[] {
  return split(command).map((text) => {
    const program = text.split(/\|\||;/, 1)[0]?.replace(LEAD, '') ?? '';
    const named = (RUNS_ONE.exec(program) ?? RUNS_MANY.exec(program))?.[1]?.split(/[ )"']+/) ?? [];
    const calls = named.filter((name) => name !== owner && known.has(name));
    const kind = STEP_KINDS.find(([, pattern]) => pattern.test(program))?.[0] ?? 'unknown';
    return { owner, text, calls, kind: calls.length > 0 ? 'call' : kind };
  });
}

/** A `;` before `true` or `exit 0` belongs to the step whose failure it hides. An `echo` before `exit 1` hides none. */
const split = (command: string): string[] =>
  command
    .replace(/(^|[ \t])#.*/gm, '')
    .replace(/(\\\n|[ \t])+/g, ' ')
    .replace(/\|\| ?echo [^\n;&]{0,300}(;|&&) ?exit [1-9$]/g, '')
    .split(/\n|&&|;(?! ?(?:true|exit 0)\b)/)
    .map((step) => step.trim().replace(/^@(?=.* )/, ''))
    .filter(Boolean);

/** Every step that running `name` leads to, but for the idle ones. npm also runs `preNAME` and `postNAME`. */
export function listSteps(name: string, commands: Commands): Step[] {
  const reached = new Set(commands.has(name) ? [name] : []);
  for (const one of reached) {
    const called = (commands.get(one) ?? []).flatMap(({ calls }) => calls);
    for (const next of [`pre${one}`, `post${one}`, ...called]) if (commands.has(next)) reached.add(next);
  }
  return [...reached].flatMap((one) => commands.get(one) ?? []).filter(({ kind }) => kind !== 'idle');
}
