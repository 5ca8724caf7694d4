import type { Services } from '../services/services.ts';
import { isAgentLane } from '../settings/lane-kinds.ts';
import { describeBasis, readPrevious, shouldGoOn } from './basis.ts';
import { draftPin } from './draft-pin.ts';
import { judge } from './findings/judge.ts';
import { agentsOfReview } from './lanes/agents.ts';
import { readLanes } from './lanes/lane.ts';
import type { Lane, PinnedChange } from './records.ts';
import { previewRequest, type ReviewRequest } from './request.ts';

export interface Estimate {
  /** Whose sessions they are: the first choice, and all that may take one. */
  agent: string;
  agents: string[];
  /** The sessions that the request would start. A follow-up that does not complete adds a full review. */
  sessions: number;
  /** Why that is fewer than one a lane, if it is. */
  saving?: string;
  /** Why the change cannot pass, whatever the lanes say. */
  obstacles: string[];
}

/** What a request would cost. It starts and stores nothing. */
export async function estimateReview(services: Services, request: ReviewRequest): Promise<Estimate> {
  const asked = await previewRequest(services, request);
  const { review, shown } = await draftPin(services, asked);
  const [agents, obstacles] = [agentsOfReview(asked), listObstacles(shown)];
  const agent = agents[0] ?? asked.agent;
  const previous = await readPrevious(services, asked);
  if (previous && (await shouldGoOn(services, previous, asked)))
    return { agent, agents, sessions: 0, saving: 'A review of the same change is under way, and goes on.', obstacles };

  const needsSession = ({ name, end, session, model }: Lane) =>
    isAgentLane(name) &&
    (end ? end.abandoned || (asked.renewal?.isDue && end.outcome !== 'COMPLETED') : !session && !model);
  const lanes = await readLanes(services, review);
  const sessions = lanes.filter(({ value }) => needsSession(value)).length;
  return { agent, agents, sessions, saving: review.basis && describeBasis(review.basis), obstacles };
}

/** The reasons that the gate would give if every lane approved. */
function listObstacles({ coverage, facts, problems, doubts = [], change, earlier }: PinnedChange): string[] {
  const { verdict, reasons } = judge({
    lanes: [{ name: 'any', outcome: 'COMPLETED', findings: [], fixed: [] }],
    files: new Map(),
    coverage,
    facts,
    problems: [...problems, ...doubts],
    change,
    earlier: earlier.filter(({ raised_in }) => raised_in === change),
  });
  return verdict === 'PASS' ? [] : reasons;
}
