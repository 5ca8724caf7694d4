/** What the base branch tells a job. It is read from the mirror, so no change under review or agent can alter it. */
import { parse, TomlError } from 'smol-toml';
import { inMegabytes, LIMITS } from '../../shared/base/limits.ts';
import { cut } from '../../shared/base/text.ts';
import { RULE_FILES, withoutCarriageReturns } from '../../shared/review/change/repo-rules.ts';
import { findObjects, readBlobs } from '../git/git.ts';
import type { Fetched } from '../git/mirror.ts';

const INSTRUCTION_FILES = ['AGENTS.md', 'CLAUDE.md'];
const INSTRUCTION_CHARS = 32_000;

interface BaseFile {
  name: string;
  /** Undefined if the file is too large. */
  text?: string;
}

export async function readBaseFiles({ mirror, base }: Pick<Fetched, 'mirror' | 'base'>): Promise<BaseFile[]> {
  const names = [...INSTRUCTION_FILES, ...RULE_FILES];
  const onBase = names.map((name) => `${base}:${name}`);
  const found = await findObjects(mirror, onBase);
  const files = found.flatMap((file, index) => (file?.type === 'blob' ? [{ ...file, name: names[index] ?? '' }] : []));
  const small = files.filter(({ size }) => size <= LIMITS.fileBytes);
  const shas = small.map(({ sha }) => sha);
  const contents = await readBlobs(mirror, shas);
  // The decoder drops a byte order mark.
  const textOf = (content?: Buffer) => content && new TextDecoder().decode(content).replaceAll('\r\n', '\n');
  return files.map((file) => ({ name: file.name, text: textOf(contents[small.indexOf(file)]) }));
}

/** One file is often a link to the other, and is then given once. */
export function instructionsIn(files: BaseFile[]): string {
  const texts = files.filter(({ name }) => INSTRUCTION_FILES.includes(name)).map(({ text = '' }) => text.trim());
  return [...new Set(texts)]
    .filter(Boolean)
    .map((text) => cut(text, INSTRUCTION_CHARS))
    .join('\n\n');
}

/** As in a checkout, the later of `RULE_FILES` wins. They may hold keys, so no error quotes them. */
export function commandIn(files: BaseFile[], key: 'setup' | 'check'): string | undefined {
  const commands = files.filter(({ name }) => RULE_FILES.includes(name)).map((file) => readCommand(file, key));
  return commands.findLast((command) => command?.trim());
}

function readCommand({ name, text }: BaseFile, key: string): string | undefined {
  const fault = (what: string) => new Error(`${name} ${what}. Correct that on the base branch.`);
  if (text === undefined) throw fault(`is larger than ${inMegabytes(LIMITS.fileBytes)}`);
  try {
    const command = parse(text)[key];
    if (command === undefined || typeof command === 'string') return command && withoutCarriageReturns(command);
    throw fault(`needs \`${key}\` to be one command, in quotes`);
  } catch (error) {
    throw error instanceof TomlError ? fault(`is not valid TOML at line ${error.line}`) : error;
  }
}
