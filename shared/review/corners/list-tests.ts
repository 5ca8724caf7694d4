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
  /** Without comments. A body stops at the first block inside it. */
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
}

/** A file's suites, tests and other functions, in order. */
export function listBlocks(text: string, language: Language): Block[] {
  const layout = layOut(text, language);
  const { code, plain, lines } = layout;
  const [off, offIf] = [anyOf(language.off), anyOf(language.offIf)];
  const skips = anyOf(language.skips, 'gm');
  const breaks = [...text.matchAll(/^/gm)].map(({ index }) => ({ start: index }));
  const declarations = listDeclarations(layout, language);

  const file: Block = { ...EMPTY };
  const outermost = { block: file, end: code.length + 1, bodyStart: 0 };
  const open: (typeof outermost)[] = [];
  const found = [...code.matchAll(skips)];
  let next = 0;
  /** Gives each skip before `offset` to the innermost block that holds it, and closes the blocks that have ended. */
  const advance = (offset: number) => {
    const innermost = (at: number) => {
      while ((open.at(-1) ?? outermost).end <= at) open.pop();
      return open.at(-1) ?? outermost;
    };
    for (let skip = found[next]; skip && skip.index < offset; skip = found[++next]) {
      const { block, bodyStart } = innermost(skip.index);
      const isSure = isStatementOf(layout, bodyStart, skip.index) && !CONDITION.test(restOfLine(code, skip.index));
      block.off = Math.max(block.off, isSure ? OFF.always : OFF.sometimes);
    }
    return innermost(offset).block;
  };

  const blocks = declarations.map(({ kind, name, start, nameEnd }, at): Block => {
    const parent = advance(start);
    const end = lines[indexAt(lines, start)]?.blockEnd ?? code.length;
    const ownEnd = Math.max(nameEnd, Math.min(end, declarations[at + 1]?.start ?? end));
    const opening = language.opens.exec(code.slice(nameEnd, ownEnd));
    const bodyStart = opening ? nameEnd + opening.index + opening[0].length : ownEnd;
    const headingStart = findHeadingStart(layout, start, declarations[at - 1]?.nameEnd ?? 0);
    const heading = code.slice(headingStart, bodyStart);
    const body = code.slice(bodyStart, ownEnd);
    const exit = [...body.matchAll(RETURN)].find(({ index }) => isStatementOf(layout, bodyStart, bodyStart + index));
    const block: Block = {
      kind: kind === 'function' && language.marked?.test(heading) && parent.kind !== 'test' ? 'test' : kind,
      name,
      line: indexAt(breaks, nameEnd - 1) + 1,
      parent,
      off: off.test(heading) ? OFF.always : offIf.test(heading) ? OFF.sometimes : OFF.not,
      isOnly: language.only?.test(heading) ?? false,
      hasChildren: false,
      heading: plain.slice(headingStart, bodyStart),
      body: plain.slice(bodyStart, ownEnd),
      reached: body.slice(0, exit?.index),
    };
    parent.hasChildren = true;
    open.push({ block, end, bodyStart });
    return block;
  });
  advance(code.length);
  for (const block of [file, ...blocks]) {
    const around = block.parent?.offBy;
    block.offBy = around && around.off >= block.off ? around : block;
  }
  return blocks;
}

const EMPTY: Block = {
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

/** A skip that is a statement of its own may still hang on something, as in `skip if slow` or `assumeTrue(isLinux)`. */
const CONDITION =
  /\b(if|unless)\b|skipif|importorskip|[aA]ssum(?!.*True\(false)|Skip\.If|test\.\w+\((?!\)|true)|build (?!ignore)|cfg\((?!any\(\))/;

const restOfLine = (code: string, offset: number) => code.slice(offset, offset + 200).split('\n', 1)[0] ?? '';

function listDeclarations({ code, plain }: Layout, { suites, tests, functions }: Language): Declaration[] {
  const find = (kind: Block['kind'], patterns: RegExp[]) =>
    patterns.flatMap((pattern) =>
      [...code.matchAll(new RegExp(pattern, 'dgm'))].map(({ index, indices }) => {
        const [from, nameEnd] = indices?.[1] ?? [index, index];
        const name = plain.slice(from, nameEnd).replace(/^["'`]|["'`]$|\\(?=["'`])/g, '');
        return { kind, name, start: index, nameEnd };
      }),
    );
  const all = [...find('suite', suites), ...find('test', tests), ...find('function', functions ? [functions] : [])];
  return all.sort((a, b) => a.start - b.start);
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
