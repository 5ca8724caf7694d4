import type { Services } from '../services/services.ts';
import { CHECK, isAgentLane, isFollowUp } from '../settings/lane-kinds.ts';
import type { Doc } from '../store/doc.ts';
import { putLarge } from '../store/large.ts';
import { describeBasis } from './basis.ts';
import { failsCheck, LANES_NOT_STARTED, noticesOfCheck } from './check/judge-runs.ts';
import { fellShort, isSecurityRefusal, isTrusted, type LaneResult, type ReviewResult } from './findings/result.ts';
import { liftStanding } from './findings/rounds/standing.ts';
import { idsShown } from './lanes/earlier.ts';
import { awaitsCheck, hasBegun, readCheckResult, readLaneResults, readLanes } from './lanes/lane.ts';
import { type Review, readPinnedChange, readThread, resultOf, reviewPartition, reviewSubject } from './records.ts';
import { gatherAndJudge } from './stages/evidence.ts';
import { noteStandingUsed, readStandingAt, standingUsedIn } from './standing.ts';

/** The thread lists this many ids, by which `dismiss` finds a finding without being told the pull request. */
const MOST_INDEXED = 500;

/** The `gate` step: verifies what the lanes found against the pinned commit, and stores the verdict. */
export async function gate(services: Services, doc: Doc<Review>): Promise<undefined> {
  if (awaitsCheck(doc.value)) await followCheck(services, doc);
  const review = doc.value;
  const { repo, pull, head } = review.target;
  const own = await readLaneResults(services, review);
  if (!own || awaitsCheck(review)) return;
  // The requester verifies the reports on an unpushed change, and judges it.
  if (review.unpushed) {
    await doc.save({ ...review, status: 'done', wait: undefined, changedAt: Date.now() });
    return;
  }
  // With nothing to build on, it is pinned as a full review, which inherits what the follow-up lane found.
  if (own.some((lane) => isFollowUp(lane.name) && !isTrusted(lane))) {
    await doc.save({ ...review, previous: undefined, stage: 'outdated' });
    return;
  }
  const pinned = await readPinnedChange(services, review);
  const { coverage, change = head, earlier, facts, problems, carried, notices = [], doubts = [] } = pinned;
  const stopped = review.check?.stopsAgents ? review.check : undefined;
  const lanes = [...(stopped ? [] : (carried?.lanes ?? [])), ...own];
  // A security lane's refusal is excused only if the scanner covers the change, so it is added and run first.
  if (!review.lanes.includes('scanner') && lanes.some(isSecurityRefusal)) {
    await doc.save({ ...review, lanes: [...review.lanes, 'scanner'] });
    return;
  }

  const thread = pull ? await readThread(services, repo, pull) : undefined;
  // An earlier finding has been dismissed since the pin. Only the pin moves a dismissal to its code's place in this commit.
  if (thread?.value.judged !== review.id && earlier.some((old) => !old.dismissed && thread?.value.dismissals[old.id])) {
    await doc.save({ ...review, stage: 'outdated' });
    return;
  }
  const standing = await readStandingAt(services, review.target);
  const judged = await gatherAndJudge(services.github(repo), review.target, {
    commit: head,
    lanes,
    coverage,
    change,
    earlier: earlier.map(liftStanding),
    // Nothing has looked at a change that could not be read, so nothing is cleared by that.
    facts: problems.length > 0 ? undefined : facts,
    notices: [...noticesOfCheck(lanes), ...notices],
    problems: [...problems, ...doubts, ...listUnmetLanes(review, lanes), ...(stopped ? [LANES_NOT_STARTED] : [])],
    shown: idsShown(carried?.shownFindings ?? earlier),
    lastJudged: thread?.value.judged === review.id ? (await resultOf(services, review))?.findings : undefined,
    dismissals: thread?.value.dismissals,
    standing: standing.map(({ value }) => value),
  });
  // A person has dismissed the check's failure.
  if (stopped && !judged.findings.some(({ blocks, lanes }) => blocks && lanes.includes(CHECK))) {
    await doc.save({ ...review, check: { ...stopped, stopsAgents: false } });
    return;
  }
  const reasons =
    review.basis && !stopped ? judged.reasons.toSpliced(1, 0, describeBasis(review.basis)) : judged.reasons;
  const result = await scoreFindings(services, { ...judged, reasons });

  const used = standingUsedIn(result);
  if (pull) await noteStandingUsed(standing, used, pull);
  const stored = await putLarge(services, reviewPartition(reviewSubject(review)), result);
  const findings = [...result.findings, ...result.earlier].slice(0, MOST_INDEXED).map(({ id }) => id);
  await thread?.update((value) =>
    value.review === review.id
      ? { ...value, judged: review.id, findings, standing: used, unjudged: undefined }
      : undefined,
  );
  await doc.save({
    ...review,
    status: 'done',
    verdict: result.verdict,
    readBy: review.nextAgents && listReaders(lanes),
    result: stored,
    wait: undefined,
    changedAt: Date.now(),
  });
  services.log('info', `The verdict is ${result.verdict}`, { repo, review: review.id, task: review.task });
}

/** Agents' lanes that have begun go on whatever the check says, since they must be ended and may have found something. */
async function followCheck(services: Services, doc: Doc<Review>): Promise<undefined> {
  const review = doc.value;
  const result = await readCheckResult(services, review);
  if (!result || !review.check) return;
  const ofAgents = (await readLanes(services, review)).filter(({ value }) => isAgentLane(value.name));
  const stopsAgents = failsCheck(result) && ofAgents.length > 0 && !ofAgents.some(hasBegun);
  await doc.save({ ...review, check: { ...review.check, stopsAgents } });
}

const listReaders = (lanes: LaneResult[]): string[] =>
  [...new Set(lanes.flatMap((lane) => (isAgentLane(lane.name) && isTrusted(lane) && lane.by) || []))].sort();

/** Another lane can stand in for a security lane, and the requester can supply that one. So nothing stands in for a required lane. */
const listUnmetLanes = ({ required = [], check }: Review, lanes: LaneResult[]): string[] =>
  required
    .filter((name) => (name === CHECK && !check) || fellShort(name, lanes))
    .map((name) => `The ${name} lane is in the operator's required_lanes, so only a person's pass stands in for it.`);

async function scoreFindings({ keys, settings }: Services, result: ReviewResult): Promise<ReviewResult> {
  const apiKey = (await keys.read()).typesafe_api_key;
  if (!apiKey) return result;
  const { scoreWithJev } = await import('./findings/jev.ts');
  return scoreWithJev(result, { apiKey, model: settings.jev_model, baseUrl: settings.jev_base_url });
}
