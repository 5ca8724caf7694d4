import type { CheckRun } from '../../agents/check-run.ts';
import type { Keys } from '../../base/keys.ts';
import { cut } from '../../base/text.ts';
import { withoutSecretLines } from '../findings/secrets/credentials.ts';

const END_CHARS = 2400;
const FAILURE_CHARS = 1000;
/** Some test runners, such as Go's and Node's, name a failure where it happens and not again at the end. */
const NAMES_A_FAILURE = /^[ \t#-]{0,40}(not ok\b|FAIL|ERROR\b|\w{0,40}Error\b|[✕✖✗×●]).*/gm;

function shorten(log: string): string {
  if (log.length <= END_CHARS + FAILURE_CHARS) return log;
  const failures = log.slice(0, -END_CHARS).match(NAMES_A_FAILURE) ?? [];
  const end = log.slice(-END_CHARS).replace(/^.{0,200}\n|^[\udc00-\udfff]/, '');
  return `${cut(failures.map((line) => cut(line, 200)).join('\n'), FAILURE_CHARS)}\n…\n${end}`.trim();
}

/** The run as it may be stored and shown. Secrets go before anything is cut. */
export const cleanRun = ({ log, unreached, ...run }: CheckRun, keys: Keys): CheckRun => ({
  ...run,
  unreached: unreached?.map((host) => withoutSecretLines(host, keys)),
  log: log && shorten(withoutSecretLines(log, keys)),
});
