/** What turns work away through no fault of its own, and for how long. That is no failure, and uses no attempt. */

import { cut } from '../../base/text.ts';
import { DAY, iso, MINUTE, SECOND } from '../../base/time.ts';
import type { Settings } from '../../settings/settings.ts';
import type { Wait } from '../../waits/wait.ts';
import type { Block, Usage } from './record.ts';

export type Refusal = Pick<Block, 'cause' | 'reason'> & { resets_at?: number };

/** With no reset time, the wait doubles from one poll up to these. What a person can put right is tried more often. */
const LONGEST_WAIT_MS = { limit: 30 * MINUTE, outage: 15 * MINUTE, machine: 5 * MINUTE };
/** No plan's window is longer, so a later time is a tool's mistake. */
const LATEST_RESET_MS = 8 * DAY;

export function nextBlock({ cause, reason, resets_at }: Refusal, last: Block | undefined, settings: Settings): Block {
  const [at, times] = [Date.now(), (last?.times ?? 0) + 1];
  const isReset = resets_at !== undefined && resets_at > at && resets_at < at + LATEST_RESET_MS;
  const backOff = Math.min(settings.poll_seconds * SECOND * 2 ** (times - 1), LONGEST_WAIT_MS[cause]);
  return { cause, reason: cut(reason, 1500), at, until: isReset ? resets_at : at + backOff, isReset, times };
}

/** It stays listed after its time, until a run shows that it is over. */
export const lastBlockOf = ({ blocks }: Usage, agent: string) => blocks.find((block) => block.agent === agent);

export function blockOf(usage: Usage, agent: string) {
  const block = lastBlockOf(usage, agent);
  return block && block.until > Date.now() ? block : undefined;
}

/** The wait of work that each of these holds. A person is called only if none of them passes by itself. */
export function waitBehind(blocks: Block[]): Wait<'call_refused' | 'agent_limited'> {
  const detail = blocks.map(({ reason }) => cut(reason, 1500 / blocks.length)).join(' ');
  if (blocks.every(({ cause }) => cause === 'machine'))
    return { kind: 'call_refused', detail: `${detail} It is tried again by itself.` };
  const resets = blocks.flatMap(({ isReset, until }) => (isReset ? until : []));
  const isKnown = blocks.every(({ isReset, cause }) => isReset || cause === 'machine');
  return isKnown
    ? { kind: 'agent_limited', detail, starts_at: iso(Math.min(...resets)) }
    : { kind: 'agent_limited', detail: `${detail} It is tried again by itself.` };
}
