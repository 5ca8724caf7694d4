import type { Node } from 'web-tree-sitter';
import { type Call, firstFieldOf, type Outline } from '../outline.ts';
import type { Flow, NameList } from '../rules.ts';
import { ANY_KEY, keyIn, within } from './entries.ts';
import type { Helpers } from './helpers.ts';
import type { Move, Step } from './step.ts';

const ESCAPES_HTML = /html\w*(\.\w+)?$|^[eh]$/i;
const ENCODES = /encode|escape|quote|html|^[eh]$/i;
const DECODES = /decode|unescape|unquote|atob|FromBase64/i;
const READS_ENTRY = /\.(get|getOrDefault|GetValueOrDefault|getProperty|fetch|dig|pop)$/i;
const CALLBACK = /^(arrow_function|(function|lambda)_expression|(do_)?block)$/;

/** A call with one of these words in its name uses its arguments to find, count or choose, or makes them safe. */
const NO_ECHO = new Set(
  `get find load fetch query select where first lookup read search create insert save count index is has id hash digest
  date time int number map keys fill repeat placeholders slice substr substring split at
  valid validate validated check checked clean safe allowed identifier literal`.split(/\s+/),
);

const methodOf = (name: string) => name.slice(name.lastIndexOf('.') + 1);
const wordsOf = (name: string) => name.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])/g)?.map((word) => word.toLowerCase()) ?? [];

/** Says what a call's result is made of. */
export class Calls {
  constructor(
    private readonly outline: Outline,
    private readonly flow: Flow,
    private readonly helpers: Helpers,
  ) {}

  stepInto(call: Call, step: Step): Move[] {
    const { node, name, args } = call;
    const is = (list: NameList) => this.outline.matches(name, list);
    if (is('sources')) return [{ node, origin: 'request' }];

    // C# fills a new object or list in braces after the call.
    const initializer = firstFieldOf(node, 'initializer');
    if (initializer && args.length === 0) return [{ node: initializer }];

    const callback = is('maps') ? findCallback(call) : undefined;
    if (callback) return this.helpers.resultsOf(callback).map((node) => ({ node, mapped: true }));

    const list = node.childForFieldName('arguments');
    // A tagged template, such as sql`…`, binds its values itself.
    if (list?.type === 'template_string' || this.flow.cleanArguments?.test(list?.text.slice(0, 1000) ?? '')) return [];
    if (is('cleans')) return isInVain(name, step) ? args.slice(0, 1).map((node) => ({ node })) : [];

    return this.helpers.stepInto(call, step) ?? this.#stepIntoLibrary(call, step);
  }

  #stepIntoLibrary({ node, name, receiver, args }: Call, step: Step): Move[] {
    const is = (list: NameList) => this.outline.matches(name, list);
    const keys = is('spreads') ? [ANY_KEY] : undefined;
    const moves: Move[] = [];
    if (receiver && is('keeps')) {
      const key = args[0] && READS_ENTRY.test(name) ? keyIn(args[0]) : undefined;
      moves.push({ node: receiver, keys: keys ?? within(key, step.keys) });
    }

    if (is('formats'))
      return [...moves, ...args.map((node) => ({ node, built: true, prefixed: true, keys: keys ?? [] }))];
    if (is('gathers')) return [...moves, ...args.map((node) => ({ node, keys: keys ?? step.keys }))];
    if (args[0] && is('carries'))
      return [
        ...moves,
        { node: args[0], keys: keys ?? step.keys, decoded: step.decoded || DECODES.test(methodOf(name)) },
      ];

    // Text that is joined into other text has often only been tidied by the call that gave it.
    const isWhole = step.keys.every((key) => key === ANY_KEY);
    const mayEcho = step.built && isWhole && !wordsOf(methodOf(name)).some((word) => NO_ECHO.has(word));
    const inputs = mayEcho ? [...(receiver && moves.length === 0 ? [receiver] : []), ...args] : [];
    const known: Move[] = moves.length > 0 ? moves : [{ node, origin: 'unknown' }];
    return [...known, ...inputs.map((node) => ({ node, guessed: true, keys: [] }))];
  }
}

/** Escaping is in vain if it is decoded again, or if it is for HTML and the sink is no page. */
function isInVain(name: string, { decoded, forPage }: Step): boolean {
  return (!!decoded && ENCODES.test(methodOf(name))) || (!forPage && ESCAPES_HTML.test(name));
}

function findCallback({ node, args }: Call): Node | undefined {
  const given = [firstFieldOf(node, 'block'), args[0], args[0]?.type === 'argument' ? args[0].lastNamedChild : null];
  return given.find((node) => node && CALLBACK.test(node.type)) ?? undefined;
}
