/** The agent that writes a task's code. */
import { traitsOf } from '../../agents/traits.ts';
import { agentNamed } from '../../services/agents.ts';
import type { Services } from '../../services/services.ts';
import { agentLabel } from '../../settings/agents.ts';
import { authorOf } from '../../settings/policy.ts';
import type { RunPart } from './parts/run.ts';

export const authorAgent = (services: Services, { policy }: RunPart) => agentNamed(services, authorOf(policy));
export const authorTraits = ({ policy }: RunPart) => traitsOf(authorOf(policy));
export const authorLabel = ({ policy }: RunPart) => agentLabel(authorOf(policy));
