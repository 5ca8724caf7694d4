import type { Node } from 'web-tree-sitter';

/** About a second of work. A file that needs more counts as not covered. */
const MAX_WORK = 200_000;
/** Reading an item of a list costs this much of a step through the tree. */
export const GLANCE = 0.02;

export class TooTangled extends Error {}

/** `type` is kept here because each read from the node is a call into WebAssembly. */
export type Ancestor = { node: Node; type: string };

/** Finds what encloses a node. That is most of a trace's work, so the work on one file is counted here. */
export class Ancestry {
  #work = 0;
  readonly #known = new Map<number, Ancestor[]>();

  /** The innermost first, and the file's root last. */
  of(node: Node): Ancestor[] {
    let ancestors = this.#known.get(node.id);
    if (!ancestors) {
      ancestors = [];
      // Downwards, because tree-sitter finds each parent by walking from the root.
      for (let at: Node | null = node.tree.rootNode; at && at.id !== node.id; at = at.childWithDescendant(node)) {
        this.countWork();
        ancestors.push({ node: at, type: at.type });
      }
      this.#known.set(node.id, ancestors.reverse());
    }
    return ancestors;
  }

  /** The nearest ancestor of one of these kinds, or else the file's root. */
  enclosing(node: Node, kinds: string[]): Node {
    const ancestors = this.of(node);
    return (ancestors.find(({ type }) => kinds.includes(type)) ?? ancestors.at(-1))?.node ?? node;
  }

  countWork(amount = 1) {
    this.#work += amount;
    if (this.#work > MAX_WORK) throw new TooTangled();
  }
}
