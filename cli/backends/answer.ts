import { stripVTControlCharacters } from 'node:util';
import type { z } from 'zod';
import { misfit } from '../../shared/advisor/contracts.ts';
import { LIMITS } from '../../shared/limits.ts';

export type Reading<T> = { answer: T } | { problem: string };

/** Undefined when the text is not JSON, or nests too deeply to be an answer. */
export function parseJson(text: string): unknown {
  try {
    return objectEnd(text, 0).depth > LIMITS.jsonDepth ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Where the object or array at `start` closes, or the end of the text if it never does, and how deep it goes. */
function objectEnd(text: string, start: number): { end: number; depth: number } {
  let open = 0;
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (char === '"') inString = !inString;
    else if (inString) at += char === '\\' ? 1 : 0;
    else if (char === '{' || char === '[') depth = Math.max(depth, ++open);
    else if ((char === '}' || char === ']') && --open === 0) return { end: at + 1, depth };
  }
  return { end: text.length, depth };
}

/** The outermost objects in prose, broken ones included, so that no part of a broken answer passes for a whole one. */
function objectsIn(text: string): string[] {
  const objects = new Set<string>();
  const opening = /\{\s*["']/g;
  for (let found = opening.exec(text); found; found = opening.exec(text)) {
    opening.lastIndex = objectEnd(text, found.index).end;
    objects.add(text.slice(found.index, opening.lastIndex));
  }
  return [...objects];
}

/**
 * Finds the answer in what a tool printed. Among several objects it is the one that mentions any of `keys`.
 * Two that do are refused, because the one that says "no findings" may be a quotation.
 */
export function readAnswer<T>(output: string, reader: z.ZodType<T>, keys: string[]): Reading<T> {
  const text = stripVTControlCharacters(output).trim();
  let document = parseJson(text);
  if (document === undefined) {
    const objects = objectsIn(text);
    const answers = objects.length > 1 ? objects.filter((o) => keys.some((key) => o.includes(key))) : objects;
    if (answers.length !== 1) return { problem: answers.length > 1 ? 'several different answers' : 'no JSON answer' };
    document = parseJson(answers[0] ?? '');
    if (document === undefined) return { problem: 'JSON that is broken or cut short' };
  }
  const read = reader.safeParse(document);
  return read.success ? { answer: read.data } : { problem: `an answer that does not fit (${misfit(read.error)})` };
}
