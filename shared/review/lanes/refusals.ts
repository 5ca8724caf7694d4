/** A security lane that is refused goes to the next agent of its list. */

import { cut, oneLine } from '../../base/text.ts';
import { agentLabel } from '../../settings/agents.ts';
import { isSecurityRefusal, type LaneResult } from '../findings/result.ts';
import type { Lane } from '../records.ts';

const WORDS_CHARS = 300;

/**
 * The next agent knows nothing of this one, so a refusal that came with any finding stands.
 * `decideLane` calls nothing a refusal that objected or described a defect.
 */
export const mayPassOn = (result: Pick<LaneResult, 'name' | 'outcome' | 'compliance' | 'findings'>): boolean =>
  isSecurityRefusal(result) && result.findings.length === 0 && result.compliance !== 'violated';

export const refusalOf = (agent: string, words = '') => ({ agent, words: cut(oneLine(words), WORDS_CHARS) });

/** A lane's reason, followed by what those before its last reader said. */
export const withRefusals = (refusals: Lane['refusals'] = [], reason?: string): string | undefined =>
  [reason, ...refusals.map(({ agent, words }) => `${agentLabel(agent)} had refused: ${words}`)]
    .filter(Boolean)
    .join(' ') || undefined;
