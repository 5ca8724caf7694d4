import { meets } from './lane-kinds.ts';
import { type LaneName, lanesOf, type ReviewPolicy } from './policy.ts';
import type { Settings } from './settings.ts';

/** What a review is run with: the requester's choices, as far as they leave the operator's `required_lanes` whole. */
export function withRequiredLanes(policy: ReviewPolicy, { required_lanes, triggers }: Settings): ReviewPolicy {
  if (required_lanes.length === 0) return policy;
  const asked = lanesOf(policy);
  const all = [...new Set([...asked, ...required_lanes])];
  const isNeeded = (lane: LaneName) =>
    asked.includes(lane) || !all.some((other) => other !== lane && meets(other, lane));
  return {
    ...policy,
    review_lanes: all.filter(isNeeded),
    // A backend's report is only its sender's word, so a required `tool` lane is the service's model.
    review_tool: required_lanes.includes('tool') ? undefined : policy.review_tool,
    // A requester who could hide files would leave the lanes nothing to see. The triggers' globs are the operator's own.
    review_ignore: triggers.policy.review_ignore.filter(
      (glob) => glob[0] === '!' || policy.review_ignore.includes(glob),
    ),
  };
}

/** `required` is what was demanded of the review that gave the pass. An imported pass has none. */
export const meetsRequiredLanes = (
  pass: { byPerson: boolean; required?: LaneName[] } | undefined,
  { required_lanes }: Settings,
): boolean => pass?.byPerson || required_lanes.every((lane) => pass?.required?.some((had) => meets(had, lane)));

export const describeRequiredLanes = ({ required_lanes }: Settings) =>
  `The operator's required_lanes demands a review by ${required_lanes.join(', ')}, or a person's pass.`;
