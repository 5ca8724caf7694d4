import { readFile } from 'node:fs/promises';
import type { SgNode } from '@ast-grep/wasm';
// The package's entry imports a .wasm file as a module, which Node 20 cannot do, so its glue is linked by hand.
import * as astGrep from '@ast-grep/wasm/wasm_bg.js';
import { type Node, Parser, type Tree } from 'web-tree-sitter';
import { wasmPath } from './assets.ts';

export type Match = { node: Node; name: Node; value: Node; module?: Node; key?: Node };

export interface Syntax {
  root: Node;
  hasErrors: boolean;
  /** The time that a search takes grows with the square of the depth, so very deep code is not searched. */
  isTooDeep: boolean;
  /** Runs an ast-grep rule. The whole match stands in for a `$CALL`, `$NAME` or `$VALUE` that it does not capture. */
  find(rule: object): Match[];
}

const MAX_DEPTH = 400;

const isDeeperThan = (node: Node, depth: number): boolean =>
  depth === 0 || (node.descendantCount > depth && node.namedChildren.some((child) => isDeeperThan(child, depth - 1)));

// ast-grep never frees the trees that it asks tree-sitter for, so they are noted here and freed after each file.
const trees: Tree[] = [];

async function startEngine() {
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
}

let ready: Promise<void> | undefined;
const grammars = new Set<string>();

/** A grammar is up to 5 MB of WebAssembly, so each is loaded when a file first needs it. */
function loadGrammar(grammar: string): Promise<void> {
  ready ??= startEngine();
  if (!grammars.has(grammar)) {
    grammars.add(grammar);
    // Most grammars allow no `$` in a name, so ast-grep swaps it for this letter before it parses a pattern.
    const language = { [grammar]: { libraryPath: wasmPath(grammar), expandoChar: 'µ' } };
    ready = ready.then(() => astGrep.registerDynamicLanguage(language));
  }
  return ready;
}

/** Parses a file. Its nodes live only until `read` returns. */
export async function withSyntax<T>(grammar: string, text: string, read: (syntax: Syntax) => T): Promise<T> {
  await loadGrammar(grammar);

  const parsed = astGrep.parse(grammar, text);
  const root = parsed.root();
  const copy: Tree = parsed.getInnerTree();
  const { rootNode } = copy;

  const toTreeNode = (found: SgNode): Node => {
    const { start, end } = found.range();
    found.free();
    return rootNode.namedDescendantForIndex(start.index, end.index) ?? rootNode;
  };
  const toMatch = (found: SgNode): Match => {
    const [call, name, value, module, key] = ['CALL', 'NAME', 'VALUE', 'MODULE', 'KEY'].map((variable) => {
      const captured = found.getMatch(variable);
      return captured && toTreeNode(captured);
    });
    const node = toTreeNode(found);
    return { node: call ?? node, name: name ?? node, value: value ?? node, module, key };
  };

  try {
    return read({
      root: rootNode,
      hasErrors: rootNode.hasError,
      isTooDeep: isDeeperThan(rootNode, MAX_DEPTH),
      find: (rule) => root.findAll({ rule }).map(toMatch),
    });
  } finally {
    root.free();
    parsed.free();
    for (const tree of [copy, ...trees.splice(0)]) tree.delete();
  }
}
