/** The agent that writes a task's code. */
import { traitsOf } from '../../agents/traits.ts';
import { agentNamed } from '../../services/agents.ts';
import type { Services } from '../../services/services.ts';
import { agentLabel } from '../../settings/agents.ts';
import { authorOf, authorsOf } from '../../settings/policy.ts';
import type { SessionPart } from './parts/coding.ts';
import type { CostPart } from './parts/cost.ts';
import type { RunPart } from './parts/run.ts';

type Authored = RunPart & Pick<SessionPart, 'session'>;

export const authorAgent = (services: Services, { policy }: RunPart) => agentNamed(services, authorsOf(policy));
export const authorTraits = ({ policy }: RunPart) => traitsOf(authorOf(policy));

/** Of a list of agents, the one that has the task now. */
export const authorName = ({ policy, session }: Authored) => session?.agent ?? authorOf(policy);
export const authorLabel = (task: Authored) => agentLabel(authorName(task));

/** Every agent that has had a hand in the code. The latest comes last. */
export const writersOf = (task: Authored & CostPart): string[] => [
  ...task.charges.flatMap(({ agent, lane }) => (lane ? [] : agent)),
  ...(task.session ? [authorName(task)] : []),
];
