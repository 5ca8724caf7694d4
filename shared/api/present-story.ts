import { cut } from '../base/text.ts';
import { codingSessionsOf, type Round, readConversation, readRounds } from '../commands/story.ts';
import { describeBasis } from '../review/basis.ts';
import type { Verdict } from '../review/findings/result.ts';
import { withoutSecretDigests } from '../review/findings/secrets/secret-text.ts';
import { checkOf } from '../review/format/check.ts';
import { readThread, reasonOf } from '../review/records.ts';
import type { Services } from '../services/services.ts';
import { listOverrides, notesOnMerge } from '../task/merging/overrides.ts';
import { tasksOfRun } from '../task/record/stored.ts';
import { hasPassed, type Task } from '../task/record/task.ts';
import { currentReview } from '../task/reviewing/request-review.ts';
import { inboxItem } from './present-inbox.ts';
import { prepareToShow } from './present-wait.ts';
import type { RoundView, StoryView } from './story-view.ts';

/** Lambda answers with 6 MB at most, and escapes the body once more. */
const MOST_RESULT_BYTES = 3_000_000;
const MOST_CONVERSATION_BYTES = 500_000;
const VERDICTS: Record<string, Verdict> = { pass: 'PASS', changes_requested: 'FAIL', inconclusive: 'INCONCLUSIVE' };

const roundView = ({ head, at, attempt, review, result, changes, ci, sessions }: Round, index: number): RoundView => ({
  number: index + 1,
  review: review?.id ?? null,
  pull_request: review?.target.pull ?? null,
  head_sha: head,
  at,
  status: review?.status ?? 'done',
  verdict: result?.verdict ?? VERDICTS[attempt?.status ?? ''] ?? null,
  summary: result?.reasons.join(' ') ?? attempt?.summary ?? (review && reasonOf(review)) ?? '',
  basis: review?.basis ? describeBasis(review.basis) : null,
  result: result ? withoutSecretDigests(result) : null,
  changes: changes ? { from: changes.from, lines: changes.lines ?? null, diff: changes.text ?? '' } : null,
  ci: ci?.map(({ name, state, url }) => ({ name, state, url: url ?? null })) ?? null,
  sessions,
});

/** The latest items stay whole, as far as they fit in `room` bytes. */
function fitLatest<T>(items: T[], room: number, shorten: (item: T) => T): T[] {
  let bytes = 0;
  const fit = (item: T) => {
    const withThis = bytes + Buffer.byteLength(JSON.stringify(item));
    if (withThis > room) return shorten(item);
    bytes = withThis;
    return item;
  };
  return items.toReversed().map(fit).reverse();
}

async function readReceipt(services: Services, task: Task, rounds: Round[]): Promise<StoryView['receipt']> {
  if (task.status !== 'merged') return null;
  const thread = task.pull && (await readThread(services, task.repo, task.pull.number));
  const result = rounds.findLast(({ head, result }) => result && head === task.pull?.head)?.result;
  const check = checkOf(result);
  return {
    head_sha: task.pull?.head ?? null,
    merged_at: task.updatedAt,
    passed_by: (hasPassed(task) && task.passed?.by) || null,
    overrides: listOverrides(task, thread?.value, await currentReview(services, task)),
    method_note: notesOnMerge(task).methodNote ?? null,
    ci_note: notesOnMerge(task).ciNote ?? null,
    check: check ? { ...check, runs: check.runs.map(({ log: _log, ...run }) => run) } : null,
    notices: result?.notices ?? [],
    revert_url: task.revert ?? null,
  };
}

export async function storyView(services: Services, task: Task): Promise<StoryView> {
  const [rounds, turns] = await Promise.all([readRounds(services, task), readConversation(services, task)]);
  const all = (await tasksOfRun(services, task)).map(({ value }) => value);
  const show = await prepareToShow(services, [task]);
  return {
    task: await inboxItem(services, { task: show(task, all), all }),
    rounds: fitLatest(rounds.map(roundView), MOST_RESULT_BYTES, (round) => ({ ...round, result: null, changes: null })),
    conversation:
      turns && fitLatest(turns, MOST_CONVERSATION_BYTES, (turn) => ({ ...turn, text: cut(turn.text, 200) })),
    sessions: {
      coding: codingSessionsOf(task).length,
      review: rounds.reduce((sum, { sessions }) => sum + sessions, 0),
    },
    receipt: await readReceipt(services, task, rounds),
  };
}
