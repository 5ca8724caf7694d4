import type { ChargeTask } from '../../agents/usage/runs.ts';
import { failedWith, isPermanent, UserError } from '../../base/errors.ts';
import { MINUTE, since } from '../../base/time.ts';
import type { Services } from '../../services/services.ts';
import { isAgentLane } from '../../settings/lane-kinds.ts';
import { retryOnConflict } from '../../store/doc.ts';
import { requireNoPause, timePaused } from '../../worker/pauses.ts';
import { wake } from '../../worker/workers.ts';
import { draftPin } from '../draft-pin.ts';
import { readToolReport } from '../findings/reports/approval.ts';
import { type Lane, needsPin, type Review, reviewSubject } from '../records.ts';
import { previewRequest, type ReviewRequest } from '../request.ts';
import type { LaneOperation, PacedLaneOperation } from '../step.ts';
import { reviewChange, toolLaneResult } from './advisor-report.ts';
import { buildLanePrompt, endLane, noteProgress, readLane, readLanePrompt } from './lane.ts';
import { askForLane } from './model.ts';

/** The service never starts a tool. Without a model, or with a tool named, the report must come from a CLI, unless the lane is required. */
const needsBackend = ({ settings }: Services, review: Review) =>
  review.lanes.includes('tool') && !review.required?.includes('tool') && (review.tool !== undefined || !settings.model);

export const awaitsBackend = (services: Services, review: Review, lanes: Lane[]) =>
  review.status === 'running' &&
  !needsPin(review) &&
  needsBackend(services, review) &&
  lanes.some(({ name, end }) => name === 'tool' && !end);

/** What the `tool` lane would be asked, were this review requested. Undefined if it would need no report. */
export async function previewToolLane(services: Services, request: ReviewRequest) {
  const draft = await previewRequest(services, request);
  if (draft.required?.includes('tool')) return;
  const { review, shown } = await draftPin(services, draft);
  if (review.basis?.kind === 'carried' || !review.laneKey) return;
  if ((await readLane(services, review, 'tool')).value.end?.outcome === 'COMPLETED') return;
  const { head: head_sha, mergeBase: merge_base } = draft.target;
  return { prompt: buildLanePrompt(draft, 'tool', shown, request.goal), task: request.goal, head_sha, merge_base };
}

/** The `lane-tool` step: the `tool` lane, or an agent's lane that has gone to the model. */
export const askAdvisor =
  (chargeTask: ChargeTask): PacedLaneOperation =>
  async (services, review, doc) => {
    const { name } = doc.value;
    if (isAgentLane(name)) return askForLane(services, review, doc, name, chargeTask);
    await toolLane(services, review, doc);
    return {};
  };

/** Asks the service's model, or waits for a backend's report. */
const toolLane: LaneOperation = async (services, review, doc) => {
  if (needsBackend(services, review)) return noteProgress(doc, { kind: 'tool_lane', tool: review.tool });
  await requireNoPause(services, reviewSubject(review));
  const { startedAt = Date.now() } = doc.value;
  await doc.save({ ...doc.value, startedAt, wait: undefined });
  const model = await services.model();
  const { head } = review.target;
  try {
    const report = await reviewChange(model, await readLanePrompt(services, review, 'tool'), head);
    await endLane(services, review, doc, toolLaneResult(readToolReport(report, head), model.name));
  } catch (error) {
    const overdue =
      failedWith(error, 'unavailable', 'unclear') &&
      since(startedAt) - (await timePaused(services, review.target.repo, startedAt)) >
        services.settings.lane_minutes * MINUTE;
    if (!overdue && !isPermanent(error)) throw error;
    await endLane(services, review, doc, {
      outcome: overdue ? 'TIMEOUT' : 'FAILED',
      reason: error.message,
      by: model.name,
    });
  }
};

export async function acceptToolReport(
  services: Services,
  review: Review,
  { head, report, by }: { head: string; report: string; by: string },
): Promise<void> {
  await retryOnConflict(services, async () => {
    const doc = review.laneKey ? await readLane(services, review, 'tool') : undefined;
    if (!doc || head !== review.target.head || !awaitsBackend(services, review, [doc.value])) {
      throw new UserError('conflict', `${review.id} no longer waits for a report about that commit.`);
    }
    const read = readToolReport(report, head);
    // A report that objects ends the lane, or a second try could take the objection back.
    if (!read.ok && !read.objects)
      throw new UserError('bad_request', `The report cannot be used, so the lane still waits for one. ${read.why}`);
    await endLane(services, review, doc, toolLaneResult(read, by));
  });
  await wake(services, reviewSubject(review));
}
