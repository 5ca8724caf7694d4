import { LIMITS } from '../base/limits.ts';

/** What a lane's kind decides. `step` is the review's step that begins it. */
const KINDS = {
  agent: { step: 'lane-start', diffChars: LIMITS.agentDiffChars, isCarried: true, isFollowedUp: true },
  tool: { step: 'lane-tool', diffChars: LIMITS.toolDiffChars, isCarried: true, isFollowedUp: false },
  // It costs nothing, so it reads every head afresh.
  scanner: { step: 'lane-scan', diffChars: Number.POSITIVE_INFINITY, isCarried: false, isFollowedUp: false },
  // Its result depends on the base as well as on the change, so it runs on every head too.
  check: { step: 'lane-start', diffChars: Number.POSITIVE_INFINITY, isCarried: false, isFollowedUp: false },
} as const;

/** The lanes that are sessions of an agent. Each has a prompt, `lane-NAME.md`. */
export const AGENT_LANES = ['correctness', 'quality', 'security'] as const;
export type AgentLane = (typeof AGENT_LANES)[number];

/** The one agent's lane that reads a small fix. Nobody can name it in `review_lanes`. */
export const FOLLOW_UP = 'follow-up';

/** A lane that is an agent's session. */
export type SessionLane = AgentLane | typeof FOLLOW_UP;

export const isAgentLane = (name: string): name is SessionLane =>
  name === FOLLOW_UP || AGENT_LANES.some((lane) => lane === name);

/** The lane that runs the repository's `check`. Its session is a job on the runner, whichever agent reviews. */
export const CHECK = 'check';

/** Whether the lane takes a slot, and has a session to end. */
export const hasSession = (name: string): name is SessionLane | typeof CHECK => isAgentLane(name) || name === CHECK;

/** Any other lane is named after its kind. */
export const kindOfLane = (name: SessionLane | keyof typeof KINDS) => KINDS[isAgentLane(name) ? 'agent' : name];
