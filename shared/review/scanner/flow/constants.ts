import type { Node } from 'web-tree-sitter';
import { partsOf } from '../outline.ts';

type Constant = number | boolean | undefined;

export const OPERATION = /^(binary(_expression|_operator)?|(boolean|comparison)_operator)$/;
const MAX_OPERAND_DEPTH = 8;

export const isNegation = (node: Node) => /^(!|not)$/.test(node.firstChild?.type ?? '');

/** Division is left out, since languages round it differently. */
const OPERATORS: Record<string, (a: number, b: number) => Constant> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '<': (a, b) => a < b,
  '>': (a, b) => a > b,
  '<=': (a, b) => a <= b,
  '>=': (a, b) => a >= b,
  '==': (a, b) => a === b,
  '===': (a, b) => a === b,
  '!=': (a, b) => a !== b,
  '!==': (a, b) => a !== b,
};

/** Works out an expression of whole numbers and booleans. `lookUp` gives the only value that a variable ever has. */
export function evaluate(node: Node, lookUp: (variable: Node) => Node | undefined, depth = 0): Constant {
  if (depth > MAX_OPERAND_DEPTH) return undefined;
  const inner = (part?: Node) => part && evaluate(part, lookUp, depth + 1);
  const text = node.text.slice(0, 12);
  if (/^(0|[1-9]\d{0,8})$/.test(text)) return Number(text);
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';

  const [first, second, ...more] = partsOf(node);
  if (/^(parenthesized_|expression_list)/.test(node.type)) return second ? undefined : inner(first);
  if (isNegation(node)) {
    const value = inner(first);
    return typeof value === 'boolean' ? !value : undefined;
  }
  if (!OPERATION.test(node.type)) return inner(lookUp(node));

  const operate = more.length === 0 ? OPERATORS[node.child(1)?.type ?? ''] : undefined;
  const left = operate && inner(first);
  const right = typeof left === 'number' ? inner(second) : undefined;
  if (typeof left !== 'number' || typeof right !== 'number') return undefined;
  const result = operate?.(left, right);
  // Past 32 bits, some languages wrap around.
  return typeof result === 'number' && result !== (result | 0) ? undefined : result;
}
