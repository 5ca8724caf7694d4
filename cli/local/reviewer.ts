import pMap from 'p-map';
import { UserError } from '../../shared/base/errors.ts';
import type { LaneResult } from '../../shared/review/findings/result.ts';
import type { UnpushedChange } from '../../shared/review/unpushed.ts';
import { AGENT_TOOLS, agentLabel, findAgentSpec, JULES } from '../../shared/settings/agents.ts';
import type { AgentLane } from '../../shared/settings/lane-kinds.ts';
import { describeNoAgent } from '../../shared/settings/no-agent.ts';
import { maxSessions } from '../../shared/settings/session-limits.ts';
import { runAgentLane } from './agent-lane.ts';
import type { Base } from './base.ts';
import type { Checkout } from './checkout.ts';
import { connectForJules, runJulesLanes } from './jules-lanes.ts';
import { type Asked, openLocalAgent } from './local-agent.ts';

/** What the lanes review. `head` is a tree, unless a commit was named. */
export interface Pinned {
  repo: string;
  head: string;
  base: Base;
  change: UnpushedChange;
}

interface Reviewer {
  label: string;
  /** The reports are not yet verified. */
  runLanes(lanes: AgentLane[], pinned: Pinned): Promise<LaneResult[]>;
}

/** Who the agents' lanes of a local review go to. It throws if nobody can take them. */
export async function chooseReviewer(asked: Asked, checkout: Checkout): Promise<Reviewer> {
  const { config, flags, values, ui } = asked;
  const hasJules = config.keys.jules_api_key || values.url;
  const name = flags.agent ?? values.review_agent ?? values.agent ?? (hasJules && JULES);
  if (!name) throw new UserError('bad_request', `${describeNoAgent()} \`--lanes scanner\` needs none.`);
  if (name === JULES) {
    const service = connectForJules(config, flags, ui);
    return { label: agentLabel(name), runLanes: (lanes, pinned) => runJulesLanes(service, lanes, pinned) };
  }

  const agent = findAgentSpec(config.settings, name);
  if (!agent) {
    const known = new Set([...AGENT_TOOLS, ...Object.keys(config.settings.agents), JULES]);
    throw new UserError('bad_request', `"${name}" is no agent. Choose from ${[...known].join(', ')}.`);
  }
  const runJob = await openLocalAgent(asked, checkout, agent);
  return {
    label: name,
    runLanes(lanes, pinned) {
      ui.note(`Reviewing with ${name}: ${lanes.join(', ')}…`);
      const concurrency = maxSessions(config.settings, 'runner');
      return pMap(lanes, (lane) => runAgentLane({ checkout, agent: name, runJob }, lane, pinned), { concurrency });
    },
  };
}
