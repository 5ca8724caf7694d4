import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import type { Activity, Session } from '../../shared/agents/agent.ts';
import type { JobResult } from '../../shared/agents/protocol.ts';
import { messageOf, UserError } from '../../shared/base/errors.ts';
import type { LaneResult } from '../../shared/review/findings/result.ts';
import { decideLane } from '../../shared/review/lanes/decide.ts';
import { lanePrompt, withLastAnswer } from '../../shared/review/lanes/prompt.ts';
import { hideSecretsInLane } from '../../shared/review/scanner/secrets.ts';
import type { UnpushedChange } from '../../shared/review/unpushed.ts';
import { agentLabel, agentsIn, findAgentSpec, JULES, knownAgents } from '../../shared/settings/agents.ts';
import { AGENT_LANES, type AgentLane } from '../../shared/settings/lane-kinds.ts';
import { describeNoAgent } from '../../shared/settings/no-agent.ts';
import type { LaneName } from '../../shared/settings/policy.ts';
import { maxSessions } from '../../shared/settings/session-limits.ts';
import { backendOptions } from '../advisors.ts';
import { followOwnReview } from '../commands/follow-review.ts';
import { chooseLanes } from '../commands/lane-choice.ts';
import { type Context, createContext } from '../context.ts';
import type { Base } from './base.ts';
import type { Checkout } from './checkout.ts';
import { inCopy } from './copy.ts';
import { failAll } from './hold-back.ts';
import { type Asked, describeFailure, openLocalAgent, type RunJob } from './local-agent.ts';
import { runLocalToolLane } from './tool-lane.ts';

/** What the lanes review. `head` is a tree, unless a commit was named. */
export interface Pinned {
  repo: string;
  head: string;
  base: Base;
  change: UnpushedChange;
}

interface Reviewer {
  label: string;
  lanes: LaneName[];
  /** The reports are not yet verified. */
  review(pinned: Pinned): Promise<LaneResult[]>;
}

/** Who the lanes of a local review go to. The backend comes first, so that one that fails has cost no session. */
export async function chooseReviewers(asked: Asked, checkout: Checkout, lanes: LaneName[]): Promise<Reviewer[]> {
  const agentLanes = AGENT_LANES.filter((lane) => lanes.includes(lane));
  return [
    ...(lanes.includes('tool') ? [chooseBackend(asked, checkout)] : []),
    ...(agentLanes.length > 0 ? [await chooseAgent(asked, checkout, agentLanes)] : []),
  ];
}

function chooseBackend(asked: Asked, checkout: Checkout): Reviewer {
  const backend = backendOptions(asked, 'review', chooseLanes(asked).review_tool);
  return {
    label: backend.name,
    lanes: ['tool'],
    async review(pinned) {
      asked.ui.note(`Reviewing with ${backend.name}…`);
      return [await runLocalToolLane(checkout, backend, pinned)];
    },
  };
}

/** It throws if nobody can take the lanes. */
async function chooseAgent(asked: Asked, checkout: Checkout, lanes: AgentLane[]): Promise<Reviewer> {
  const { config, flags, values, ui } = asked;
  const hasJules = config.keys.jules_api_key || values.url;
  const [name] = agentsIn(flags.agent ?? values.review_agent ?? values.agent ?? (hasJules ? JULES : undefined));
  if (!name) throw new UserError('bad_request', `${describeNoAgent()} \`--lanes scanner\` needs none.`);
  if (name === JULES) {
    const service = connectForJules(asked);
    return { label: agentLabel(name), lanes, review: (pinned) => runJulesLanes(service, lanes, pinned) };
  }

  const agent = findAgentSpec(config.settings, name);
  const known = knownAgents(config.settings).join(', ');
  if (!agent) throw new UserError('bad_request', `"${name}" is no agent. Choose from ${known}.`);
  const runJob = await openLocalAgent(asked, checkout, agent);
  return {
    label: name,
    lanes,
    review(pinned) {
      ui.note(`Reviewing with ${name}: ${lanes.join(', ')}…`);
      const concurrency = maxSessions(config.settings, 'runner');
      return pMap(lanes, (lane) => runAgentLane({ checkout, agent: name, runJob, ui }, lane, pinned), { concurrency });
    },
  };
}

function connectForJules({ config, flags, ui, signal }: Asked): Context {
  try {
    return { ...createContext(config, flags, ui), signal };
  } catch (error) {
    const advice = 'Only Jules needs one: `--agent NAME`, `--lanes scanner` and `--tool NAME` review without it.';
    throw new UserError('bad_request', `${messageOf(error)} ${advice}`);
  }
}

/** Has the service run Jules's lanes on the diff, and returns their reports unverified. */
async function runJulesLanes(ctx: Context, lanes: AgentLane[], { head, base, change }: Pinned) {
  const earlier = change.earlier.map(({ secret: _digest, ...finding }) => finding);
  const input = {
    idempotency_key: randomUUID(),
    snapshot: head,
    // A revision such as `HEAD~2` names no branch for Jules to start from.
    base: base.branch && !/[~^:{]/.test(base.branch) ? base.branch : undefined,
    merge_base: base.mergeBase,
    lanes,
    full: ctx.flags.full,
    change: { ...change, earlier },
  };
  const starting = ctx.call('POST /v1/repos/{owner}/{name}/unpushed-reviews', {}, input);
  ctx.ui.note(`Reviewing with Jules: ${lanes.join(', ')}…`);
  const view = await followOwnReview(ctx, starting);
  return view.reports ?? failAll(lanes, view.reason ?? `The review is ${view.status}.`);
}

const IDLE: Session = { id: '', title: '', prompt: '', state: 'COMPLETED', archived: false, patches: [] };

function sessionAfter(result: JobResult): Session {
  if (result.outcome === 'done') return IDLE;
  // Here nothing waits for a usage limit or an outage to end.
  if (result.outcome !== 'failed') return { ...IDLE, state: 'FAILED', failedForGood: true };
  return { ...IDLE, state: 'FAILED', timedOut: result.timed_out, failedForGood: result.for_good };
}

/** One lane of a local review. The service's own rules judge its words, and say whether to ask or start it again. */
async function runAgentLane(
  reviewer: { checkout: Checkout; agent: string; runJob: RunJob; ui: Asked['ui'] },
  lane: AgentLane,
  pinned: Pinned,
  isRestart = false,
): Promise<LaneResult> {
  const { checkout, agent, runJob, ui } = reviewer;
  const { repo, head, base, change } = pinned;
  const task = lanePrompt({ ...change, lane, repo, commit: head, checkout: 'commit', task: '', whole: false });
  const activities: Activity[] = [];
  const sent: { cause: string; marker: string }[] = [];
  const record = (kind: 'agent_message' | 'user_message' | 'failed', text: string) =>
    activities.push({ id: `${activities.length}`, time: '', kind, text, patches: [] });

  for (let brief = task; ; ) {
    const job = { kind: 'review' as const, brief, base: base.tip };
    const result = await inCopy(checkout, head, (place) => runJob(place, job, lane));
    const isDone = result.outcome === 'done';
    const words = isDone ? result.words || '(nothing)' : describeFailure(result);
    if (result.outcome === 'failed' && result.words) record('agent_message', result.words);
    record(isDone ? 'agent_message' : 'failed', words);

    const session = sessionAfter(result);
    const decision = decideLane({ agent, session, activities, commit: head, startCommit: head, sent, isRestart });
    if (decision.do === 'restart') {
      ui.note(`The ${lane} lane broke down, and is started again.`);
      return runAgentLane(reviewer, lane, pinned, true);
    }
    if (decision.do !== 'message') {
      const { do: _next, ...ending } = decision;
      return hideSecretsInLane({ name: lane, outcome: 'FAILED', fixed: [], ...ending, by: agent });
    }
    const marker = `[message ${sent.length}]`;
    sent.push({ cause: decision.cause, marker });
    record('user_message', marker);
    brief = withLastAnswer(task, words, decision.text);
  }
}
