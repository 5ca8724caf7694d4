import type { Node } from 'web-tree-sitter';
import type { Call } from '../outline.ts';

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
  /** It was decoded on the way, which undoes any escaping before that. */
  decoded?: boolean;
  /** It went into a call that the scanner cannot read, whose result may or may not hold it. */
  guessed?: boolean;
  /** It went through a `map` or a comprehension. */
  mapped?: boolean;
  /** The sink writes a page, so escaping for HTML makes the value safe. */
  forPage?: boolean;
  /** Only this entry of it reaches the sink: `['a', 'b']` for the `x` of `x.a['b']`. */
  keys: string[];
  /** Where the value leaves this function: the sink, a helper's result, or a call's argument. */
  use: Node;
  /** The next step towards the sink. */
  later?: Step;
  /** The calls of the helpers that the trail is inside, the innermost first. */
  helpers: { call: Call; definition: Node }[];
  /** The trail has left the sink's function for one that calls it. */
  inCaller?: boolean;
}

/** The fields in which a step differs from the next one towards the sink. */
export type Move = Partial<Step> & { node: Node };

/** Two steps with one identity lead back to the same origins. */
export function identify({ node, keys, helpers, ...step }: Step): string {
  const marks = [step.built, step.prefixed, step.checked, step.decoded, step.guessed, step.mapped, step.inCaller];
  return [node.id, marks.map((mark) => Number(!!mark)), keys, helpers.map(({ call }) => call.node.id)].join('|');
}
