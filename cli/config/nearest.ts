import { closestMatch } from 'leven';

/** The name that `word` is most likely a misspelling of, or undefined when none is close. */
export const nearest = (word: string, names: readonly string[]): string | undefined =>
  closestMatch(word.toLowerCase(), names, { maxDistance: Math.max(2, Math.floor(word.length / 3)) });
