import { readFile } from 'node:fs/promises';
import type { SgNode } from '@ast-grep/wasm';
// The package's entry imports a .wasm file as a module, which Node 20 cannot do, so its glue is linked by hand.
import * as astGrep from '@ast-grep/wasm/wasm_bg.js';
import { type Node, Parser, type Tree } from 'web-tree-sitter';
import { GRAMMARS, type Grammar, wasmPath } from './assets.ts';

export type Match = { node: Node; name: Node; value: Node };

export interface Syntax {
  hasErrors: boolean;
  /** A search takes time by the square of the depth. */
  isTooDeep: boolean;
  /** Runs an ast-grep rule. A match holds its `$CALL`, `$NAME` and `$VALUE`, or the whole for any that it lacks. */
  find(rule: object): Match[];
}

const MOST_DEPTH = 400;

const isDeeperThan = (node: Node, depth: number): boolean =>
  depth === 0 || (node.descendantCount > depth && node.namedChildren.some((child) => isDeeperThan(child, depth - 1)));

// ast-grep never frees the trees that it asks tree-sitter for, so they are noted here and freed after each file.
const trees: Tree[] = [];

async function start() {
  const { parse } = Parser.prototype;
  Parser.prototype.parse = function (...args) {
    const tree = parse.apply(this, args);
    if (tree) trees.push(tree);
    return tree;
  };

  const bytes = await readFile(wasmPath('ast-grep'));
  const { instance } = await WebAssembly.instantiate(bytes, { './wasm_bg.js': astGrep });
  astGrep.__wbg_set_wasm(instance.exports);
  instance.exports.__wbindgen_start();

  await Parser.init({ locateFile: () => wasmPath('tree-sitter') });
  await astGrep.initializeTreeSitter();
  // Python and Go allow no `$` in a name, so ast-grep swaps it for this letter before it parses a pattern.
  const languages = GRAMMARS.map((grammar) => [grammar, { libraryPath: wasmPath(grammar), expandoChar: 'µ' }]);
  await astGrep.registerDynamicLanguage(Object.fromEntries(languages));
}

let started: Promise<void> | undefined;

/** Parses a file. Its nodes live only until `read` returns. */
export async function withSyntax<T>(grammar: Grammar, text: string, read: (syntax: Syntax) => T): Promise<T> {
  started ??= start();
  await started;

  const parsed = astGrep.parse(grammar, text);
  const root = parsed.root();
  const copy: Tree = parsed.getInnerTree();
  const { rootNode } = copy;

  const plain = (found: SgNode): Node => {
    const { start, end } = found.range();
    found.free();
    return rootNode.namedDescendantForIndex(start.index, end.index) ?? rootNode;
  };
  const toMatch = (found: SgNode): Match => {
    const [call, name, value] = ['CALL', 'NAME', 'VALUE'].map((variable) => found.getMatch(variable));
    const node = plain(found);
    return { node: call ? plain(call) : node, name: name ? plain(name) : node, value: value ? plain(value) : node };
  };

  try {
    return read({
      hasErrors: rootNode.hasError,
      isTooDeep: isDeeperThan(rootNode, MOST_DEPTH),
      find: (rule) => root.findAll({ rule }).map(toMatch),
    });
  } finally {
    root.free();
    parsed.free();
    for (const tree of [copy, ...trees.splice(0)]) tree.delete();
  }
}
