import { digest } from '../base/ids.ts';
import type { Services } from '../services/services.ts';
import { JULES } from '../settings/agents.ts';
import { agentOfLane, CHECK, isAgentLane } from '../settings/lane-kinds.ts';
import { lanesOf, type ReviewPolicy, reviewersOf } from '../settings/policy.ts';
import { withRequiredLanes } from '../settings/required-lanes.ts';
import type { Settings } from '../settings/settings.ts';
import type { Doc } from '../store/doc.ts';
import { putLarge } from '../store/large.ts';
import { addToOpenWork, wake } from '../worker/workers.ts';
import { mayAwaitPrevious, readPrevious, shouldGoOn } from './basis.ts';
import { endReview } from './end.ts';
import {
  agentInKeys,
  type Review,
  readThread,
  reviewPartition,
  reviewSubject,
  reviews,
  type Target,
  type Thread,
} from './records.ts';
import { listStandalone } from './standalone.ts';
import type { UnpushedChange } from './unpushed.ts';

export interface ReviewRequest
  extends Pick<Review, 'owner' | 'task' | 'sessionBase' | 'full' | 'authorSaid' | 'saidBy' | 'background'> {
  target: Target;
  policy: ReviewPolicy;
  goal: string;
  /** The idempotency key of a person's request, which also starts again the lanes that did not complete. */
  renewKey?: string;
  unpushed?: UnpushedChange;
}

const MOST_PAST_RESULTS = 20;

const withLastResult = ({ status, result, changedAt, pastResults }: Review) =>
  status === 'done' && result ? [...(pastResults ?? []), { result, changedAt }].slice(-MOST_PAST_RESULTS) : pastResults;

const reopenReview = (review: Review): Review => ({
  ...review,
  pastResults: withLastResult(review),
  status: 'running',
  verdict: undefined,
  reason: undefined,
  wait: undefined,
  settled: undefined,
  changedAt: Date.now(),
});

/** Tells whoever asked for the review, and waits for it, that there is news. */
export async function wakeRequester(services: Services, { task, target }: Review): Promise<void> {
  if (task) await wake(services, { kind: 'task', repo: target.repo, id: task });
}

/** The review that a request would start. Its id is a digest of what is asked, so a repeat finds the first. */
function draftReview(
  { target, policy: chosen, goal: _stored, unpushed, renewKey, ...asked }: ReviewRequest,
  settings: Settings,
): Review {
  // A review of an unpushed change passes nothing, so no lane is required of it.
  const policy = unpushed ? chosen : withRequiredLanes(chosen, settings);
  const required = unpushed ? [] : settings.required_lanes.toSorted();
  const { repo, pull, head, baseBranch, mergeBase, whole } = target;
  const lanes = lanesOf(policy).filter((name) => name !== CHECK);
  const tool = lanes.includes('tool') ? policy.review_tool : undefined;
  const needsReviewer = lanes.some((name) => isAgentLane(name) && !agentOfLane(name));
  const [agent = JULES, ...nextAgents] = needsReviewer ? reviewersOf(policy) : [];
  const reviewers = agentInKeys({ agent, nextAgents });
  const ignore = policy.review_ignore;
  const question = digest(
    repo,
    pull ?? target.branch,
    head,
    baseBranch,
    mergeBase,
    whole,
    lanes.toSorted(),
    tool,
    ignore,
    asked.task,
    ...required,
    ...(reviewers ? [{ agent: reviewers }] : []),
    ...(asked.full ? [renewKey] : []),
    ...(unpushed ? [unpushed.diff, unpushed.instructions] : []),
  );
  return {
    ...asked,
    id: `rev_${question.slice(0, 16)}`,
    target,
    lanes,
    ...(required.length > 0 && { required }),
    tool,
    agent,
    ...(nextAgents.length > 0 && { nextAgents }),
    ignore,
    followUpLines: policy.follow_up_lines,
    // `requestReview` stores the text, and puts its digest here.
    goal: '',
    status: 'running',
    stage: 'new',
    renewal: renewKey === undefined ? undefined : { key: renewKey, isDue: true },
    changedAt: Date.now(),
  };
}

/** The review as it stands once it has been asked for. Undefined if the stored one already answers the request. */
function askAgain(review: Review, draft: Review, thread: Thread | undefined): Review | undefined {
  const { id, previous = review.previous, followUpLines } = draft;
  const renewal = draft.renewal && draft.renewal.key !== review.renewal?.key && { renewal: draft.renewal };
  const overtaken = [thread?.judged ?? id, ...(thread?.unjudged ?? [])].some((other) => other !== id);
  if (review.status === 'running') return renewal ? { ...reopenReview(review), ...renewal } : undefined;
  if (review.status === 'done' && !overtaken && !renewal) return undefined;
  return { ...reopenReview(review), ...renewal, previous, followUpLines, stage: 'outdated' };
}

async function draftOnThread(services: Services, asked: ReviewRequest) {
  const draft = draftReview(asked, services.settings);
  const { repo, pull } = draft.target;
  const thread = pull ? await readThread(services, repo, pull) : undefined;
  const latest = thread?.value.review;
  return { thread, draft: { ...draft, previous: latest === draft.id ? undefined : latest } };
}

/** What `requestReview` would store. */
export async function previewRequest(services: Services, asked: ReviewRequest): Promise<Review> {
  const { draft, thread } = await draftOnThread(services, asked);
  const stored = (await reviews.read(services, reviewSubject(draft)))?.value;
  return stored ? (askAgain(stored, draft, thread?.value) ?? stored) : draft;
}

/** A repeated request adopts the review that is running or done. */
export async function requestReview(services: Services, asked: ReviewRequest): Promise<Review> {
  const { draft, thread } = await draftOnThread(services, asked);
  const subject = reviewSubject(draft);
  const { repo, id } = subject;

  await addToOpenWork(services, subject);
  if (!asked.unpushed) await listStandalone(services, draft);
  const doc = await reviews.create(services, subject, {
    ...draft,
    goal: await putLarge(services, reviewPartition(subject), asked.goal),
    unpushed: asked.unpushed && (await putLarge(services, reviewPartition(subject), asked.unpushed)),
  });
  await doc.update((review) => askAgain(review, draft, thread?.value));
  const previous = await readPrevious(services, doc.value);
  const goesOn = previous && (await shouldGoOn(services, previous, doc.value));

  // A pull request has one live review, which may wait for the previous one.
  let replaced: string | undefined;
  await thread?.update((value) => {
    replaced = value.review;
    return replaced === id && !value.passed ? undefined : { ...value, review: id, passed: undefined };
  });
  // A repeat of a request that was cut short finds itself as the latest.
  if (replaced === id && mayAwaitPrevious(doc.value)) replaced = previous?.id;
  if (replaced && !(goesOn && replaced === previous.id))
    await endReview(services, { repo, id: replaced }, 'cancelled', 'A newer review took its place.', id);
  if (!doc.value.settled) await wake(services, subject);
  return doc.value;
}

/** Has a review judged again after its dismissals changed. The caller wakes its worker. */
export async function reopenForGate(services: Services, doc: Doc<Review>): Promise<void> {
  await addToOpenWork(services, reviewSubject(doc.value));
  await listStandalone(services, doc.value);
  // A gate that is running has read the old dismissals. This write makes it start over.
  await doc.update((review) => (review.status === 'done' ? reopenReview(review) : review));
}
