import type { Node } from 'web-tree-sitter';
import { groupBy } from '../../findings/order.ts';
import type { Syntax } from '../engine.ts';
import { firstFieldOf, nameOf } from '../outline.ts';
import type { Flow } from '../rules.ts';
import { type Ancestry, GLANCE } from './ancestry.ts';
import { keyIn } from './entries.ts';

/** One place where a variable gets a value. */
export interface Binding {
  how: string;
  name: Node;
  value: Node;
  /** Where the value ends. It is kept here because each read from the node is a call into WebAssembly. */
  end: number;
  /** For a `store`, the entry that is set. */
  key?: string;
  /** The entry of the value that the variable takes: `['a']` for the `b` of `{ a: b } = value`. */
  path: string[];
}

/** A file's bindings, which are searched for when the first is needed. */
export class Bindings {
  #byVariable?: Map<string, Binding[]>;

  constructor(
    private readonly syntax: Syntax,
    private readonly flow: Flow,
    private readonly ancestry: Ancestry,
  ) {}

  /** In the order in which they are written. */
  of(variable: string): Binding[] {
    this.#byVariable ??= findBindings(this.syntax, this.flow);
    const bindings = this.#byVariable.get(variable) ?? [];
    this.ancestry.countWork(bindings.length * GLANCE);
    return bindings;
  }
}

function findBindings(syntax: Syntax, flow: Flow): Map<string, Binding[]> {
  function namesIn(target: Node, path: string[]): { name: Node; path: string[] }[] {
    const { type, text } = target;
    if (type === 'shorthand_property_identifier_pattern') return [{ name: target, path: [...path, text] }];
    if (!flow.destructures.includes(type)) return [{ name: target, path }];
    const only = firstFieldOf(target, 'left', 'value');
    const key = firstFieldOf(target, 'key');
    const inner = key?.type === 'property_identifier' ? [...path, key.text] : path;
    return (only ? [only] : target.namedChildren).flatMap((part) => namesIn(part, inner));
  }

  const all = Object.entries(flow.bindings).flatMap(([how, rule]) =>
    syntax
      .find(rule)
      .flatMap(({ name, value, key }) =>
        namesIn(name, []).map((named) => ({ ...named, how, value, end: value.endIndex, key: key && keyIn(key) })),
      ),
  );
  // A parameter can be found as request input or a number too. That binding goes later, so it is read first.
  const order = ({ name, how }: Binding) => name.startIndex * 2 + Number(how === 'request' || how === 'number');
  all.sort((a, b) => order(a) - order(b));
  return groupBy(all, ({ name }) => nameOf(name));
}
