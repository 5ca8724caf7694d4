/** One agent's lane of a local review. The service's own rules judge its words, and say whether to ask or start it again. */

import { firstLine } from '../../shared/base/text.ts';
import type { LaneResult } from '../../shared/review/findings/result.ts';
import { decideOnTurn, type Exchange, nextPrompt } from '../../shared/review/lanes/exchanges.ts';
import { lanePrompt } from '../../shared/review/lanes/prompt.ts';
import { mayPassOn, refusalOf, withRefusals } from '../../shared/review/lanes/refusals.ts';
import type { Lane } from '../../shared/review/records.ts';
import { hideSecretsInLane, maskSecrets } from '../../shared/review/scanner/secrets.ts';
import { MODEL } from '../../shared/settings/agents.ts';
import type { SessionLane } from '../../shared/settings/lane-kinds.ts';
import type { Asked } from './local-agent.ts';
import type { Readers } from './readers.ts';
import type { Pinned } from './reviewer.ts';

/** What a lane brings to its next prompt. */
interface Past {
  exchanges: Exchange[];
  refusals: Lane['refusals'];
  isRestart?: boolean;
}

/** `readers` are tried in order. Nothing here waits for a limit to end, so the last one's limit ends the lane. */
export function runAgentLane({ ui }: Asked, readers: Readers, lane: SessionLane, pinned: Pinned): Promise<LaneResult> {
  const { repo, head: commit, change } = pinned;

  async function ask(left: Readers, past: Past): Promise<LaneResult> {
    const [reader, next, ...rest] = left;
    const { exchanges, refusals = [], isRestart } = past;
    const checkout = reader.name === MODEL ? 'none' : 'commit';
    const task = lanePrompt({ ...change, lane, repo, commit, checkout, task: '', whole: false });
    const turn = await reader.ask(nextPrompt(task, exchanges), lane, pinned);
    // A reader whose answer was unclear is asked what it meant, and no other can say.
    if (turn.isAway && next && exchanges.length === 0) {
      ui.note(`The ${lane} lane goes to ${next.name}. ${maskSecrets(firstLine(turn.failure ?? ''))}`);
      return ask([next, ...rest], past);
    }

    const decision = decideOnTurn({ agent: reader.name, commit, isRestart }, exchanges, turn);
    if (decision.do === 'message') {
      const latest = { answer: turn.answer ?? '', reply: decision.text, cause: decision.cause };
      return ask(left, { ...past, exchanges: [...exchanges, latest] });
    }
    if (decision.do === 'restart') {
      ui.note(`The ${lane} lane broke down, and is started again.`);
      return ask(left, { ...past, exchanges: [], isRestart: true });
    }
    const { do: _next, ...ending } = decision;
    const result: LaneResult = { name: lane, outcome: 'FAILED', fixed: [], ...ending, by: reader.by };
    if (!next || !mayPassOn(result))
      return hideSecretsInLane({ ...result, reason: withRefusals(refusals, result.reason) });
    ui.note(`${reader.name} refused the ${lane} lane, so it goes to ${next.name}.`);
    const refusal = refusalOf(reader.name, maskSecrets(result.reason ?? ''));
    return ask([next, ...rest], { ...past, exchanges: [], refusals: [...refusals, refusal] });
  }
  return ask(readers, { exchanges: [], refusals: [] });
}
