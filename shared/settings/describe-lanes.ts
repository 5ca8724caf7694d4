import { count } from '../base/text.ts';
import { lanesOf } from './policy.ts';
import { withRequiredLanes } from './required-lanes.ts';
import { sessionsOfLanes } from './session-limits.ts';
import type { Settings } from './settings.ts';

/** The lanes of triggered work and what they cost, for a person. */
export function describeTriggerLanes(settings: Settings): string {
  const lanes = lanesOf(withRequiredLanes(settings.triggers.policy, settings));
  const sessions = sessionsOfLanes(lanes);
  return `${lanes.join(', ')} (${count(sessions, 'Jules session')} for a full review)`;
}
