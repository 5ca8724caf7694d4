import { count } from '../base/text.ts';
import { agentLabel, agentsIn } from './agents.ts';
import { lanesOf, reviewersByLane, reviewersOf } from './policy.ts';
import { withRequiredLanes } from './required-lanes.ts';
import type { Settings } from './settings.ts';

/** As "3 claude sessions", or "3 sessions of claude or codex". */
export function countSessionsOf(sessions: number, agents: string[]): string {
  const names = agentsIn(agents).map(agentLabel);
  if (names.length > 1) return `${count(sessions, 'session')} of ${names.join(' or ')}`;
  return count(sessions, [...names, 'session'].join(' '));
}

/** The lanes of triggered work and what they cost, for a person. */
export function describeTriggerLanes(settings: Settings): string {
  const { policy } = settings.triggers;
  const lanes = lanesOf(withRequiredLanes(policy, settings));
  const reviewers = reviewersByLane(
    lanes,
    reviewersOf({ agent: policy.agent ?? settings.agent, review_agent: policy.review_agent ?? settings.review_agent }),
  );
  return `${lanes.join(', ')} (${countSessionsOf(reviewers.length, reviewers.flat())} for a full review)`;
}
