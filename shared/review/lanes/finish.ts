import { isPermanent } from '../../base/errors.ts';
import { agentNamed } from '../../services/agents.ts';
import type { Services } from '../../services/services.ts';
import type { Doc } from '../../store/doc.ts';
import type { Lane, Review } from '../records.ts';
import { maskSecrets } from '../scanner/secrets.ts';
import { laneAgents } from './agents.ts';
import { type Ending, endLane, startOver } from './lane.ts';
import { mayPassOn, refusalOf } from './refusals.ts';

/** Ends the lane with what `agent` made of it, unless that is a refusal which can go to another. */
export async function endOrPassOn(services: Services, review: Review, doc: Doc<Lane>, agent: string, ending: Ending) {
  const lane = doc.value;
  const agents = laneAgents(review, lane);
  const others = agents.filter((other) => other !== agent);
  const isPassedOn =
    mayPassOn({ ...ending, name: lane.name, findings: ending.findings ?? [] }) &&
    agents.includes(agent) &&
    (await isAnyReady(services, review, others));
  if (!isPassedOn) return endLane(services, review, doc, { by: agent, ...ending });

  const refusals = [...(lane.refusals ?? []), refusalOf(agent, maskSecrets(ending.reason ?? ''))];
  const progress = `${agent} refused, so it goes to ${others.join(' or ')}.`;
  await startOver(services, review, doc, { refusals, progress }, `moves on: ${progress}`);
}

/** An agent at its limit is worth the wait. One that is not installed is not, since the scanner can stand in. */
async function isAnyReady(services: Services, { target }: Review, agents: string[]): Promise<boolean> {
  if (agents.length === 0) return false;
  try {
    await agentNamed(services, agents).requireReady(target.repo, 'review');
    return true;
  } catch (error) {
    if (!isPermanent(error)) throw error;
    return false;
  }
}
