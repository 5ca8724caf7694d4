import pMap from 'p-map';
import type { Activity } from '../agents/agent.ts';
import { withDeadline } from '../base/deadline.ts';
import { ServiceError } from '../base/errors.ts';
import { iso, SECOND } from '../base/time.ts';
import { describeDifferences } from '../review/change/differences.ts';
import { type Answers, withAnswers } from '../review/findings/answers.ts';
import type { ReviewResult } from '../review/findings/result.ts';
import { readLanes } from '../review/lanes/lane.ts';
import { findReview, type Lane, type Review, readPinnedChange, readThread, resultOf } from '../review/records.ts';
import { maskSecrets } from '../review/scanner/secrets.ts';
import type { Services } from '../services/services.ts';
import { isAgentLane } from '../settings/lane-kinds.ts';
import { authorAgent } from '../task/record/author.ts';
import { type ReviewAttempt, reviewIdsOf } from '../task/record/parts/reviewing.ts';
import type { Task } from '../task/record/task.ts';

/** Each costs a read of its diff and of GitHub, so only this many of the latest rounds show their changes and CI. */
const MOST_DETAILED = 10;
const MOST_DIFFERING_LINES = 400;
/** The story is worth showing without CI or the conversation, so GitHub and the agent get little time. */
const OUTSIDE_WAIT_MS = 4 * SECOND;

/** One review of a task, or one verdict of a review that has had several. Where its id was not kept, all that is known is the `attempt`. */
export interface Round {
  head: string;
  at: string;
  attempt?: ReviewAttempt;
  review?: Review;
  result?: ReviewResult;
  changes?: { from: string; lines?: number; text?: string };
  ci?: Awaited<ReturnType<typeof readChecks>>;
  sessions: number;
}

export interface Turn {
  at: string;
  kind: Exclude<Activity['kind'], 'progress' | 'completed' | 'other'> | 'fix_request';
  text: string;
}

/** A review that was taken up again, as by a dismissal, is listed as it stood at each verdict. The task's own stays last. */
function inRounds(reviews: Review[]): Review[] {
  const all = reviews.flatMap((review) => [
    ...(review.pastResults ?? []).map((past): Review => ({ ...review, ...past, status: 'done' })),
    review,
  ]);
  return [...all.slice(0, -1).sort((a, b) => a.changedAt - b.changedAt), ...all.slice(-1)];
}

/** A review for each round whose review is `known`, and the summaries of the others. */
async function listRounds(services: Services, task: Task) {
  const read = async (id: string) => (await findReview(services, task.repo, id)) ?? [];
  const known = inRounds((await pMap(reviewIdsOf(task), read, { concurrency: 16 })).flat());
  const summaries = task.history
    .filter(({ head_sha }) => !known.some(({ target }) => target.head === head_sha))
    .map((attempt) => ({ head: attempt.head_sha, at: attempt.created_at, attempt, sessions: 0 }));
  return { known, summaries };
}

export async function countRounds(services: Services, task: Task): Promise<number> {
  const { known, summaries } = await listRounds(services, task);
  return known.length + summaries.length;
}

/** The task's rounds, oldest first, across all of its pull requests. */
export async function readRounds(services: Services, task: Task): Promise<Round[]> {
  const { known, summaries } = await listRounds(services, task);
  const results = await pMap(known, (review) => (review.status === 'done' ? resultOf(services, review) : undefined), {
    concurrency: 8,
  });
  const rounds = await pMap(
    known,
    async (review, index): Promise<Round> => {
      const { head } = review.target;
      const result = results[index];
      const answers = result && (await readAnswers(services, review, result, known[index + 1], results[index + 1]));
      const isDetailed = index >= known.length - MOST_DETAILED;
      const previous = known[index - 1];
      return {
        head,
        at: iso(review.changedAt),
        review,
        result: result && withAnswers(withoutAnswers(result), answers),
        changes:
          isDetailed && previous && previous.id !== review.id
            ? await readChanges(services, previous, review)
            : undefined,
        ci: isDetailed ? await readChecks(services, task.repo, head) : undefined,
        sessions: await countSessions(services, review, known),
      };
    },
    { concurrency: MOST_DETAILED },
  );
  return [...summaries, ...rounds];
}

const withoutAnswers = (result: ReviewResult): ReviewResult => ({
  ...result,
  findings: result.findings.map((one) => ({ ...one, answer: undefined })),
  earlier: result.earlier.map((one) => ({ ...one, answer: undefined })),
});

/**
 * What the agent answered to this review. A pull request keeps only the latest answers, but each review holds those that it was shown:
 * so they are the ones that the next review was shown, and this one was not.
 */
async function readAnswers(
  services: Services,
  review: Review,
  result: ReviewResult,
  next: Review | undefined,
  nextResult: ReviewResult | undefined,
): Promise<Answers> {
  const { repo, pull } = review.target;
  const answersIn = ({ earlier }: ReviewResult) =>
    Object.fromEntries(earlier.flatMap(({ id, answer }) => (answer ? [[id, answer] as const] : [])));
  const after =
    nextResult && next?.target.pull === pull
      ? { general: next?.authorSaid, byFinding: answersIn(nextResult), agent: next?.saidBy }
      : (await readThread(services, repo, pull ?? 0)).value.answers;
  const before = answersIn(result);
  return {
    agent: after?.agent,
    general: after?.general === review.authorSaid ? undefined : after?.general,
    byFinding: Object.fromEntries(Object.entries(after?.byFinding ?? {}).filter(([id, text]) => before[id] !== text)),
  };
}

async function readChanges(services: Services, previous: Review, review: Review): Promise<Round['changes']> {
  if (!previous.pinned || !review.pinned) return;
  const readShown = async (one: Review) => {
    const { diff, blobs = [] } = await readPinnedChange(services, one);
    return { diff: maskSecrets(diff), blobs };
  };
  const [before, after] = await Promise.all([readShown(previous), readShown(review)]);
  return { from: previous.target.head, ...describeDifferences(before, after, MOST_DIFFERING_LINES) };
}

async function unlessSlow<T>(read: () => Promise<T>): Promise<T | undefined> {
  try {
    return await withDeadline(OUTSIDE_WAIT_MS, read);
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
  }
}

const readChecks = (services: Services, repo: string, head: string) =>
  unlessSlow(() => services.github(repo).checks(head));

/**
 * Reviews of one change share their lanes, and the one that began a lane's latest attempt pays for them all:
 * for that attempt in the round that it ended in, and for the others in its first.
 */
async function countSessions(services: Services, review: Review, all: Review[]): Promise<number> {
  const rounds = all.filter(({ id }) => id === review.id);
  const roundOf = ({ end }: Lane) => rounds.find(({ changedAt }) => end && end.at <= changedAt) ?? rounds.at(-1);
  const lanes = (await readLanes(services, review)).map(({ value }) => value);
  return lanes
    .filter((lane) => isAgentLane(lane.name) && lane.review === review.id)
    .map((lane) => (review === rounds[0] ? lane.attempt - 1 : 0) + (lane.session && review === roundOf(lane) ? 1 : 0))
    .reduce((sum, sessions) => sum + sessions, 0);
}

/** Oldest first. An imported task has a session that we did not create. */
export function codingSessionsOf({ intents, session }: Task): string[] {
  const created = Object.entries(intents).flatMap(([cause, intent]) => (cause.startsWith('create:') ? intent : []));
  return [...new Set([...created.sort((a, b) => a.at - b.at).map(({ result }) => result), session?.id])].flatMap(
    (id) => id ?? [],
  );
}

/** What the task's sessions said and were told, oldest first. Null if the agent could not be asked. */
export async function readConversation(services: Services, task: Task): Promise<Turn[] | null> {
  const read = async (session: string) => authorAgent(services, task).listActivities(session);
  const sessions = await unlessSlow(() => pMap(codingSessionsOf(task), read, { concurrency: 4 }));
  return sessions?.flat().flatMap((activity) => turnOf(task, activity) ?? []) ?? null;
}

function turnOf({ intents }: Task, { kind, time, text }: Activity): Turn | undefined {
  if (kind === 'progress' || kind === 'completed' || kind === 'other') return;
  const [cause, sent] = Object.entries(intents).find(([, { marker }]) => text.endsWith(`[${marker}]`)) ?? [];
  const words = sent ? text.replace(`[${sent.marker}]`, '').trimEnd() : text;
  return {
    at: iso(Date.parse(time)),
    kind: cause?.startsWith('fix:') ? 'fix_request' : kind,
    text: maskSecrets(words),
  };
}
