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

/** The lane that reads a small fix in place of the agents' lanes. Nobody can name it in `review_lanes`. */
export const FOLLOW_UP = 'follow-up';

type Concern = AgentLane | typeof FOLLOW_UP;

/** A lane that an agent reads. After a colon, it names that agent. */
export type SessionLane = Concern | `${Concern}:${string}`;

/** What the lane looks for: its name without its agent. */
export const concernOf = (name: string): string => name.replace(/:.*/s, '');

export const isAgentLane = (name: string): name is SessionLane => [...AGENT_LANES, FOLLOW_UP].includes(concernOf(name));

/** The agent that the lane names. Any other agent's lane goes to the review's own. */
export const agentOfLane = (name: string): string | undefined =>
  isAgentLane(name) ? /:(.*)/s.exec(name)?.[1] : undefined;

export const isSecurityLane = (name: string): boolean => concernOf(name) === 'security';
export const isFollowUp = (name: string): boolean => concernOf(name) === FOLLOW_UP;

/** A named lane is its agent's alone, so each such agent follows up its own. */
export function followUpOf(name: string): SessionLane {
  const agent = agentOfLane(name);
  return agent ? `${FOLLOW_UP}:${agent}` : FOLLOW_UP;
}

/** `correctness:codex` meets a demand for `correctness`, but not the other way round. */
export const meets = (name: string, required: string): boolean => name === required || concernOf(name) === required;

/** A lane's name as people type it, in its proper form. */
export const tidyLane = (text: string): string =>
  text
    .toLowerCase()
    .split(':')
    .map((part) => part.trim())
    .join(':');

/** The lane that runs the repository's `check`. Its session is a job on the runner, whichever agent reviews. */
export const CHECK = 'check';

/** Whether the lane takes a slot, and has a session to end. */
export const hasSession = (name: string): name is SessionLane | typeof CHECK => isAgentLane(name) || name === CHECK;

/** Any other lane is named after its kind. */
export const kindOfLane = (name: SessionLane | keyof typeof KINDS) => KINDS[isAgentLane(name) ? 'agent' : name];
