import type { Node } from 'web-tree-sitter';
import { compact, partsOf } from '../outline.ts';
import type { Move } from './step.ts';

/** Keeps the entries of a map or an object apart, so that input under one key does not taint the others. */

/** A key that is only known when the code runs. */
export const ANY_KEY = '*';
const MAX_KEYS = 3;
const ENTRY = /^(pair|keyed_element|array_element_initializer|assignment_expression)$/;

/** Reads `"name"`, `:name` or `[name]`'s contents. A position in a list gives nothing, since elements move. */
function readKey(written: string): string | undefined {
  if (/^-?\d+$/.test(written)) return undefined;
  return (
    written
      .match(/^(?:['"]([\w .-]+)['"]|:(\w+))$/)
      ?.slice(1)
      .join('') ?? ANY_KEY
  );
}

export const keyIn = (node: Node) => readKey(node.text.slice(0, 100));

/** The keys to look for in a container, when `keys` are wanted of its entry `key`. */
export function within(key: string | undefined, keys: string[]): string[] {
  // In `rows[at].name` the container is most likely a list, which adds no key.
  if (!key || (key === ANY_KEY && keys.length > 0)) return keys;
  return [key, ...keys].slice(0, MAX_KEYS);
}

/** The key that `whole` reads from `container`, if it is `container.key` or `container[key]`. */
export function keyReadBy(whole: Node, container: Node): string | undefined {
  if (whole.startIndex !== container.startIndex) return undefined;
  const rest = compact(whole.text.slice(container.endIndex - whole.startIndex).slice(0, 100));
  const [, field, index] = rest.match(/^(?:\.(\w+)|[?.]?\[ ?(.*?) ?\])$/) ?? [];
  return field ?? (index ? readKey(index) : undefined);
}

/** Goes on from a value that is stored under `key`, if that is the entry which is read. */
export function stepIntoEntry(key: string | undefined, value: Node, [wanted, ...keys]: string[]): Move[] {
  if (!key) return [{ node: value }];
  const isRead = wanted && (wanted === key || wanted === ANY_KEY || key === ANY_KEY);
  return isRead ? [{ node: value, keys }] : [];
}

/** Goes on from the elements of a list, or the entries of a map, as they are written out. */
export function stepIntoCollection(collection: Node, keys: string[]): Move[] {
  return partsOf(collection).flatMap((part) => {
    if (part.type === 'shorthand_property_identifier') return stepIntoEntry(part.text, part, keys);
    const [key, value] = ENTRY.test(part.type) ? partsOf(part) : [];
    if (!key || !value) return { node: part };
    // A bare word is a field's name, except in Python, where it is a variable.
    const isField = /^[a-z_]\w*$/i.test(key.text) && collection.type !== 'dictionary';
    return stepIntoEntry(isField ? key.text : readKey(key.text.replace(/^\[|\]$/g, '')), value, keys);
  });
}
