import { count } from '../base/text.ts';
import { agentLabel } from './agents.ts';
import { lanesOf, reviewerOf } from './policy.ts';
import { withRequiredLanes } from './required-lanes.ts';
import { sessionsOfLanes } from './session-limits.ts';
import type { Settings } from './settings.ts';

/** The lanes of triggered work and what they cost, for a person. */
export function describeTriggerLanes(settings: Settings): string {
  const lanes = lanesOf(withRequiredLanes(settings.triggers.policy, settings));
  const sessions = sessionsOfLanes(lanes);
  const { policy } = settings.triggers;
  const reviewer = reviewerOf({
    agent: policy.agent ?? settings.agent,
    review_agent: policy.review_agent ?? settings.review_agent,
  });
  return `${lanes.join(', ')} (${count(sessions, `${agentLabel(reviewer)} session`)} for a full review)`;
}
