import { closestMatch } from 'leven';

const lettersOf = (word: string) => [...word].sort().join('');

/** The name that `word` is most likely a misspelling of, or undefined when none is close. */
export function nearest(word: string, names: readonly string[]): string | undefined {
  const typed = word.toLowerCase();
  // Two swapped letters are one slip of the fingers, but count as two edits.
  const swapped = names.find((name) => lettersOf(name) === lettersOf(typed));
  return swapped ?? closestMatch(typed, names, { maxDistance: Math.max(2, Math.floor(word.length / 3)) });
}
