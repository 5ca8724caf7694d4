/** Money and limits in words, for the terminal and the page. */

import type { AgentView } from '../../shared/api/quota-view.ts';
import { inDollars } from '../../shared/base/money.ts';

export function describeSpend({ spent_usd, estimated_usd }: Pick<AgentView, 'spent_usd' | 'estimated_usd'>): string {
  if (estimated_usd === 0) return inDollars(spent_usd);
  const part = estimated_usd === spent_usd ? '' : `${inDollars(estimated_usd)} of it `;
  return `${inDollars(spent_usd)} (${part}estimated)`;
}

const CAUSES = { limit: 'At its limit', outage: 'Not answering', machine: 'Needs you' };

/** The time follows. */
export const describeLimit = ({ cause, resets_at }: NonNullable<AgentView['limit']>) =>
  `${CAUSES[cause]}. It ${resets_at ? 'resets' : 'is tried again'}`;

export const describeRunning = ({ running, max_sessions }: AgentView) =>
  max_sessions ? `${running} of ${max_sessions}` : String(running);
