/** Who may read a lane. */

import { traitsOf } from '../../agents/traits.ts';
import { agentNamed } from '../../services/agents.ts';
import type { Services } from '../../services/services.ts';
import { agentLabel, agentsIn, firstAgent, MODEL } from '../../settings/agents.ts';
import { CHECK } from '../../settings/lane-kinds.ts';
import { reviewersByLane } from '../../settings/policy.ts';
import type { Lane, Review } from '../records.ts';

type AnyLane = Pick<Lane, 'name' | 'refusals'>;

/** For each agent's lane among `names`, those that may read it. */
export const reviewersOfLanes = ({ agent, nextAgents = [] }: Review, names: string[]): string[][] =>
  reviewersByLane(names, [agent, ...nextAgents]);

export const agentsOfReview = (review: Review): string[] => agentsIn(reviewersOfLanes(review, review.lanes).flat());

/** In the order of choice. The `check` lane's session is the runner's, whoever reviews. */
export function laneAgents(review: Review, { name, refusals = [] }: AnyLane): string[] {
  if (name === CHECK) return [CHECK];
  const [agents = []] = reviewersOfLanes(review, [name]);
  return agents.filter((agent) => !refusals.some((refusal) => refusal.agent === agent));
}

/** The first choice for the lane's session. The model has no sessions. */
export function sessionAgent(review: Review, lane: AnyLane): string {
  const agents = laneAgents(review, lane);
  return agents.find((agent) => agent !== MODEL) ?? firstAgent(agents);
}

export const laneAgent = (services: Services, review: Review, lane: AnyLane) =>
  agentNamed(services, laneAgents(review, lane));
export const laneTraits = (review: Review, lane: AnyLane) => traitsOf(sessionAgent(review, lane));
export const laneLabel = (review: Review, lane: AnyLane) => agentLabel(sessionAgent(review, lane));
