import { z } from 'zod';

/** A file's named commands: a manifest's scripts, a Makefile's targets, or a shell script under its own name. */
export type Commands = Map<string, string>;

export interface Step {
  /** The command in whose own text it stands. */
  owner: string;
  text: string;
  /** Whether it only runs other commands of the same file, whose steps are listed too. */
  isCall: boolean;
}

const Manifest = z.object({
  scripts: z.record(z.string(), z.unknown()).optional(),
  tasks: z.record(z.string(), z.unknown()).optional(),
});

function readScripts(text: string): Commands | undefined {
  try {
    const { scripts, tasks } = Manifest.parse(JSON.parse(text));
    return new Map(Object.entries({ ...scripts, ...tasks }).map(([name, run]) => [name, [run].flat().join('\n')]));
  } catch {
    // Its own tool refuses such a manifest, so no test passes by it.
    return undefined;
  }
}

/** A target's prerequisites become a call of them, and the file's variables are filled in. */
function readTargets(text: string): Commands {
  const variables = new Map(
    [...text.matchAll(/^(\w+)[ \t]*[:?]?=(.{0,300})/gm)].map(([, name, value]) => [name, value]),
  );
  const commands: Commands = new Map();
  for (const [, name = '', needs = '', recipe = ''] of text.matchAll(
    /^([\w./-]+)[^:=\n]{0,200}:(?!=)(.*)((?:\n(?:[ \t#].*)?$)*)/gm,
  )) {
    const filled = recipe.replace(/\$[({](\w+)[)}]/g, (whole, key) => variables.get(key)?.trim() ?? whole);
    commands.set(
      name,
      `${commands.get(name) ?? ''}${needs.replace(/#.*/, '').replace(/\S+/g, '\nmake $&')}${filled}\n`,
    );
  }
  return commands;
}

function readToxCommands(text: string): Commands {
  const sections = text
    .split(/^(?=\[)/m)
    .map((section): [string, string] => [
      /^\[(.*)\]/.exec(section)?.[1] ?? '',
      /^commands ?=(.*(\n[ \t].*)*)/m.exec(section)?.[1] ?? '',
    ]);
  return new Map(sections);
}

const READERS: [name: RegExp, read: (text: string) => Commands | undefined][] = [
  [/^(package|composer|deno)\.json$/, readScripts],
  [/^((gnu)?makefile|\.?justfile|.*\.mk)$/i, readTargets],
  [/^tox\.ini$/, readToxCommands],
];

/** How to read the commands of a file of this name, unless it is a script or holds none. */
export const readerFor = (name: string) => READERS.find(([pattern]) => pattern.test(name))?.[1];

const CALL =
  /^[-@(]*(?:\S+=\S* |cross-env )*(?:npm|pnpm|yarn|bun|composer|deno task|make|just|run-[sp]|npm-run-all|\$[({]MAKE[)}]) |^@(?=[\w:-]+$)/;

/** The commands of the file that a step runs. npm also runs the scripts `preNAME` and `postNAME`. */
export function calledBy(step: string, commands: Commands): string[] {
  const call = CALL.exec(step);
  if (!call) return [];
  return step
    .slice(call[0].length)
    .split(/[\s)"']+/)
    .filter((word) => commands.has(word));
}

/** A `;` before `true` or `exit 0` belongs to the step whose failure it hides. */
export const splitSteps = (command: string): string[] =>
  command
    .replace(/(^|[ \t])#.*/gm, '')
    .replace(/\\\n/g, ' ')
    .replace(/[ \t]+/g, ' ')
    .replace(/\|\| ?echo [^\n;&]{0,300}(;|&&) ?exit [1-9$]/g, '')
    .split(/\n|&&|;(?! ?(?:true|exit 0)\b)/)
    .map((step) => step.trim().replace(/^@(?=.* )/, ''))
    .filter(Boolean);

/** Every step that running `name` leads to. */
export function listSteps(name: string, commands: Commands): Step[] {
  const reached = new Set([name]);
  const steps: Step[] = [];
  for (const owner of reached) {
    for (const hook of [`pre${owner}`, `post${owner}`])
      if (commands.has(owner) && commands.has(hook)) reached.add(hook);
    for (const text of splitSteps(commands.get(owner) ?? '')) {
      const called = calledBy(text, commands).filter((one) => one !== owner);
      for (const one of called) reached.add(one);
      steps.push({ owner, text, isCall: called.length > 0 });
    }
  }
  return steps;
}
