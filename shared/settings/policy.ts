import { z } from 'zod';
import { AgentChoice, AgentName, agentsIn, firstAgent, JULES } from './agents.ts';
import { AGENT_LANES, agentOfLane, CHECK, isAgentLane, tidyLane } from './lane-kinds.ts';

export const PLAIN_LANES = [...AGENT_LANES, 'scanner', 'tool', CHECK] as const;
export const LANE_NAMES = `${PLAIN_LANES.join(', ')}. The first three may name their agent, as correctness:codex`;
const A_LANE = { error: `expected one of ${LANE_NAMES}` };

export const LaneName = z.union(
  [z.enum(PLAIN_LANES, A_LANE), z.templateLiteral([z.enum(AGENT_LANES), ':', AgentName], A_LANE)],
  A_LANE,
);
export type LaneName = z.infer<typeof LaneName>;

/** Enough for two agents on each concern, beside the other three lanes. */
const Lanes = z.array(LaneName).min(1).max(9);

/** For a flag or a query, where a list has commas. */
export const LanesInText = z
  .string()
  .transform((text): unknown => [...new Set(text.split(',').map(tidyLane))])
  .pipe(Lanes);

export const AutomationMode = z.enum(['AUTO_CREATE_PR', 'AUTOMATION_MODE_UNSPECIFIED']);
export const MergeMethod = z.enum(['merge', 'squash', 'rebase']);
export type MergeMethod = z.infer<typeof MergeMethod>;

/** What the service may do for a task with nobody watching. The names are those of the TOML keys. */
export const Policy = z.strictObject({
  /** Who writes the code. The service fills it in when it stores a task. */
  agent: AgentChoice.optional(),
  /** Who the agents' lanes go to, if not `agent`. */
  review_agent: AgentChoice.optional(),
  automation_mode: AutomationMode.default('AUTO_CREATE_PR'),
  auto_plan_approval: z.boolean().default(true),
  /** The agent waits, and an advisor approves the plan or objects to it. */
  judge_plans: z.boolean().default(false),
  auto_feedback: z.boolean().default(false),
  auto_merge: z.boolean().default(false),
  skip_review: z.boolean().default(false),
  merge_method: MergeMethod.default('merge'),
  /** Bring the pull request up to date with its base before an automatic merge, even where GitHub does not require it. */
  merge_fresh: z.boolean().optional(),
  review_lanes: Lanes.optional(),
  review_tool: z.string().max(40).optional(),
  review_ignore: z.array(z.string().min(1).max(200)).max(100).default([]),
  /** A change whose patch differs from its last full review's in at most this many lines gets one follow-up lane. */
  follow_up_lines: z.int().min(0).max(1000).default(150),
  max_attempts: z.int().min(1).max(20).default(3),
});
export type Policy = z.infer<typeof Policy>;

/** The policy among other settings. */
export const policyIn = (values: object): Policy => z.object(Policy.shape).parse(values);

/** Lanes, a tool or an agent that a person names for one review, in place of the policy's. */
export const ReviewChoice = Policy.pick({ review_lanes: true, review_tool: true, review_agent: true });
export type ReviewChoice = z.infer<typeof ReviewChoice>;

/** Work that was stored with no agent is Jules's. */
export const authorsOf = ({ agent = JULES }: Pick<Policy, 'agent'>): string[] => agentsIn(agent);
/** The first choice. A list's other agents have its traits. */
export const authorOf = (policy: Pick<Policy, 'agent'>): string => firstAgent(policy.agent);

/** Unless reviewers are named, the authors review, and those that wrote the change come last. `writers` ends with the latest. */
export function reviewersOf(policy: Pick<Policy, 'agent' | 'review_agent'>, writers: string[] = []): string[] {
  if (policy.review_agent) return agentsIn(policy.review_agent);
  return authorsOf(policy).sort((a, b) => writers.lastIndexOf(a) - writers.lastIndexOf(b));
}

export const withChoice = (
  policy: Policy,
  { review_lanes, review_tool, review_agent }: ReviewChoice,
  writers: string[] = [],
): Policy => ({
  ...policy,
  ...((review_lanes || review_tool) && { review_lanes, review_tool }),
  review_agent: review_agent ?? reviewersOf(policy, writers),
});

export const ReviewPolicy = Policy.pick({
  review_lanes: true,
  review_tool: true,
  review_agent: true,
  review_ignore: true,
  follow_up_lines: true,
});
export type ReviewPolicy = z.infer<typeof ReviewPolicy>;

export const lanesOf = ({ review_lanes, review_tool }: ReviewChoice): LaneName[] => [
  ...new Set<LaneName>(review_lanes ?? (review_tool ? ['tool', 'scanner'] : [...AGENT_LANES, 'scanner'])),
];

/** For each agent's lane, those that may read it. `reviewers` take the lanes that name nobody. */
export const reviewersByLane = (lanes: string[], reviewers: string[]): string[][] =>
  lanes.filter(isAgentLane).map((name) => agentsIn(agentOfLane(name) ?? reviewers));

/** Every agent that may read one of the policy's lanes. */
export const allReviewersOf = (policy: ReviewChoice & Pick<Policy, 'agent'>): string[] =>
  agentsIn(reviewersByLane(lanesOf(policy), reviewersOf(policy)).flat());
