import { isDeepStrictEqual } from 'node:util';
import type { Services } from '../services/services.ts';
import { CHECK, hasSession } from '../settings/lane-kinds.ts';
import type { Doc } from '../store/doc.ts';
import { fitWait, needsPerson, type Wait } from '../waits/wait.ts';
import { decideBackoff, fallbackSeconds, runStep, type StepResult } from '../worker/run-step.ts';
import type { Assignment, LaneStep, Progress, ReviewStep } from '../worker/steps.ts';
import {
  attemptCause,
  awaitsCheck,
  describeProgress,
  hasBegun,
  newAttempt,
  noteProgress,
  readLane,
  readLanes,
  routeLane,
} from './lanes/lane.ts';
import { AnyLaneName, type Lane, needsPin, type Review, reviews } from './records.ts';
import { wakeRequester } from './request.ts';

type ReviewOperation = (services: Services, doc: Doc<Review>) => Promise<undefined>;
export type LaneOperation = (services: Services, review: Review, doc: Doc<Lane>) => Promise<void>;
/** One that may know how long to wait before its next try. */
export type PacedLaneOperation = (...args: Parameters<LaneOperation>) => Promise<{ seconds?: number }>;

async function routeReview(services: Services, review: Review): Promise<{ next: ReviewStep | 'done'; lanes: Lane[] }> {
  if (review.settled) return { next: 'done', lanes: [] };
  if (review.status === 'running' && needsPin(review)) return { next: 'pin', lanes: [] };
  const mayRun = (lane: Doc<Lane>) =>
    !awaitsCheck(review) || lane.value.name === CHECK || (hasBegun(lane) && hasSession(lane.value.name));
  const lanes = (await readLanes(services, review))
    .filter(mayRun)
    .map(({ value }) => value)
    .filter((lane) => routeLane(review, lane) !== 'done');
  if (lanes.length > 0) return { next: 'lanes', lanes };
  return { next: review.status === 'running' ? 'gate' : 'publish', lanes };
}

/** Runs `operation` if the review still needs that step. Every execution starts at `pin`, which routes a resumed review onwards. */
export const reviewStep =
  (step: ReviewStep, operation: ReviewOperation) => async (services: Services, assignment: Assignment) => {
    let mapItems: Progress<LaneStep>[] = [];
    const progress = await runStep(services, assignment, async (): Promise<StepResult<ReviewStep>> => {
      const doc = await reviews.read(services, assignment.subject);
      if (!doc) return { next: 'done', status: 'deleted' };
      const worked = (await routeReview(services, doc.value)).next === step;
      const backoff = worked ? await tryOperation(services, doc, operation) : undefined;
      const seconds = backoff?.seconds ?? services.settings.poll_seconds;

      const review = doc.value;
      const { next, lanes } = await routeReview(services, review);
      const common = { ...assignment, wait: 'none', waitSeconds: 0, wakeSeq: 0, reason: '' } as const;
      mapItems = lanes.map((lane) => ({
        ...common,
        lane: lane.name,
        next: routeLane(review, lane),
        status: describeProgress(lane),
      }));
      return {
        next,
        worked,
        reason: backoff?.reason,
        status: review.verdict ?? review.status,
        ...(next === step && { wait: { kind: 'timer', seconds } }),
      };
    });
    return progress.next === 'lanes' ? { ...progress, lanes: mapItems } : progress;
  };

/** A running review shows an outside failure as its wait, until the operation gets through. */
async function tryOperation(services: Services, doc: Doc<Review>, operation: ReviewOperation) {
  const show = async (wait?: Wait) => {
    if (doc.value.status === 'running' && !isDeepStrictEqual(doc.value.wait, wait))
      await doc.save({ ...doc.value, wait });
  };
  try {
    await operation(services, doc);
  } catch (error) {
    const backoff = decideBackoff(services, error);
    await show(fitWait(backoff.wait));
    return backoff;
  }
  await show(undefined);
}

/** Reviews can share a lane, and only an attempt's owner may abandon it. So a review takes it over before it creates a session. */
const needsOwnAttempt = (review: Review, { value: lane, isStored }: Doc<Lane>) =>
  !isStored ||
  lane.end !== undefined ||
  (lane.review !== review.id && hasSession(lane.name) && !lane.intents[attemptCause(lane, 'create')]);

/** Runs `operation` if the lane still needs that step. `lane-abandon` runs whatever the lane was doing. */
export const laneStep =
  (step: LaneStep | 'lane-abandon', operation: LaneOperation | PacedLaneOperation) =>
  (services: Services, assignment: Assignment) =>
    runStep(services, assignment, async function work(): Promise<StepResult<LaneStep>> {
      const review = (await reviews.read(services, assignment.subject))?.value;
      if (!review?.laneKey) return { next: 'done', status: 'deleted' };
      const doc = await readLane(services, review, AnyLaneName.parse(assignment.lane));
      const due = routeLane(review, doc.value);
      const worked = due === step || (step === 'lane-abandon' && due !== 'done');
      if (worked && needsOwnAttempt(review, doc)) {
        await doc.save(doc.value.end ? newAttempt(doc.value, review) : { ...doc.value, review: review.id });
        // Read the review again: a cancel that came before this save must be seen, and a later one will find the attempt.
        return work();
      }
      const heldUpBy = doc.value.wait;
      let seconds: number | undefined;
      try {
        const pace = worked && (await operation(services, review, doc));
        if (pace) seconds = pace.seconds;
      } catch (error) {
        const backoff = decideBackoff(services, error);
        seconds = backoff.seconds;
        await noteProgress(doc, backoff.wait);
      }
      if (!isDeepStrictEqual(doc.value.wait, heldUpBy)) await wakeRequester(services, review);

      const next = routeLane(review, doc.value);
      seconds ??= needsPerson(doc.value.wait) ? fallbackSeconds(services) : services.settings.poll_seconds;
      return {
        next,
        worked,
        status: doc.value.end?.outcome ?? describeProgress(doc.value),
        ...(next === step && { wait: { kind: 'timer', seconds } }),
      };
    });
