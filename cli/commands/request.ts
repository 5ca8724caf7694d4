import { createReadStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { messageOf } from '../../shared/errors.ts';
import { LIMITS } from '../../shared/limits.ts';
import { UsageError } from '../failures.ts';

/** A character, or a CRLF, takes up to two UTF-16 units. The rest is room for blank ends. */
const MOST_READ = 3 * LIMITS.requestChars;

/** The request of `run`: the argument itself, else the file, else standard input. */
export async function readRequest(argument = '-', file?: string): Promise<string> {
  const text = argument === '-' ? await readText(file ? createReadStream(file) : process.stdin) : argument;
  const request = text.replaceAll('\r\n', '\n').trim();
  if (!request) throw new UsageError('The request is empty. Say what Jules should do.');
  if (request.includes('\0')) throw new Error('The request is not UTF-8 text. Save it as UTF-8.');
  if (text.length > MOST_READ || [...request].length > LIMITS.requestChars) {
    throw new Error(`The request is over ${LIMITS.requestChars} characters. Commit the detail, and name that file.`);
  }
  return request;
}

async function readText(stream: Readable): Promise<string> {
  let text = '';
  try {
    for await (const chunk of stream.setEncoding('utf8')) {
      text += chunk;
      if (text.length > MOST_READ) break;
    }
  } catch (cause) {
    throw new Error(`The request could not be read (${messageOf(cause)}). Check --file.`, { cause });
  }
  return text;
}
