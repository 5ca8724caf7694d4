import type { Node } from 'web-tree-sitter';
import { groupBy } from '../findings/order.ts';
import type { Syntax } from './engine.ts';
import type { Flow } from './rules.ts';

/** One expression that a value passed through on its way to a sink. */
export interface Step {
  node: Node;
  /** Where the value came from, if the trail ends here in anything but a constant. */
  origin?: 'request' | 'parameter' | 'unknown';
  /** It was joined to other text on the way. */
  built?: boolean;
  /** Other text comes before it. */
  prefixed?: boolean;
  /** A condition before the sink looks as if it validates it. */
  checked?: boolean;
}

/** `end` is the value's. Each read of it from the node would be a call into WebAssembly. */
type Binding = { how: string; name: Node; value: Node; end: number };

/** About a second of work. A file that needs more counts as not covered. */
const MOST_STEPS = 200_000;
const LONGEST_NAME = 200;
/** What may open a string whose first value still chooses the host: a quote, and a scheme. */
const OPENING = /^f?[`'"]?(https?:\/\/)?['"]?[\s+]*$/;

export class TooTangled extends Error {}

/** Writes `a \n ?.b` as `a.b`, the form that the rules' names have. */
export const compact = (code: string): string => code.replace(/\s+/g, ' ').replace(/ ?\??\. ?/g, '.');
export const nameOf = (node: Node): string => compact(node.text.slice(-LONGEST_NAME));

const contains = (outer: Node, inner: Node) => outer.startIndex <= inner.startIndex && inner.endIndex <= outer.endIndex;
const kindOf = (node: Node) => [node.type, node.childForFieldName('operator')?.type].join(' ').trim();

/** Follows a value backwards through one file's expressions and variables. It does not enter other functions. */
export class Tracer {
  #steps = 0;
  #bindings?: Map<string, Binding[]>;
  #conditions?: { start: number; end: number; text: string }[];

  constructor(
    private readonly syntax: Syntax,
    private readonly flow: Flow,
  ) {}

  trace(value: Node): Step[] {
    const steps: Step[] = [{ node: value }];
    const seen = new Set<string>();
    for (const step of steps) {
      const key = [step.node.id, step.built, step.prefixed, step.checked].join();
      if (step.origin || seen.has(key)) continue;
      seen.add(key);
      this.#spend();
      const checked = step.checked || this.#isChecked(step.node, value);
      for (const earlier of this.#before(step.node)) steps.push({ ...step, checked, ...earlier });
    }
    return steps;
  }

  #before(node: Node): Step[] {
    const { sources, variables, builds, passes } = this.flow;
    const kind = kindOf(node);
    if (builds.includes(kind)) {
      const opens = (part: Node) => OPENING.test(node.text.slice(0, Math.min(part.startIndex - node.startIndex, 40)));
      return node.namedChildren.map((part) => ({ node: part, built: true, ...(!opens(part) && { prefixed: true }) }));
    }
    if (kind === 'call' || kind === 'call_expression' || kind === 'new_expression') return this.#beforeCall(node);

    if (variables.includes(kind)) {
      const assigned = this.#assignments(node);
      if (assigned.length > 0) return assigned;
      if (sources.whole.test(nameOf(node))) return [{ node, origin: 'request' }];
      // By convention a name in capitals is a constant, and a length is a number.
      if (/^[A-Z][A-Z\d_]+$|\.length$/.test(nameOf(node))) return [];
      if (!passes[kind]) return [{ node, origin: 'unknown' }];
    }
    const fields = passes[kind];
    if (!fields) return [];
    const parts = fields.length > 0 ? fields.flatMap((field) => node.childrenForFieldName(field)) : node.namedChildren;
    // Python's `a if test else b` names no fields.
    return parts.filter((_, at) => kind !== 'conditional_expression' || at !== 1).map((part) => ({ node: part }));
  }

  #beforeCall(node: Node): Step[] {
    const { sources, cleans, cleanArguments, keeps, carries, formats } = this.flow;
    const callee = node.childForFieldName('function') ?? node.childForFieldName('constructor');
    const list = node.childForFieldName('arguments');
    // A tagged template, such as sql`…`, binds its values itself.
    if (!callee || !list || list.type === 'template_string') return [];
    const name = nameOf(callee);
    if (sources.whole.test(name)) return [{ node, origin: 'request' }];
    if (cleans.whole.test(name) || cleanArguments.test(list.text.slice(0, 1000))) return [];

    const receiver = keeps.whole.test(name) && callee.firstNamedChild ? [{ node: callee.firstNamedChild }] : [];
    if (formats.whole.test(name))
      return [...receiver, ...list.namedChildren.map((part) => ({ node: part, built: true, prefixed: true }))];
    const first = carries.whole.test(name) && list.firstNamedChild ? [{ node: list.firstNamedChild }] : [];
    return receiver.length + first.length > 0 ? [...receiver, ...first] : [{ node, origin: 'unknown' }];
  }

  /** The values that a variable may hold at this use: the latest first, back to one that is sure to have been set. */
  #assignments(use: Node): Step[] {
    const variable = nameOf(use);
    const bindings = this.#bindingsOf(variable);
    const steps: Step[] = [];
    for (let at = bindings.length - 1; at >= 0; at--) {
      const binding = bindings[at];
      if (!binding) break;
      const { how, name, value, end } = binding;
      if (end > use.startIndex && name.id !== use.id) continue;
      if (!contains(this.#enclosing(name, this.flow.functions), use)) continue;

      if (how === 'request' || how === 'parameter') return [...steps, { node: name, origin: how }];
      if (how === 'append') {
        steps.push({ node: value, built: true, prefixed: true });
        continue;
      }
      const takenFromRequest = this.flow.sources.whole.test(`${nameOf(value)}.${variable}`);
      steps.push({ node: value, ...(takenFromRequest && { origin: 'request' }) });
      if (contains(this.#enclosing(name, this.flow.blocks), use)) break;
    }
    return steps;
  }

  #bindingsOf(variable: string): Binding[] {
    if (!this.#bindings) {
      const all = Object.entries(this.flow.bindings).flatMap(([how, rule]) =>
        this.syntax
          .find(rule)
          .flatMap(({ name, value }) => this.#namesIn(name).map((name) => ({ how, name, value, end: value.endIndex }))),
      );
      // A parameter that holds request input is found as both, and the later one is read first.
      const order = ({ name, how }: Binding) => name.startIndex * 2 + Number(how === 'request');
      all.sort((a, b) => order(a) - order(b));
      this.#bindings = groupBy(all, ({ name }) => nameOf(name));
    }
    return this.#bindings.get(variable) ?? [];
  }

  #namesIn(target: Node): Node[] {
    if (!this.flow.destructures.includes(target.type)) return [target];
    const only = target.childForFieldName('left') ?? target.childForFieldName('value');
    return (only ? [only] : target.namedChildren).flatMap((part) => this.#namesIn(part));
  }

  #isChecked(node: Node, sink: Node): boolean {
    if (!this.flow.variables.includes(node.type)) return false;
    this.#conditions ??= this.syntax
      .find(this.flow.conditions)
      .map(({ value }) => ({ start: value.startIndex, end: value.endIndex, text: compact(value.text.slice(0, 500)) }));
    const [from, to, name] = [this.#enclosing(node, this.flow.functions).startIndex, sink.startIndex, nameOf(node)];
    const tests = this.#conditions.filter(({ start, end, text }) => start >= from && end <= to && text.includes(name));
    if (tests.length === 0) return false;
    const literal = `(?<![\\w.'"])${name.replace(/\W/g, '\\$&')}(?!\\w)`;
    const check = new RegExp(this.flow.checks.split('$VALUE').join(literal), 'i');
    return tests.some(({ text }) => check.test(text));
  }

  #enclosing(node: Node, kinds: string[]): Node {
    const { rootNode } = node.tree;
    let found = rootNode;
    // Downwards, because tree-sitter finds each parent by walking from the root.
    for (let at: Node | null = rootNode; at && at.id !== node.id; at = at.childWithDescendant(node)) {
      this.#spend();
      if (kinds.includes(at.type)) found = at;
    }
    return found;
  }

  #spend() {
    if (++this.#steps > MOST_STEPS) throw new TooTangled();
  }
}
