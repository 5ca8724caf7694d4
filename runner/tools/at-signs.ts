/**
 * Some tools attach the file that `@path` names, wherever in the prompt it stands, and have no switch against it. They
 * get U+FE6B, the small commercial at, which models read as `@` and code does not use.
 */
import { prompt } from '../../shared/prompts/prompt.ts';

const STAND_IN = '\uFE6B';

export const hideAtSigns = (text: string): string =>
  text.includes('@')
    ? `${text.replaceAll('@', STAND_IN)}\n\n${prompt('advisor-at-sign', { standIn: STAND_IN })}`
    : text;

/** A finding's quote must match the code again. */
export const restoreAtSigns = (output: string): string => output.replace(/\uFE6B|(?<!\\)\\uFE6B/gi, '@');
