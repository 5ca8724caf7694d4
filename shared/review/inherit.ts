import type { Services } from '../services/services.ts';
import { withAnswer } from './findings/answers.ts';
import { type Finding, isBlocking } from './findings/result.ts';
import { carryAgain, carryOver, isSevere, markDismissed } from './findings/rounds/rounds.ts';
import { liftStanding, markStanding } from './findings/rounds/standing.ts';
import { agentsOfReview, laneTraits, sessionAgent } from './lanes/agents.ts';
import { readEndedLanes, readLanes, routeLane } from './lanes/lane.ts';
import { findReview, type Lane, type Review, readPinnedChange, readThread, type Target } from './records.ts';
import { gatherAndJudge } from './stages/evidence.ts';
import { followDismissed } from './stages/follow-dismissed.ts';
import { hasFailure } from './stages/judge-corners.ts';
import { readStandingAt } from './standing.ts';
import { readJudged } from './upgrade/judged.ts';

/** What a review inherits from those before it on the same pull request. */

async function readHistory(services: Services, review: Review) {
  const { repo, pull } = review.target;
  const thread = pull ? (await readThread(services, repo, pull)).value : undefined;
  const read = (id: string) => findReview(services, repo, id);
  const others = await Promise.all((thread?.unjudged ?? []).filter((id) => id !== review.id).map(read));
  const judged = (thread?.judged && (await read(thread.judged))) || review;
  // The gate tells the thread before it stores its verdict, and the review may have been cancelled in between.
  const cutShort = judged.id !== review.id && !judged.result ? [judged] : [];
  return {
    judged,
    unjudged: [...cutShort, ...others.filter((other) => other !== undefined)],
    dismissals: thread?.dismissals ?? {},
    answers: thread?.answers,
  };
}

/** Whether a cancelled review is still ending its lanes. Their findings are stored only then, and this review inherits them. */
export async function awaitsEarlierLanes(services: Services, review: Review): Promise<boolean> {
  const agents = agentsOfReview(review);
  for (const other of (await readHistory(services, review)).unjudged) {
    if (other.settled || other.status === 'running') continue;
    // Work moves to another agent when the old one no longer answers, and then its lanes cannot be ended.
    const isLost = (lane: Lane) =>
      agents.length > 0 &&
      !agents.includes(sessionAgent(other, lane)) &&
      laneTraits(other, lane).mayBeGone &&
      lane.wait;
    const lanes = await readLanes(services, other);
    if (lanes.some(({ value }) => routeLane(other, value) !== 'done' && !isLost(value))) return true;
  }
  return false;
}

/** The findings that the last verdict hands on, and the severe ones of reviews that have reached none since. */
export async function inheritFindings(services: Services, review: Review) {
  const { judged, unjudged, dismissals, answers } = await readHistory(services, review);
  const mark = <T extends Finding>(one: T): T => ({ ...one, ...markDismissed(liftStanding(one), dismissals[one.id]) });
  // A review with a basis may be given another when it is pinned again, and so other lanes.
  const rereadsLanes = ({ id }: Review) => id === review.id && !review.basis;
  const { pinned, result, change } = await readJudged(services, judged, dismissals);
  let earlier: Finding[] = [];
  if (result) {
    const carry = rereadsLanes(judged) ? carryAgain : carryOver;
    earlier = carry({ ...result, findings: result.findings.map(mark), earlier: result.earlier.map(mark) }, change);
  }
  for (const other of [...unjudged, review].filter((one) => one.pinned)) {
    earlier = await addUnjudged(services, other, earlier, rereadsLanes(other));
  }
  const { repo, head } = review.target;
  earlier = await followDismissed(services.github(repo), judged.target.head, head, earlier.map(mark));
  const standing = earlier.length > 0 ? (await readStandingAt(services, review.target)).map(({ value }) => value) : [];
  const { watched = [], blobs } = pinned ?? {};
  /** The first of the heads since the last verdict that had a blocker or a red check. */
  async function findFailed(): Promise<Target | undefined> {
    for (const { id, target } of [judged, ...unjudged].filter((one) => one.target.head !== head)) {
      if (id === judged.id && result && hasFailure(result)) return target;
      const checks = await services.github(repo).checks(target.head);
      if (checks.some(({ state }) => state === 'failure')) return target;
    }
  }
  return {
    judged,
    findFailed,
    earlier: earlier.map((old) => withAnswer(markStanding(old, standing), answers)),
    lastRound: { blobs, watched: watched.filter(({ finding }) => !dismissals[finding.id]) },
  };
}

/**
 * Adds the severe findings of a review that reached no verdict, and clears none. When that is the current review
 * (`isOwn`), its completed lanes are left out, because its gate will read them again.
 */
async function addUnjudged(services: Services, review: Review, carried: Finding[], isOwn: boolean): Promise<Finding[]> {
  const { earlier: inherited, coverage, change } = await readPinnedChange(services, review);
  const known = new Set(carried.map(({ id }) => id));
  const earlier = [...carried, ...inherited.map(liftStanding).filter((old) => isSevere(old) && !known.has(old.id))];

  const lanes = (await readEndedLanes(services, review)).filter(
    ({ outcome, findings }) => findings.some(isBlocking) && !(isOwn && outcome === 'COMPLETED'),
  );
  if (lanes.length === 0) return earlier;

  const { target } = review;
  const { findings } = await gatherAndJudge(services.github(target.repo), target, { lanes, earlier, coverage, change });
  return carryOver(
    { findings: findings.filter(isSevere), earlier: earlier.map((old) => ({ ...old, state: 'open' })) },
    change,
  );
}
