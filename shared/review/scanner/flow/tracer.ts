import type { Node } from 'web-tree-sitter';
import type { Syntax } from '../engine.ts';
import { compact, firstFieldOf, nameOf, type Outline, partsOf, readCall } from '../outline.ts';
import type { Flow } from '../rules.ts';
import { Ancestry, GLANCE } from './ancestry.ts';
import { type Binding, Bindings } from './bindings.ts';
import { Branches } from './branches.ts';
import { Calls } from './calls.ts';
import { ANY_KEY, keyReadBy, stepIntoCollection, stepIntoEntry, within } from './entries.ts';
import { Helpers } from './helpers.ts';
import { identify, type Move, type Step } from './step.ts';
import { Variables } from './variables.ts';

/** Text that leaves the choice of a URL's host to the value after it: a quote, a scheme, or what starts a redirect. */
const BEFORE_HOST = /^[f$]?[`'"]?(location: ?|redirect:)?(https?:\/\/)?['"]?[\s+.{]*$/i;
/** By convention a name in capitals is a constant, and so is the table of a class. A length is a number. */
const CONSTANT =
  /^((this|self|cls|[A-Z]\w*)\.)*[A-Z][A-Z\d_]+$|^(\$?this|self|cls|[A-Z]\w*)\.(_meta\.db_|_*)[tT]able(_?[nN]ame_*)?$|\.length$/;

const kindOf = (node: Node) => [node.type, node.childForFieldName('operator')?.type].join(' ').trim();

/** Follows a value backwards through one file's expressions, variables and functions. */
export class Tracer {
  readonly #ancestry = new Ancestry();
  readonly #branches: Branches;
  readonly #variables: Variables;
  readonly #helpers: Helpers;
  readonly #calls: Calls;
  #conditions?: { start: number; end: number; text: string }[];

  constructor(
    private readonly syntax: Syntax,
    private readonly outline: Outline,
    private readonly flow: Flow,
  ) {
    const bindings = new Bindings(syntax, flow, this.#ancestry);
    this.#branches = new Branches(flow, this.#ancestry, bindings);
    this.#variables = new Variables(flow, this.#ancestry, bindings, this.#branches);
    this.#helpers = new Helpers(syntax, outline, flow, this.#ancestry, bindings, this.#branches);
    this.#calls = new Calls(outline, flow, this.#helpers);
  }

  trace(value: Node, forPage = false): Step[] {
    const steps: Step[] = [{ node: value, use: value, helpers: [], keys: [], forPage }];
    const seen = new Set<string>();
    for (const step of steps) {
      const identity = identify(step);
      if (step.origin || seen.has(identity)) continue;
      seen.add(identity);
      const checked = step.checked || this.#isChecked(step.node, step.use);
      const moves = this.#stepBack(step);
      this.#ancestry.countWork(Math.max(1, moves.length, step.node.namedChildCount));
      for (const move of moves) steps.push({ ...step, checked, later: step, ...move });
    }
    return steps;
  }

  #stepBack(step: Step): Move[] {
    const { node } = step;
    const { calls, cleanCode, variables, builds, collections, spreads } = this.flow;
    const kind = kindOf(node);
    const keys = spreads?.whole.test(kind) ? [ANY_KEY] : undefined;
    if (builds.includes(kind)) {
      const leads = (part: Node) =>
        BEFORE_HOST.test(node.text.slice(0, Math.min(part.startIndex - node.startIndex, 40)));
      const joined = { built: true, keys: keys ?? [] };
      return node.namedChildren.map((part) => ({ node: part, ...joined, ...(!leads(part) && { prefixed: true }) }));
    }
    if (cleanCode?.test(compact(node.text.slice(0, 500)))) return [];
    if (calls.includes(node.type)) return this.#calls.stepInto(readCall(node), step);
    if (collections.includes(kind)) return stepIntoCollection(node, step.keys);
    // Ruby keeps a heredoc's text apart, after the line that opens it.
    if (kind === 'heredoc_beginning') {
      const { root } = this.syntax;
      const bodies = root.descendantsOfType('heredoc_body', node.endPosition, root.endPosition);
      return bodies.slice(0, 1).map((body) => ({ node: body }));
    }
    return variables.includes(kind) ? this.#stepIntoVariable(step) : this.#stepIntoParts(node, keys ?? step.keys);
  }

  #stepIntoParts(node: Node, keys: string[]): Move[] {
    const fields = this.flow.passes[kindOf(node)] ?? this.flow.passes[node.type];
    if (!fields) return [];
    const choice = this.#branches.at({ node, type: node.type });
    const isComprehension = this.flow.loops.includes(node.type);
    const all = choice?.arms ?? partsOf(node);
    const ends: Record<string, Node[]> = { first: all.slice(0, 1), last: all.slice(-1) };
    const parts =
      fields.length > 0 ? fields.flatMap((field) => ends[field] ?? firstFieldOf(node, ...field.split('|')) ?? []) : all;
    return parts
      .filter((part) => !choice?.dead.some(({ id }) => id === part.id))
      .map((part) => ({
        node: part,
        keys: within(keyReadBy(node, part), keys),
        ...(isComprehension && { mapped: true }),
      }));
  }

  #stepIntoVariable(step: Step): Move[] {
    const { node } = step;
    const name = nameOf(node);
    const { bindings, isSure } = this.#variables.findReaching(node);
    const moves = bindings.flatMap((binding) => this.#stepIntoBinding(binding, step));
    if (isSure) return moves;

    // The variable may still hold what it had before any of those.
    if (this.outline.matches(name, 'sources')) return [...moves, { node, origin: 'request' }];
    const isSetHere = bindings.some(({ how }) => how !== 'store');
    const below = isSetHere ? undefined : this.#variables.findBelow(node);
    if (below) return [...moves, { node: below.value, use: below.value }];
    if (CONSTANT.test(name)) return moves;
    if (this.flow.passes[node.type]) return [...moves, ...this.#stepIntoParts(node, step.keys)];
    if (isSetHere) return moves;
    // In Ruby a bare name can be a call.
    return [...moves, ...(this.#helpers.stepInto({ node, name, args: [] }, step) ?? [{ node, origin: 'unknown' }])];
  }

  #stepIntoBinding(binding: Binding, step: Step): Move[] {
    const { how, name, value, key, path } = binding;
    if (how === 'number') return [];
    if (how === 'request') return [{ node: name, origin: how }];
    // The declaration is a step of its own, so that the flow begins there.
    if (how === 'parameter' || how === 'object')
      return name.id === step.node.id ? this.#helpers.stepOutOf(binding, step) : [{ node: name }];
    if (how === 'append') return [{ node: value, built: true, prefixed: true }];
    if (how === 'store') return stepIntoEntry(key, value, step.keys);
    if (this.flow.sources.whole.test(`${nameOf(value)}.${nameOf(name)}`)) return [{ node: value, origin: 'request' }];
    return [{ node: value, keys: path.reduceRight((keys, key) => within(key, keys), step.keys) }];
  }

  #isChecked(node: Node, use: Node): boolean {
    if (!this.flow.variables.includes(node.type)) return false;
    this.#conditions ??= this.syntax
      .find(this.flow.conditions)
      .map(({ value }) => ({ start: value.startIndex, end: value.endIndex, text: compact(value.text.slice(0, 500)) }));
    const from = this.#ancestry.enclosing(node, this.flow.functions).startIndex;
    const [to, name] = [use.startIndex, nameOf(node)];
    this.#ancestry.countWork((this.#conditions.length * GLANCE) / 10);
    const tests = this.#conditions.filter(({ start, end, text }) => start >= from && end <= to && text.includes(name));
    if (tests.length === 0) return false;
    const literal = `(?<![\\w.'"])${name.replace(/\W/g, '\\$&')}(?!\\w)`;
    const check = new RegExp(this.flow.checks.split('$VALUE').join(literal), 'i');
    return tests.some(({ text }) => check.test(text));
  }
}
