import { createReadStream } from 'node:fs';
import { messageOf } from '../../shared/base/errors.ts';
import { LIMITS } from '../../shared/base/limits.ts';
import { UsageError } from '../failures.ts';
import { NotUtf8, readTextStart } from '../read-text.ts';

/** A character, or a CRLF, takes up to two UTF-16 units. The rest allows for white space that is trimmed. */
const MOST_READ = 3 * LIMITS.requestChars;

/** The request of `run`: the argument itself, else the file, else standard input. */
export async function readRequest(argument = '-', file?: string): Promise<string> {
  const text = argument === '-' ? await readFileOrInput(file) : argument;
  const request = text.replaceAll('\r\n', '\n').trim();
  if (!request) throw new UsageError('The request is empty. Say what the agent should do.');
  if (text.length > MOST_READ || [...request].length > LIMITS.requestChars) {
    throw new Error(`The request is over ${LIMITS.requestChars} characters. Commit the detail, and name that file.`);
  }
  return request;
}

async function readFileOrInput(file?: string): Promise<string> {
  try {
    // A UTF-16 unit takes up to three bytes.
    return await readTextStart(file ? createReadStream(file) : process.stdin, file ?? 'standard input', 3 * MOST_READ);
  } catch (cause) {
    if (cause instanceof NotUtf8) throw cause;
    throw new Error(`The request could not be read (${messageOf(cause)}). Check --file.`, { cause });
  }
}
