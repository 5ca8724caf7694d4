import type { Node } from 'web-tree-sitter';
import { contains, nameOf } from '../outline.ts';
import type { Flow } from '../rules.ts';
import type { Ancestry } from './ancestry.ts';
import type { Binding, Bindings } from './bindings.ts';
import type { Branches } from './branches.ts';

/** `isSure` says that the last of the bindings hides whatever the variable held before. */
type Reach = { bindings: Binding[]; isSure: boolean };

const ADDS = ['append', 'store'];
const CLAUSE = /^(else|elif|else_if)_clause$/;

/** Says which of a variable's bindings can have given it the value that it has at one place. */
export class Variables {
  constructor(
    private readonly flow: Flow,
    private readonly ancestry: Ancestry,
    private readonly bindings: Bindings,
    private readonly branches: Branches,
  ) {}

  findReaching(use: Node): Reach {
    const all = this.bindings.of(nameOf(use));
    if (all.length === 0) return { bindings: [], isSure: false };
    const { startIndex, id } = use;
    const above = all.filter(({ end, name }) => end <= startIndex || name.id === id);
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
    return this.bindings.of(nameOf(use)).find(isBelow);
  }

  /** The latest first, back to one that is sure to have been set. */
  #searchBack(candidates: Binding[], use: Node, canReach: (binding: Binding) => boolean): Reach {
    const bindings: Binding[] = [];
    const assignedArms = new Set<number>();
    for (const binding of candidates.toReversed()) {
      const { how, name } = binding;
      if (!this.#isVisible(name, use) || !canReach(binding) || this.branches.isDead(name, use)) continue;
      bindings.push(binding);
      if (ADDS.includes(how)) continue;
      if (how !== 'assign' || this.#isSure(name, use, assignedArms)) return { bindings, isSure: true };
    }
    return { bindings, isSure: false };
  }

  /** Ruby's `@name` belongs to the object, so any method may have set it. */
  #isVisible(name: Node, use: Node): boolean {
    this.ancestry.countWork(1 + this.ancestry.of(name).length / 10);
    return contains(this.ancestry.enclosing(name, this.flow.functions), use) || name.type === 'instance_variable';
  }

  #isInOtherArm(name: Node, use: Node): boolean {
    const common = this.ancestry.of(name).find(({ node }) => contains(node, use));
    const arms = (common && this.branches.at(common)?.arms) ?? [];
    return [name, use].every((node) => arms.some((arm) => contains(arm, node)));
  }

  /** Whether every way to `use` assigns the variable, here or in the `assignedArms`, to which this one's are added. */
  #isSure(name: Node, use: Node, assignedArms: Set<number>): boolean {
    const { blocks, loops } = this.flow;
    const ancestors = this.ancestry.of(name).filter(({ type }) => !CLAUSE.test(type));
    for (const [at, ancestor] of ancestors.entries()) {
      const { node, type } = ancestor;
      const choice = this.branches.at(ancestor);
      const arm = choice?.arms.find((arm) => contains(arm, name));
      if (choice && arm) {
        assignedArms.add(arm.id);
        const isAssigned = (arm: Node) => assignedArms.has(arm.id) || choice.dead.includes(arm);
        if (!choice.isComplete || !choice.arms.every(isAssigned)) return false;
      } else if (contains(node, use)) return true;
      else if (loops.includes(type) || (blocks.includes(type) && !this.branches.at(ancestors[at + 1]))) return false;
    }
    return true;
  }
}
