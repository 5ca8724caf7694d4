import { cut } from '../../text.ts';
import type { Claim, Finding } from './result.ts';
import type { Source } from './source.ts';

export type Checked = Claim & Pick<Finding, 'verification' | 'code'>;

const CODE_LINES = 12;
const CODE_CHARS = 1200;

/** Checks a claim against its file in the pinned commit. There is no source where that file does not exist. */
export function verify(claim: Claim, source: Source | undefined): Checked {
  const unverified: Checked = { ...claim, verification: 'unverified' };
  if (!source) return unverified;
  const { line } = claim;
  const endLine = claim.end_line ?? line ?? 1;
  const at = (verification: Checked['verification'], first: number, last: number, quote?: string): Checked => {
    const lines = source.lines.slice(first - 1, Math.min(last, first - 1 + CODE_LINES));
    const code = cut(lines.map((text) => text.slice(0, CODE_CHARS + 1)).join('\n'), CODE_CHARS);
    const end = Math.min(last, source.lines.length);
    return { ...claim, line: first, end_line: end > first ? end : undefined, quote, verification, code };
  };

  if (!claim.quote) return line && line <= source.lines.length ? at('located', line, endLine) : unverified;
  for (const quote of spellings(claim.quote)) {
    const span = source.find(quote, line ?? 1, endLine);
    if (!span) continue;
    const [first, last] = span;
    return line && first <= endLine && last >= line
      ? at('verified', line, Math.max(endLine, last), quote)
      : at('relocated', first, last, quote);
  }
  return unverified;
}

/** Reviewers read a diff, and may copy its `+` marks along with the code. */
function spellings(quote: string): string[] {
  const unmarked = quote.replace(/^\+/gm, '');
  return unmarked !== quote && unmarked.trim() ? [quote, unmarked] : [quote];
}
