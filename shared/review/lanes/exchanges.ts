/** A lane whose reader answers one prompt at a time, and keeps no conversation: the model, or an agent inside the CLI. */

import { z } from 'zod';
import type { Activity, Session } from '../../agents/agent.ts';
import { decideLane } from './decide.ts';
import { withLastAnswer } from './prompt.ts';

/** An answer that did not end the lane, and our reply to it. */
export const Exchange = z.object({ answer: z.string(), reply: z.string(), cause: z.string() });
export type Exchange = z.infer<typeof Exchange>;

/** How the latest prompt ended. One that failed may still have left words. */
export type Turn = { answer?: string; failure?: string } & Pick<Session, 'timedOut' | 'failedForGood'>;

const markerOf = (place: number) => `[message ${place}]`;

export function activitiesOf(earlier: Exchange[], { answer, failure }: Turn = {}): Activity[] {
  const said: ['agent_message' | 'user_message' | 'failed', string | undefined][] = [];
  for (const [place, exchange] of earlier.entries())
    said.push(['agent_message', exchange.answer], ['user_message', markerOf(place)]);
  said.push(['agent_message', answer], ['failed', failure]);
  return said.flatMap(([kind, text], place) => (text ? { id: `${place}`, time: '', kind, text, patches: [] } : []));
}

/** Judges the words by the rules of a session. */
export function decideOnTurn(
  { agent, commit, isRestart }: { agent: string; commit: string; isRestart?: boolean },
  earlier: Exchange[],
  turn: Turn,
) {
  const { failure, timedOut, failedForGood } = turn;
  const state = failure ? 'FAILED' : 'COMPLETED';
  return decideLane({
    ...{ agent, commit, startCommit: commit, isRestart },
    session: { id: '', title: '', prompt: '', state, archived: false, patches: [], timedOut, failedForGood },
    activities: activitiesOf(earlier, turn),
    sent: earlier.map(({ cause }, place) => ({ cause, marker: markerOf(place) })),
  });
}

export function nextPrompt(task: string, earlier: Exchange[]): string {
  const last = earlier.at(-1);
  return last ? withLastAnswer(task, last.answer, last.reply) : task;
}
