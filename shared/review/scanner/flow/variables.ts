import type { Node } from 'web-tree-sitter';
import { groupBy } from '../../findings/order.ts';
import type { Syntax } from '../engine.ts';
import { contains, nameOf } from '../outline.ts';
import type { Flow } from '../rules.ts';
import type { Ancestor, Ancestry } from './ancestry.ts';
import { type Binding, findBindings } from './bindings.ts';
import { CHOICE, type Choice, evaluate, isNegation, OPERATION, readChoice } from './branches.ts';

/** `isSure` says that the last of the bindings hides whatever the variable held before. */
type Reach = { bindings: Binding[]; isSure: boolean };
type Branching = Choice & { dead: Node[] };

const ADDS = ['append', 'store'];
const CLAUSE = /^(else|elif|else_if)_clause$/;
/** Looking at a binding is far cheaper than walking the tree. */
const GLANCE = 0.05;

/** Says which of a variable's bindings can have given it the value that it has at one place. */
export class Variables {
  #bindings?: Map<string, Binding[]>;
  readonly #choices = new Map<number, Branching | undefined>();
  #mentions?: Map<string, Node[]>;

  constructor(
    private readonly syntax: Syntax,
    private readonly flow: Flow,
    private readonly ancestry: Ancestry,
  ) {}

  bindingsOf(variable: string): Binding[] {
    this.#bindings ??= findBindings(this.syntax, this.flow);
    const bindings = this.#bindings.get(variable) ?? [];
    this.ancestry.countWork(bindings.length * GLANCE);
    return bindings;
  }

  findReaching(use: Node): Reach {
    const all = this.bindingsOf(nameOf(use));
    if (all.length === 0) return { bindings: [], isSure: false };
    const above = all.filter(({ end, name }) => end <= use.startIndex || name.id === use.id);
    const { bindings, isSure } = this.#searchBack(above, use, ({ name }) => !this.#isInOtherArm(name, use));

    // What one round of a loop sets, the next can read, unless each round sets it afresh.
    const sure = isSure ? bindings.at(-1) : undefined;
    const loop = this.ancestry
      .of(use)
      .findLast(({ node, type }) => this.flow.loops.includes(type) && !(sure && contains(node, sure.name)));
    if (!loop) return { bindings, isSure };
    const [start, end] = [loop.node.startIndex, loop.node.endIndex];
    const inLoop = all.filter((binding) => start <= binding.name.startIndex && binding.end <= end);
    const carried = this.#searchBack(inLoop, use, ({ how }) => how === 'assign' || ADDS.includes(how));
    return { bindings: [...carried.bindings, ...bindings], isSure };
  }

  /** A function can use a constant or a field that is set further down the file. */
  findBelow(use: Node): Binding | undefined {
    const { endIndex } = this.ancestry.enclosing(use, this.flow.functions);
    const isBelow = ({ how, end, name }: Binding) => how === 'assign' && end > endIndex && this.#isVisible(name, use);
    return this.bindingsOf(nameOf(use)).find(isBelow);
  }

  /** Whether a constant condition keeps `node` from running, although `use` runs. */
  isDead(node: Node, use: Node): boolean {
    const isIn = (arm: Node) => contains(arm, node) && !contains(arm, use);
    return this.ancestry.of(node).some((ancestor) => this.#choiceAt(ancestor)?.dead.some(isIn));
  }

  /** The latest first, back to one that is sure to have been set. */
  #searchBack(candidates: Binding[], use: Node, canReach: (binding: Binding) => boolean): Reach {
    const bindings: Binding[] = [];
    const assignedArms = new Set<number>();
    for (const binding of candidates.toReversed()) {
      const { how, name } = binding;
      this.ancestry.countWork(GLANCE * this.ancestry.of(name).length);
      if (!this.#isVisible(name, use) || !canReach(binding) || this.isDead(name, use)) continue;
      bindings.push(binding);
      if (ADDS.includes(how)) continue;
      if (how !== 'assign' || this.#isSure(name, use, assignedArms)) return { bindings, isSure: true };
    }
    return { bindings, isSure: false };
  }

  /** Ruby's `@name` belongs to the object, so any method may have set it. */
  #isVisible = (name: Node, use: Node) =>
    contains(this.ancestry.enclosing(name, this.flow.functions), use) || name.type === 'instance_variable';

  #isInOtherArm(name: Node, use: Node): boolean {
    const common = this.ancestry.of(name).find(({ node }) => contains(node, use));
    const arms = (common && this.#choiceAt(common)?.arms) ?? [];
    return [name, use].every((node) => arms.some((arm) => contains(arm, node)));
  }

  /** Whether every way to `use` assigns the variable, here or in the `assignedArms`, to which this one's are added. */
  #isSure(name: Node, use: Node, assignedArms: Set<number>): boolean {
    const { blocks, loops } = this.flow;
    const ancestors = this.ancestry.of(name).filter(({ type }) => !CLAUSE.test(type));
    for (const [at, ancestor] of ancestors.entries()) {
      const { node, type } = ancestor;
      const choice = this.#choiceAt(ancestor);
      const arm = choice?.arms.find((arm) => contains(arm, name));
      if (choice && arm) {
        assignedArms.add(arm.id);
        const isAssigned = (arm: Node) => assignedArms.has(arm.id) || choice.dead.includes(arm);
        if (!choice.hasElse || !choice.arms.every(isAssigned)) return false;
      } else if (contains(node, use)) return true;
      else if (loops.includes(type) || (blocks.includes(type) && !this.#choiceAt(ancestors[at + 1]))) return false;
    }
    return true;
  }

  #choiceAt(ancestor: Ancestor | undefined): Branching | undefined {
    if (!ancestor || !CHOICE.test(ancestor.type)) return undefined;
    const { node } = ancestor;
    if (!this.#choices.has(node.id)) {
      const choice = readChoice(node);
      const holds = choice && evaluate(choice.test, (variable) => this.#findOnlyValue(variable));
      const dead = choice?.arms.filter((_, at) => holds === at > 0) ?? [];
      this.#choices.set(node.id, choice && { ...choice, dead, hasElse: choice.hasElse || holds === true });
    }
    return this.#choices.get(node.id);
  }

  /** The value of a function's variable that the file sets in one plain statement, and otherwise only calculates with. */
  #findOnlyValue(variable: Node): Node | undefined {
    const { functions, blocks } = this.flow;
    this.ancestry.countWork();
    if (!/^(identifier|variable_name)$/.test(variable.type)) return undefined;
    const [binding, another] = this.bindingsOf(variable.text).filter(({ how }) => how !== 'number');
    if (binding?.how !== 'assign' || another || binding.end > variable.startIndex) return undefined;

    const { name, value } = binding;
    const owner = this.ancestry.enclosing(name, functions);
    const between = owner.text.slice(name.endIndex - owner.startIndex, value.startIndex - owner.startIndex);
    if (!functions.includes(owner.type) || !contains(owner, variable) || !/^\s*:?=\s*$/.test(between)) return undefined;
    const mayBeSkipped = ({ node, type }: Ancestor) =>
      (blocks.includes(type) || CHOICE.test(type) || OPERATION.test(type)) && !contains(node, variable);
    if (this.ancestry.of(name).some(mayBeSkipped)) return undefined;

    this.#mentions ??= groupBy(this.syntax.root.descendantsOfType(variable.type), nameOf);
    const mentions = this.#mentions.get(variable.text) ?? [];
    this.ancestry.countWork(mentions.length * GLANCE);
    const isOnlyRead = mentions.every((mention) => mention.startIndex === name.startIndex || this.#isOperand(mention));
    return isOnlyRead ? value : undefined;
  }

  #isOperand(mention: Node): boolean {
    const user = this.ancestry.of(mention).find(({ type }) => !type.startsWith('parenthesized'));
    return !!user && (OPERATION.test(user.type) || CHOICE.test(user.type) || isNegation(user.node));
  }
}
