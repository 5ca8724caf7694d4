import type { CommentVerb } from '../base/actions.ts';
import { cut } from '../base/text.ts';

export type CommentCommand =
  | { verb: 'help' }
  | { verb: 'pause' }
  | { verb: 'resume' }
  | { verb: 'status' }
  | { verb: 'review' | 'approve' | 'retry' | 'cancel' | 'revert' }
  | { verb: 'pass' | 'merge' | 'release'; head?: string }
  | { verb: 'send'; message: string }
  | { verb: 'dismiss'; finding: string; reason: string; always?: true };

export const HELP =
  'The commands are: review, approve, send MESSAGE, pass [SHA], dismiss FINDING [--always] REASON, release [SHA], merge [SHA], revert, retry, cancel, status, pause and resume. Write one at the very start of a comment.';

/**
 * A command must start the comment, so that neither a quoted command nor one of our own comments is run.
 * One with words that it does not take ("merge when CI is green") gets the help instead.
 */
export function parseCommentCommand(comment: string): CommentCommand | undefined {
  const match = /^\/jules-agent(?![^\s])[ \t]*(\S*)(.*)$/is.exec(comment.trim());
  if (!match) return;
  const [verb, after] = [match[1]?.toLowerCase() ?? '', match[2] ?? ''];
  const read = Object.entries(READERS).find(([name]) => name === verb)?.[1];
  return read?.(after.split(/[\r\n]/, 1)[0]?.trim() ?? '', after) || { verb: 'help' };
}

/** Is given the rest of the verb's line, and all that follows the verb. */
type Reader = (sameLine: string, after: string) => CommentCommand | false;

const alone =
  (command: CommentCommand): Reader =>
  (sameLine) =>
    !sameLine && command;
const withHead =
  (verb: 'pass' | 'merge' | 'release'): Reader =>
  (head) =>
    /^([0-9a-f]{7,64})?$/i.test(head) && { verb, head: head || undefined };

const READERS: Record<CommentVerb | 'status' | 'pause' | 'resume', Reader> = {
  review: alone({ verb: 'review' }),
  approve: alone({ verb: 'approve' }),
  retry: alone({ verb: 'retry' }),
  cancel: alone({ verb: 'cancel' }),
  status: alone({ verb: 'status' }),
  pause: alone({ verb: 'pause' }),
  resume: alone({ verb: 'resume' }),
  pass: withHead('pass'),
  merge: withHead('merge'),
  release: withHead('release'),
  revert: alone({ verb: 'revert' }),
  send: (_sameLine, after) => after.trim() !== '' && { verb: 'send', message: after.trim() },
  dismiss: (_sameLine, after) => parseDismiss(after),
};

/** The flag counts before or after the id, or at the very end. Within the reason it is only a word. */
const ALWAYS = /(?<=^(?:[ \t]{1,9}\S{1,66})?[ \t]{0,9})[ \t]--always(?!\S)|[ \t]--always$/i;

function parseDismiss(words: string): CommentCommand {
  const rest = words.replace(ALWAYS, '');
  const [, finding, reason] = /^[ \t]+`?([\w-]{1,64})`?\s+(?:--reason\b=?)?(.*)$/s.exec(rest) ?? [];
  if (!finding || !reason?.trim()) return { verb: 'help' };
  return { verb: 'dismiss', finding, reason: cut(reason.trim(), 500), ...(rest !== words && { always: true }) };
}
