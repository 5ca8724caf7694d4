/** What an agent on a runner is told. A lane's prompt is whole as it comes, and a coding job's gains the rules of the clone. */

import { LIMITS } from '../base/limits.ts';
import { quoted } from '../base/quoting.ts';
import { prompt } from '../prompts/prompt.ts';
import type { Store } from '../store/doc.ts';
import { type Job, type JobSession, readText } from './jobs.ts';

const WORDS_CHARS = 8000;
const HISTORY_CHARS = 150_000;
/** The mark by which a message is found again means nothing to the agent. */
const MARKER = /\n\n\[ja-\w+\]$/;

const rulesOf = ({ kind }: Job) => (kind === 'code' || kind === 'plan' ? prompt(`session-${kind}`) : '');
const joined = (...parts: string[]) => parts.filter(Boolean).join('\n\n');

async function messageOfJob(store: Store, session: string, { message, approves }: Job): Promise<string> {
  return approves ? prompt('session-go-ahead') : (await readText(store, session, message)).replace(MARKER, '');
}

/** The latest exchanges that fit, oldest first. */
async function readHistory(store: Store, session: string, earlier: Job[]): Promise<string> {
  let history = '';
  for (const job of earlier.toReversed()) {
    const [told, said] = await Promise.all([
      messageOfJob(store, session, job),
      readText(store, session, job.end?.words),
    ]);
    const exchange = joined(
      told && `You were told:\n\n${quoted(told, LIMITS.messageChars)}`,
      said && `You answered:\n\n${quoted(said, job.kind === 'plan' ? LIMITS.messageChars : WORDS_CHARS)}`,
    );
    if (history.length + exchange.length > HISTORY_CHARS) break;
    history = joined(exchange, history);
  }
  return history;
}

export async function promptsOf(store: Store, session: JobSession, job: Job, earlier: Job[]) {
  // A job can fail before its conversation has taken in its message, so that is told again.
  const lastHeard = earlier.findLastIndex(({ end }) => !end?.failure);
  const [task, message, history, unheard] = await Promise.all([
    readText(store, session.id, session.prompt),
    messageOfJob(store, session.id, job),
    readHistory(store, session.id, earlier),
    readHistory(store, session.id, earlier.slice(lastHeard + 1)),
  ]);
  const messageAfter = (history: string) =>
    joined(history && prompt('session-history', { history }), message && `## Now\n\n${message}`);
  const brief = joined(task, rulesOf(job), messageAfter(history));
  if (lastHeard < 0) return { prompt: brief, brief };
  const rules = earlier[lastHeard]?.kind === job.kind ? '' : rulesOf(job);
  return { prompt: joined(unheard ? messageAfter(unheard) : message, rules), brief };
}
