import type { ReviewResult } from '../result.ts';
import { toHtml } from './html.ts';
import { toMarkdown } from './markdown.ts';
import { toSarif } from './sarif-log.ts';

const WRITERS = {
  json: (result: ReviewResult) => terminalSafe(JSON.stringify(result, null, 2)),
  sarif: (result: ReviewResult) => terminalSafe(toSarif(result)),
  markdown: toMarkdown,
  html: toHtml,
};

export const formatResult = (result: ReviewResult, format: keyof typeof WRITERS): string => WRITERS[format](result);

/** `JSON.stringify` leaves the upper control characters and bidirectional marks as they are. */
const terminalSafe = (json: string) =>
  `${json.replace(/[\x7f-\x9f\p{Bidi_Control}]/gu, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`)}\n`;
