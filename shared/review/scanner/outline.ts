import type { Node } from 'web-tree-sitter';
import type { Syntax } from './engine.ts';
import type { Flow, Lines, NameList } from './rules.ts';

/** A call, in the same form for every grammar. */
export interface Call {
  node: Node;
  name: string;
  receiver?: Node;
  args: Node[];
}

const LONGEST_NAME = 200;

/** Writes `a \n ?.b`, `a->b` and `a::b` as `a.b`, the form that the rules' names have. */
export const compact = (code: string): string => code.replace(/\s+/g, ' ').replace(/ ?([?&]?\.|\??->|::) ?/g, '.');
export const nameOf = (node: Node): string => compact(node.text.slice(-LONGEST_NAME));
export const linesOf = (node: Node): Lines => ({ line: node.startPosition.row + 1, endLine: node.endPosition.row + 1 });
export const contains = (outer: Node, inner: Node) =>
  outer.startIndex <= inner.startIndex && inner.endIndex <= outer.endIndex;

/** A node's children, without comments. */
export const partsOf = (node?: Node | null): Node[] => node?.namedChildren.filter((part) => !part.isExtra) ?? [];
export const firstFieldOf = (node: Node, ...names: string[]) =>
  names.flatMap((name) => node.childrenForFieldName(name))[0];

/** A tagged template has no arguments, and Python's `f(x for x in y)` has its one in place of a list. */
function argumentsIn(list: Node): Node[] {
  if (list.type === 'template_string') return [];
  return list.type === 'generator_expression' ? [list] : partsOf(list);
}

export function readCall(node: Node): Call {
  const list =
    firstFieldOf(node, 'arguments') ?? node.namedChildren.find(({ type }) => /^argument(s|_list)$/.test(type));
  // A shell command has no list.
  const args = list ? argumentsIn(list) : node.childrenForFieldName('argument');
  const length =
    ((list ?? args[0] ?? firstFieldOf(node, 'block', 'redirect'))?.startIndex ?? node.endIndex) - node.startIndex;
  const written = compact(node.text.slice(Math.max(0, length - LONGEST_NAME), length));
  // Leave out `new`, PHP's leading backslash, and type arguments.
  const name = written.trim().replace(/^(new )?\\?|<[^()]*>$/g, '');
  const receiver =
    firstFieldOf(node, 'object', 'receiver') ?? firstFieldOf(node, 'function')?.firstNamedChild ?? undefined;
  return { node, name, receiver, args };
}

/** One file's calls and imports, and the names that they go by. */
export class Outline {
  readonly calls: Call[];
  readonly #imports = new Map<string, { node: Node; path: string[] }>();

  constructor(
    syntax: Syntax,
    private readonly flow: Flow,
  ) {
    this.calls = syntax.root.descendantsOfType(flow.calls).map(readCall);
    for (const { name, value, module } of flow.imports ? syntax.find(flow.imports) : []) {
      const path = `${module?.text ?? ''}.${value.text}`.replace('node:', '').match(/\w+/g) ?? [];
      this.#imports.set(name.text, { node: name, path });
    }
  }

  /** The import that a dotted name begins with. */
  findImport = (name: string) => this.#imports.get(name.split('.', 1)[0] ?? '');

  /**
   * A name as written, as imported and without its package. After `from os import system as run`, `run` is `os.system`
   * and `system` too, and `java.io.File` is also `File`.
   */
  spellingsOf(name: string): string[] {
    const path = this.findImport(name)?.path ?? [];
    const short = this.flow.packages?.test(name) ? [name.replace(this.flow.packages, '')] : [];
    return [name, ...short, ...path.map((_, at) => name.replace(/^[^.]+/, path.slice(at).join('.')))];
  }

  matches(name: string, list: NameList): boolean {
    return this.spellingsOf(name).some((spelling) => this.flow[list]?.whole.test(spelling));
  }
}
