/** Keeps secrets out of text that a program printed or an agent wrote. */

import type { Keys } from '../../../base/keys.ts';
import { redact } from '../../../base/keys.ts';
import { printable } from '../../../base/text.ts';
import { findSecrets, maskSecrets } from '../../scanner/secrets.ts';

const HIDDEN = '[redacted]';

/** Forms that a log has and source code seldom does: an address with a password, a header, and a printed variable. */
const CREDENTIAL =
  /(:\/\/[^\s:/@]{0,100}:)[^\s/@]{1,300}(?=@)|(\bauthorization["']?: ?["']?)[^\n]+|((?:token|secret|password|api_?key)["']? ?[:=] ?["']?)(?=\S{0,100}\d)[\w+/=.~-]{12,}/gi;

/** For a log. A whole line goes, since a rule may match just a key's start. */
export function withoutSecretLines(raw: string, keys: Keys): string {
  const text = redact(printable(raw), keys);
  const lines = text.split('\n');
  for (const { line, endLine } of findSecrets('ci.log', text)) lines.fill(HIDDEN, line - 1, endLine);
  return lines.join('\n').replace(CREDENTIAL, `$1$2$3${HIDDEN}`);
}

/** For prose, where a line may be a whole answer. Only what the first pass leaves costs its line. */
export const maskCredentials = (raw: string, keys: Keys): string =>
  withoutSecretLines(maskSecrets(redact(printable(raw), keys)), keys);
