import type { Node } from 'web-tree-sitter';
import { groupBy } from '../../findings/order.ts';
import { contains, firstFieldOf, nameOf, partsOf } from '../outline.ts';
import type { Flow } from '../rules.ts';
import type { Ancestor, Ancestry } from './ancestry.ts';
import type { Bindings } from './bindings.ts';
import { evaluate, isNegation, OPERATION } from './constants.ts';

/** An `if` or a `?:`, in the same form for every grammar. */
export interface Choice {
  arms: Node[];
  /** The arms that a constant condition rules out. */
  dead: Node[];
  /** One of the arms is sure to run. */
  isComplete: boolean;
}

const CHOICE = /^(if|elsif|if_statement|if_modifier|conditional|(ternary|conditional)_expression)$/;
const ELSE_IF = /^(elif|else_if)_clause$/;

/** The first arm runs if the test holds. */
function readChoice(node: Node): [test?: Node, first?: Node, ...others: Node[]] {
  const test = firstFieldOf(node, 'condition');
  if (test) return [test, firstFieldOf(node, 'consequence', 'body'), ...node.childrenForFieldName('alternative')];
  // Python's `a if test else b` names no fields.
  const [first, between, ...others] = partsOf(node);
  return [between, first, ...others];
}

/** Knows a file's choices, and which of their arms can never run. */
export class Branches {
  readonly #choices = new Map<number, Choice | undefined>();
  readonly #onlyRead = new Map<string, boolean>();
  #mentions?: Map<string, Node[]>;

  constructor(
    private readonly flow: Flow,
    private readonly ancestry: Ancestry,
    private readonly bindings: Bindings,
  ) {}

  at(place: Ancestor | undefined): Choice | undefined {
    if (!place || !CHOICE.test(place.type)) return undefined;
    if (!this.#choices.has(place.node.id)) this.#choices.set(place.node.id, this.#read(place.node));
    const choice = this.#choices.get(place.node.id);
    // Whoever asks goes through the arms, and Python's and PHP's can be thousands.
    this.ancestry.countWork((choice?.arms.length ?? 0) / 10);
    return choice;
  }

  /** Whether a constant condition keeps `node` from running, although `use` runs. */
  isDead(node: Node, use: Node): boolean {
    const isIn = (arm: Node) => contains(arm, node) && !contains(arm, use);
    return this.ancestry.of(node).some((ancestor) => this.at(ancestor)?.dead.some(isIn));
  }

  #read(node: Node): Choice | undefined {
    const [test, first, ...others] = readChoice(node);
    if (!test || !first) return undefined;
    const holds = evaluate(test, (variable) => this.#findOnlyValue(variable));
    return {
      arms: [first, ...others],
      dead: holds === true ? others : holds === false ? [first] : [],
      isComplete: holds === true || others.some(({ type }) => !ELSE_IF.test(type)),
    };
  }

  /** The value of a function's variable that the file sets in one plain statement, and otherwise only calculates with. */
  #findOnlyValue(variable: Node): Node | undefined {
    const { functions, blocks } = this.flow;
    this.ancestry.countWork();
    if (!/^(identifier|variable_name)$/.test(variable.type)) return undefined;
    const [binding, another] = this.bindings.of(variable.text).filter(({ how }) => how !== 'number');
    if (binding?.how !== 'assign' || another || binding.end > variable.startIndex) return undefined;

    const { name, value } = binding;
    const owner = this.ancestry.enclosing(name, functions);
    const between = owner.text.slice(name.endIndex - owner.startIndex, value.startIndex - owner.startIndex);
    if (!functions.includes(owner.type) || !contains(owner, variable) || !/^\s*:?=\s*$/.test(between)) return undefined;

    const mayBeSkipped = ({ node, type }: Ancestor) =>
      (blocks.includes(type) || CHOICE.test(type) || OPERATION.test(type)) && !contains(node, variable);
    return !this.ancestry.of(name).some(mayBeSkipped) && this.#isOnlyRead(name, variable.type) ? value : undefined;
  }

  /** `count++` and `&count` change a variable with no binding, so each mention but `name` must be an operand. */
  #isOnlyRead(name: Node, kind: string): boolean {
    const isOperand = (mention: Node) => {
      const user = this.ancestry.of(mention).find(({ type }) => !type.startsWith('parenthesized'));
      return !!user && (OPERATION.test(user.type) || CHOICE.test(user.type) || isNegation(user.node));
    };
    if (!this.#onlyRead.has(name.text)) {
      this.#mentions ??= groupBy(name.tree.rootNode.descendantsOfType(kind), nameOf);
      const others = this.#mentions.get(name.text)?.filter(({ startIndex }) => startIndex !== name.startIndex);
      this.#onlyRead.set(name.text, others?.every(isOperand) ?? false);
    }
    return this.#onlyRead.get(name.text) ?? false;
  }
}
