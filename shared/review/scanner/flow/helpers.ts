import type { Node } from 'web-tree-sitter';
import { groupBy } from '../../findings/order.ts';
import type { Syntax } from '../engine.ts';
import { type Call, compact, contains, firstFieldOf, type Outline, partsOf } from '../outline.ts';
import type { Flow } from '../rules.ts';
import type { Ancestry } from './ancestry.ts';
import type { Binding, Bindings } from './bindings.ts';
import type { Branches } from './branches.ts';
import { within } from './entries.ts';
import type { Move, Step } from './step.ts';

const MAX_NESTED_HELPERS = 3;
const MAX_OVERLOADS = 3;
/** How many of a variable's bindings are read to learn its class. */
const MAX_BINDINGS = 20;
const OWN_OBJECT = /^(\$?this|self|cls|static)$/;
const CLASS = /^(class|module|(class|record|struct|enum)_(declaration|definition))$/;

/** Splits `a.b.c` into `a.b` and `c`. */
function splitName(name: string): { object: string; method: string } {
  const dot = name.lastIndexOf('.');
  return { object: name.slice(0, Math.max(dot, 0)), method: name.slice(dot + 1) };
}

const functionName = (definition: Node) =>
  (firstFieldOf(definition, 'name') ?? firstFieldOf(definition.parent ?? definition, 'name'))?.text ?? '';

/** The class in `Cart`, `new Cart(…)`, `Cart.new` and `&Cart{…}`. */
const classIn = (code: string) => code.match(/^\(?(?:new |&)?(\w+)(?:$|[({<]|\.new\b)/)?.[1];

/** Follows a value into and out of the functions and methods of its own file. */
export class Helpers {
  readonly #functions: Map<string, Node[]>;
  readonly #calls: Map<string, Call[]>;
  readonly #results = new Map<number, Node[]>();

  constructor(
    syntax: Syntax,
    outline: Outline,
    private readonly flow: Flow,
    private readonly ancestry: Ancestry,
    private readonly bindings: Bindings,
    private readonly branches: Branches,
  ) {
    const functions = syntax.root.descendantsOfType(flow.functions).filter(({ isNamed }) => isNamed);
    this.#functions = groupBy(functions, functionName);
    this.#calls = groupBy(outline.calls, ({ name }) => splitName(name).method);
  }

  /** Goes on from what the called function returns, if it is in this file. */
  stepInto(call: Call, { helpers }: Step): Move[] | undefined {
    const named = this.#functions.get(splitName(call.name).method) ?? [];
    // A name that many functions share is a method of many classes, and there is no telling which one is called.
    const definitions = named.length <= MAX_OVERLOADS ? named.filter((one) => this.#isCalledBy(call, one)) : [];
    if (definitions.length === 0) return undefined;
    if (helpers.length >= MAX_NESTED_HELPERS) return [{ node: call.node, origin: 'unknown' }];
    return definitions.flatMap((definition) =>
      this.resultsOf(definition).map((node) => ({ node, use: node, helpers: [{ call, definition }, ...helpers] })),
    );
  }

  resultsOf(definition: Node): Node[] {
    const results = this.#results.get(definition.id) ?? this.#findResults(definition);
    this.#results.set(definition.id, results);
    return results;
  }

  #findResults(definition: Node): Node[] {
    const statements = definition.descendantsOfType(['return_statement', 'return']);
    this.ancestry.countWork(statements.length);
    const kinds = [...this.flow.functions, definition.type];
    const returned = statements
      .filter((statement) => statement.isNamed && this.ancestry.enclosing(statement, kinds).id === definition.id)
      .filter((statement) => !this.branches.isDead(statement, definition))
      .flatMap((statement) => partsOf(statement));
    // An arrow function gives its body's value, and a Ruby method its last expression's.
    const implied = definition
      .childrenForFieldName('body')
      .flatMap((body) => (/^(body_statement|block_body)$/.test(body.type) ? partsOf(body).slice(-1) : body))
      .filter(({ type }) => !this.flow.blocks.includes(type));
    // Of several results the query is the first, and the others are the values that are bound to it.
    const isSeveral = ({ type, text }: Node) => /list$|tuple|array/.test(type) && !/^new |^[^,]*=>/.test(text);
    return [...returned, ...implied].flatMap((result) => (isSeveral(result) ? partsOf(result).slice(0, 1) : result));
  }

  /** Goes on from the argument of the call that led here or, in the sink's own function, of each call in the file. */
  stepOutOf({ name: parameter, how, path }: Binding, step: Step): Move[] {
    const [helper, ...helpers] = step.helpers;
    const definition = this.ancestry.enclosing(parameter, this.flow.functions);
    const keys = path.reduceRight((keys, key) => within(key, keys), step.keys);
    const argumentOf = (call: Call, move: Partial<Step>) => {
      this.ancestry.countWork(call.args.length + (firstFieldOf(definition, 'parameters')?.namedChildCount ?? 0));
      const node = findArgument(call, definition, parameter);
      return node ? [{ node, use: node, keys, ...move }] : [];
    };
    if (helper?.definition.id === definition.id) return argumentOf(helper.call, { helpers });

    const named = step.inCaller || helper ? [] : (this.#calls.get(functionName(definition)) ?? []);
    const callers = named.filter((call) => this.#isCalledBy(call, definition));
    // A table's name cannot be a placeholder, so it is as safe as what the callers give.
    if (callers.length > 0 && /table/i.test(parameter.text)) return callers.flatMap((call) => argumentOf(call, {}));
    // A list that a function writes out piece by piece is more often the names of columns than input.
    return [
      { node: parameter, origin: how === 'object' || step.mapped ? 'unknown' : 'parameter' },
      ...callers.flatMap((call) => argumentOf(call, { inCaller: true })),
    ];
  }

  /** For a call with the function's name: whether its object, if it has one, is of the function's class. */
  #isCalledBy({ name }: Call, definition: Node): boolean {
    this.ancestry.countWork();
    const { object } = splitName(name);
    if (!object || OWN_OBJECT.test(object)) return true;

    // Go names a method's object and class in front of it, as in `(c *Cart)`.
    const [self, goClass] = firstFieldOf(definition, 'receiver')?.text.match(/\w+/g) ?? [];
    const owner = this.ancestry.of(definition).find(({ type }) => CLASS.test(type))?.node;
    const className = goClass ?? (owner && firstFieldOf(owner, 'name')?.text);
    if (!className) return false;
    if (object === self || classIn(object) === className) return true;
    const isInstance = ({ value }: Binding) => classIn(compact(value.text.slice(0, 100))) === className;
    return this.bindings.of(object).slice(0, MAX_BINDINGS).some(isInstance);
  }
}

/** The argument that a call gives for one of a function's parameters, by keyword or else by position. */
function findArgument({ args }: Call, definition: Node, parameter: Node): Node | undefined {
  const byKeyword = args.find(
    (arg) => /argument|pair/.test(arg.type) && firstFieldOf(arg, 'name', 'key')?.text === parameter.text,
  );
  const list = firstFieldOf(definition, 'parameters');
  const parameters = (list ? partsOf(list) : [parameter])
    // Go declares several in one, as in `a, b string`.
    .flatMap((declared) => (firstFieldOf(declared, 'name') ? declared.childrenForFieldName('name') : declared))
    .filter(({ text }) => text !== 'self' && text !== 'cls');
  const argument = byKeyword ?? args[parameters.findIndex((declared) => contains(declared, parameter))];
  return argument?.type === 'pair' ? firstFieldOf(argument, 'value') : argument;
}
