import { count } from '../base/text.ts';
import { agentLabel, JULES } from './agents.ts';
import { lanesOf } from './policy.ts';
import { withRequiredLanes } from './required-lanes.ts';
import { sessionsOfLanes } from './session-limits.ts';
import type { Settings } from './settings.ts';

/** The lanes of triggered work and what they cost, for a person. */
export function describeTriggerLanes(settings: Settings): string {
  const lanes = lanesOf(withRequiredLanes(settings.triggers.policy, settings));
  const sessions = sessionsOfLanes(lanes);
  const { policy } = settings.triggers;
  const reviewer = policy.review_agent ?? settings.review_agent ?? policy.agent ?? settings.agent ?? JULES;
  return `${lanes.join(', ')} (${count(sessions, `${agentLabel(reviewer)} session`)} for a full review)`;
}
