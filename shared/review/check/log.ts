/** What is kept of a check's output. */

import type { CheckRun } from '../../agents/check-run.ts';
import type { Keys } from '../../base/keys.ts';
import { cut } from '../../base/text.ts';
import { withoutSecretLines } from '../findings/secrets/credentials.ts';

const STORED_CHARS = 3400;
/** A flood of short lines would otherwise take hundreds of megabytes to rank. */
const MOST_LINES = 100_000;
const GAP = '…';

/** How test runners and compilers begin the report of a failure. Many give it where it happens, and not again at the end. */
const FAILURE =
  /^[ \t#-]{0,40}(not ok\b|FAIL(ED|URE)?\b|[✕✖✗×] |● (?!Console)|\d+\) |E {3}|panic: |error(\[\w+\])?: |\[ERROR\] |ERROR: \w+ \(|Failed \S+ \[)|^_{3,80} \S|^---- \S|\berror (TS|CS)\d| FAILED$/;
/** Passing tests print such lines too, so these count only where no line is a `FAILURE`. */
const ERROR = /error\b|exception\b|\bfatal\b/i;
/** A test that passed, a frame of somebody else's code, or a line with no word. */
const FILLER =
  /^[ \t#-]{0,40}(ok\b|PASS\b|[✓✔√] |=== RUN |Subtest: |duration_ms: )|(\.\.\. ok| PASSED( +\[ *\d+%\])?)$|^ *at .*node_modules\/|\bnode:(internal|async_hooks)\b|^[\s.-]*$/;

/** A failure that does not get its details is still named, and ranks as a line this far from one that does. */
const RANK_OF_NAME = 12;
/** Details mostly follow a failure's first line, so a line before it counts as this many times as far. */
const WEIGHT_BEFORE = 4;
const WEIGHT_OF_END = 2;

/** A lower rank says more: it is a line's distance from a failure or from the end. */
function rankLines(lines: string[]): number[] {
  const find = (form: RegExp) => [...lines.keys()].filter((at) => form.test(lines[at] ?? ''));
  const reported = find(FAILURE);
  const failures = reported.length > 0 ? reported : find(ERROR);
  // Some runners first list the names, and give the details afterwards.
  const detailed = [...failures.slice(0, 3), ...failures.slice(-1)];
  const ranks = lines.map((_, at) =>
    detailed.reduce(
      (least, failure) => Math.min(least, at >= failure ? at - failure : WEIGHT_BEFORE * (failure - at)),
      WEIGHT_OF_END * (lines.length - 1 - at),
    ),
  );
  for (const at of failures) ranks[at] = Math.min(ranks[at] ?? 0, RANK_OF_NAME);
  return ranks;
}

/** A log in at most `room` characters: the details of a few failures, the names of others, and its end. */
export function excerptLog(log: string, room: number): string {
  if (log.length <= room) return log;
  const lines = log
    .split('\n')
    .slice(-MOST_LINES)
    .map((line) => cut(line, Math.floor(room / 10)))
    .filter((line) => FAILURE.test(line) || !FILLER.test(line));
  const ranked = rankLines(lines).flatMap((rank, at) => (rank < room ? { rank, at } : []));
  const kept = new Set<number>();
  let left = room - GAP.length;
  for (const { at } of ranked.sort((a, b) => a.rank - b.rank)) {
    left -= `${lines[at]}\n${GAP}\n`.length;
    if (left < 0) break;
    kept.add(at);
  }
  return lines.flatMap((line, at) => (kept.has(at) ? line : at === 0 || kept.has(at - 1) ? GAP : [])).join('\n');
}

/** The lines that say what went wrong, or else the last. */
export function causeIn(log: string): string {
  const lines = log.trim().split('\n');
  const errors = lines.filter((line) => ERROR.test(line));
  return (errors.length > 0 ? errors : lines.slice(-1)).join('\n');
}

/** The run as it may be stored and shown. Secrets go before anything is cut. */
export const cleanRun = ({ log, unreached, ...run }: CheckRun, keys: Keys): CheckRun => ({
  ...run,
  unreached: unreached?.map((host) => withoutSecretLines(host, keys)),
  log: log && excerptLog(withoutSecretLines(log, keys), STORED_CHARS),
});
