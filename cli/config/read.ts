import { closeSync, openSync, readSync } from 'node:fs';
import { parse, TomlError } from 'smol-toml';
import { UserError } from '../../shared/errors.ts';
import { inMegabytes } from '../../shared/limits.ts';
import { firstLine } from '../../shared/text.ts';

/** A pipe has no size to ask for beforehand. */
function readUpTo(path: string, mostBytes: number): Buffer {
  const file = openSync(path, 'r');
  try {
    const bytes = Buffer.allocUnsafe(mostBytes);
    for (let size = 0; ; ) {
      const more = readSync(file, bytes.subarray(size));
      if (more === 0) return bytes.subarray(0, size);
      size += more;
    }
  } finally {
    closeSync(file);
  }
}

/** A UTF-8 file, without its byte order mark. */
export function readText(path: string, mostBytes: number): string {
  const unreadable = (why: string) => new UserError('bad_request', `Cannot read ${path}: ${why}`);
  try {
    const bytes = readUpTo(path, mostBytes + 1);
    if (bytes.length > mostBytes) throw unreadable(`it is larger than the limit of ${inMegabytes(mostBytes)}.`);
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (error) {
    if (!(error instanceof Error && 'code' in error) || error instanceof UserError) throw error;
    if (error.code === 'ENOENT') throw unreadable('there is no such file. Check the path.');
    if (error instanceof TypeError) throw unreadable('it is not UTF-8 text. Save it as UTF-8.');
    throw unreadable(`${error.message}. Check the path and its permissions.`);
  }
}

export function parseToml(text: string, path: string): Record<string, unknown> {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // After its first line the parser's message quotes the file, which may hold keys.
    const where = `${path}, line ${error.line}, column ${error.column}`;
    throw new UserError('bad_request', `${where}: ${firstLine(error.message)}. Correct that line.`);
  }
}
