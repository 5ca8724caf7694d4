import { LIMITS } from '../../shared/base/limits.ts';
import { cut, oneLine, printable } from '../../shared/base/text.ts';
import { type Lines, splitLines } from '../program/output.ts';
import { withoutSecrets } from '../secrets.ts';

const BURST_LINES = 500;
const LINES_A_SECOND = 50;
const LINE_BYTES = 16_384;

/** Hands on short, clean lines, and no more of them than a person or the service could take. */
export function newProgress(onProgress: (line: string) => void, secrets: string[]) {
  let [allowance, countedAt, isSkipping] = [BURST_LINES, performance.now(), false];

  function hasRoom(): boolean {
    const now = performance.now();
    allowance = Math.min(BURST_LINES, allowance + ((now - countedAt) / 1000) * LINES_A_SECOND);
    countedAt = now;
    const had = !isSkipping;
    isSkipping = allowance < (isSkipping ? LINES_A_SECOND : 1);
    if (had && isSkipping) onProgress('… [output is left out, because it comes too fast]');
    return !isSkipping;
  }

  function say(text: string): void {
    if (!hasRoom()) return;
    allowance--;
    const line = oneLine(withoutSecrets(printable(text.slice(0, LINE_BYTES)), secrets));
    if (line) onProgress(cut(line, LIMITS.logLineChars));
  }

  /** For a stream of plain text. A flood is dropped by the chunk, since splitting it would keep the runner busy. */
  function lines(): Lines {
    const split = splitLines(LINE_BYTES, say);
    return { ...split, add: (chunk) => (hasRoom() ? split.add(chunk) : split.skip()) };
  }

  return { say, lines };
}
