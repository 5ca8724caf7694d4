import { type Language, RETURN } from './languages.ts';
import { indexAt, type Layout, layOut } from './layout.ts';
import { anyOf } from './patterns.ts';

/** How far a test is turned off. A higher number is further. */
export const OFF = { not: 0, sometimes: 1, always: 2 } as const;

export interface Block {
  kind: 'file' | 'suite' | 'test' | 'function';
  name: string;
  line: number | null;
  parent?: Block;
  /** By its own heading and body. */
  off: number;
  /** This block or the one around it that turns it off furthest. */
  offBy?: Block;
  isOnly: boolean;
  hasChildren: boolean;
  /** Without comments. A body stops at the first test inside it. */
  heading: string;
  body: string;
  /** The body up to an early return, with its strings blanked. */
  reached: string;
}

interface Declaration {
  kind: Block['kind'];
  name: string;
  start: number;
  nameEnd: number;
  end: number;
}

/** A block with its place in the text. */
interface Placed {
  block: Block;
  start: number;
  bodyStart: number;
  end: number;
  around?: Placed;
}

/** A file's suites, tests and other functions, in order. */
export function listBlocks(text: string, language: Language): Block[] {
  const layout = layOut(text, language);
  const { code, plain } = layout;
  const [off, offIf] = [anyOf(language.off), anyOf(language.offIf)];
  const rows = [...text.matchAll(/(?<![^\n])/g)].map(({ index }) => ({ start: index }));
  const file: Placed = { block: { ...FILE }, start: 0, bodyStart: 0, end: Number.POSITIVE_INFINITY };
  const placed = [file];

  const declarations = listDeclarations(layout, language);
  for (const [at, { kind, name, start, nameEnd, end }] of declarations.entries()) {
    const around = innermost(placed.at(-1) ?? file, start);
    const ownEnd = Math.max(nameEnd, Math.min(end, declarations[at + 1]?.start ?? end));
    const opening = language.opens.exec(code.slice(nameEnd, ownEnd));
    const bodyStart = opening ? nameEnd + opening.index + opening[0].length : ownEnd;
    const headingStart = findHeadingStart(layout, start, declarations[at - 1]?.nameEnd ?? 0);
    const heading = code.slice(headingStart, bodyStart);
    const body = code.slice(bodyStart, ownEnd);
    const exit = [...body.matchAll(RETURN)].find(({ index }) => isStatementOf(layout, bodyStart, bodyStart + index));
    const block: Block = {
      kind: kind === 'function' && language.marked?.test(heading) ? 'test' : kind,
      name,
      line: indexAt(rows, nameEnd - 1) + 1,
      parent: around.block,
      off: off.test(heading) ? OFF.always : offIf.test(heading) ? OFF.sometimes : OFF.not,
      isOnly: language.only?.test(heading) ?? false,
      hasChildren: false,
      heading: plain.slice(headingStart, bodyStart),
      body: plain.slice(bodyStart, ownEnd),
      reached: body.slice(0, exit?.index),
    };
    around.block.hasChildren = true;
    placed.push({ block, start, bodyStart, end, around });
  }
  applySkips(layout, language, placed);
  return placed.slice(1).map(({ block }) => block);
}

const FILE: Block = {
  kind: 'file',
  name: '',
  line: null,
  off: OFF.not,
  isOnly: false,
  hasChildren: false,
  heading: '',
  body: '',
  reached: '',
};

/** `from`, or the nearest block around it, that has not ended at `offset`. */
function innermost(from: Placed, offset: number): Placed {
  let one = from;
  while (one.around && one.end <= offset) one = one.around;
  return one;
}

/** A skip turns off the block that it stands in, and each block turns off those inside it. */
function applySkips(layout: Layout, { skips, skipsIf }: Language, placed: Placed[]): void {
  let holder: Placed | undefined;
  let latest: Placed | undefined;
  const pattern = new RegExp(`(?<sure>${anyOf(skips).source})|${anyOf(skipsIf).source}`, 'gm');
  for (const { index, groups } of layout.code.matchAll(pattern)) {
    const previous = latest;
    latest = placed[indexAt(placed, index)];
    // Going on from the last holder keeps deep nesting from being climbed again for each skip.
    const from = latest === previous ? holder : latest;
    if (!from) continue;
    holder = innermost(from, index);
    const isSure = groups?.sure !== undefined && isStatementOf(layout, holder.bodyStart, index);
    holder.block.off = Math.max(holder.block.off, isSure ? OFF.always : OFF.sometimes);
  }
  for (const { block } of placed) {
    const around = block.parent?.offBy;
    block.offBy = around && around.off >= block.off ? around : block;
  }
}

/** A class or function that is declared inside a test or a function is only a part of its body. */
function listDeclarations({ code, plain, lines }: Layout, { suites, tests, functions }: Language): Declaration[] {
  const find = (kind: Block['kind'], patterns: RegExp[]) =>
    patterns.flatMap((pattern) =>
      [...code.matchAll(new RegExp(pattern, 'dgm'))].map(({ index: start, indices }) => {
        const [from, nameEnd] = indices?.[1] ?? [start, start];
        const name = plain.slice(from, nameEnd).replace(/^["'`]|["'`]$|\\(?=["'`])/g, '');
        return { kind, name, start, nameEnd, end: lines[indexAt(lines, start)]?.blockEnd ?? code.length };
      }),
    );
  const all = [...find('suite', suites), ...find('test', tests), ...find('function', functions ? [functions] : [])];
  let bodyEnd = 0;
  return all
    .sort((a, b) => a.start - b.start)
    .filter(({ kind, start, end }) => {
      if (kind !== 'test' && start < bodyEnd) return false;
      if (kind !== 'suite') bodyEnd = Math.max(bodyEnd, end);
      return true;
    });
}

/** Goes back over the annotations above a declaration, but never into the declaration before it. */
function findHeadingStart({ lines }: Layout, start: number, floor: number): number {
  const at = indexAt(lines, start);
  const own = lines[at];
  if (!own || own.start < floor) return start;
  let first = own.start;
  for (let above = at - 1, line = lines[above]; line && line.start >= floor; line = lines[--above]) {
    if (line.level > own.level) continue;
    if (!line.isAnnotation) break;
    first = line.start;
  }
  return first;
}

/** Whether what stands at `offset` is a statement of the block whose body begins at `bodyStart`, and of none inside it. */
function isStatementOf({ code, lines }: Layout, bodyStart: number, offset: number): boolean {
  const line = lines[indexAt(lines, offset)];
  const from = Math.max(bodyStart, line?.start ?? 0);
  if (!line || offset - from > 200 || code.slice(from, offset).trim()) return false;
  return line.start <= bodyStart || line.level === lines[indexAt(lines, bodyStart - 1) + 1]?.level;
}
