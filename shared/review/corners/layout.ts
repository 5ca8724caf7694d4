import type { Language } from './languages.ts';
import { anyOf } from './patterns.ts';

/** A line that holds code. */
export interface Line {
  start: number;
  /** How deeply it is nested. A line that carries on the one before is half a level deeper. */
  level: number;
  /** Where the block that this line begins ends. */
  blockEnd: number;
  isAnnotation: boolean;
}

/** Two views of a text, in which everything stays at its offset. */
export interface Layout {
  /** Without comments. */
  plain: string;
  /** Also with each string, of whatever kind, as `"___"` on one line. */
  code: string;
  lines: Line[];
}

const CARRIES_ON = {
  brackets: /^(\{|=>|[.:]|throws\b|where\b)/,
  indentation: /^([)\]}]|end\b|rescue\b|ensure\b)/,
};

export function layOut(text: string, { comments, strings, blocks }: Language): Layout {
  const tokens = new RegExp(`(?<comment>${anyOf(comments).source})|${anyOf(strings).source}`, 'gm');
  let plain = '';
  let code = '';
  for (const { 0: token, index, groups } of text.matchAll(tokens)) {
    const between = text.slice(plain.length, index);
    const blank = groups?.comment && token.replace(/[^\n]/g, ' ');
    plain += between + (blank ?? token);
    code += between + (blank ?? `"${'_'.repeat(Math.max(0, token.length - 2))}"`.slice(0, token.length));
  }
  const rest = text.slice(plain.length);
  return { plain: plain + rest, code: code + rest, lines: listLines(code + rest, blocks) };
}

function listLines(code: string, blocks: Language['blocks']): Line[] {
  const lines: Line[] = [];
  const open: Line[] = [];
  let depth = 0;
  let isUnfinished = false;
  for (const { 0: whole, index: start } of code.matchAll(/[^\n]+/g)) {
    const text = whole.trim();
    if (!text) continue;
    const nesting = blocks === 'brackets' ? depth : whole.search(/\S/);
    const level = nesting + (isUnfinished || CARRIES_ON[blocks].test(text) ? 0.5 : 0);
    for (let last = open.at(-1); last && last.level >= level; last = open.at(-1)) {
      last.blockEnd = start;
      open.pop();
    }
    const line = { start, level, blockEnd: code.length, isAnnotation: /^(@|#?\[)/.test(text) };
    lines.push(line);
    open.push(line);
    for (const [bracket] of text.matchAll(/[()[\]{}]/g)) depth += '([{'.includes(bracket) ? 1 : -1;
    isUnfinished = /=>?$/.test(text);
  }
  return lines;
}

/** The index of the last of `starts`, which ascend, that is at or before `offset`. It is -1 if there is none. */
export function indexAt(starts: { start: number }[], offset: number): number {
  let [low, high] = [0, starts.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((starts[middle]?.start ?? 0) <= offset) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
