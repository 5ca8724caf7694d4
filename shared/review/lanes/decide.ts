import type { Activity } from '../../agents/agent.ts';
import { quoted } from '../../base/quoting.ts';
import { cut, oneLine, shortSha } from '../../base/text.ts';
import { prompt } from '../../prompts/prompt.ts';
import { findDissent, findMisgiving } from '../findings/reports/approval.ts';
import { joinAssurances } from '../findings/reports/assurance.ts';
import { type Assurance, type Claim, isBlocking, type Outcome } from '../findings/result.ts';
import { listPatches, type Transcript } from './compliance.ts';
import { apologises, asks, citesCode, claimsToHaveRead, declines, findObjection, writes } from './phrases.ts';
import { askAgain } from './prompt.ts';
import { attemptsReport, findDoubt, findFault, joinFindings, type LaneStatement, statementsIn } from './statements.ts';

const MOST_REVISIONS = 2;
const MOST_REPLIES = 3;
const REASON_CHARS = 4000;
/** The intent's cause for our one request to send the report and nothing else. */
const ASK_AGAIN = 'verdict';
const GO_AHEAD = 'The plan is approved. Go ahead with it, change nothing, and end with the report.';

interface LaneSession extends Transcript {
  /** The agent's name, for messages. */
  agent: string;
  /** The agent puts words around a report even when it is asked for the report alone. */
  wrapsReports?: boolean;
  commit: string;
  /** What the agent was meant to check out: the commit, or the head of the base branch. */
  startCommit: string;
  /** The messages and approvals that we have made. A message's text ends with its marker. */
  sent: { cause: string; marker: string }[];
  /** It took the place of a session that broke down. */
  isRestart?: boolean;
}

type Decision =
  | { do: 'wait' }
  | { do: 'restart'; reason: string }
  | { do: 'approve'; cause: string; planId: string }
  | { do: 'message'; cause: string; text: string }
  | ({ do: 'end'; outcome: Outcome; reason?: string; fixed: string[] } & Assurance);

const WAIT: Decision = { do: 'wait' };

const end = (outcome: Outcome, reason: string): Decision => ({
  do: 'end',
  outcome,
  reason: cut(reason, REASON_CHARS),
  fixed: [],
});

/**
 * The next step for a lane's session, and all that it has found so far. Findings count however the lane ends: they
 * are checked against the code, and can only block. The caller keeps the time budget.
 */
export function decideLane(lane: LaneSession): Decision & { findings: Claim[] } {
  const said = statementsIn(lane.activities, lane.commit);
  return { ...nextStep(lane, said), findings: joinFindings(said) };
}

function nextStep(lane: LaneSession, said: LaneStatement[]): Decision {
  const { agent, session, startCommit } = lane;
  const otherBase = listPatches(lane).find(({ baseCommit }) => baseCommit && baseCommit !== startCommit)?.baseCommit;
  if (otherBase)
    return end('FAILED', `${agent} checked out ${shortSha(otherBase)} instead of ${shortSha(startCommit)}.`);

  // A failure can follow an approval, and then nothing shows that the approval was the agent's last word.
  if (session.state === 'FAILED') return decideOnFailure(lane, said);
  if (session.state === 'CANCELLED') return end('FAILED', `The session was cancelled in ${agent}.`);
  const step = session.state === 'PAUSED' ? WAIT : decideWhileAlive(lane, said);
  const stopped = session.state === 'PAUSED' || session.archived;
  return stopped && step.do !== 'end'
    ? end('NEEDS_HUMAN', 'The session was paused or archived before it finished.')
    : step;
}

/** A new session knows nothing of this one. So there is one only if nothing that was said stands in the way of a pass. */
function decideOnFailure({ session, activities, sent, isRestart }: LaneSession, said: LaneStatement[]): Decision {
  const failure = lastOf(activities, 'failed');
  const reason = failure?.text ?? 'The session failed and gave no reason.';
  if (session.timedOut) return end('TIMEOUT', reason);
  // Until the failure is among the activities, the words before it may be missing too.
  if (session.failedForGood || !failure) return end('FAILED', reason);
  if (isRestart) return end('FAILED', `It broke down a second time. ${reason}`);
  const answeredWithNoReport = sent.some(({ cause }) => cause === ASK_AGAIN) && !said.some(attemptsReport);
  if (answeredWithNoReport || said.some(speaksAgainstPass))
    return end('FAILED', `It is not started again, since what it had said is no approval. ${reason}`);
  return { do: 'restart', reason: cut(reason, REASON_CHARS) };
}

function speaksAgainstPass(one: LaneStatement): boolean {
  if (one.findings.some(isBlocking) || findDissent(one)) return true;
  if (attemptsReport(one)) return Boolean(one.fault || !one.approvals.some(Boolean) || findMisgiving(one));
  return one.isMessage && Boolean(refuses(one) || citesCode(one.prose) || findMisgiving(one));
}

function decideWhileAlive(lane: LaneSession, said: LaneStatement[]): Decision {
  const { session, activities } = lane;
  // The state can come before the activities, and lags behind our messages.
  if (activities.length === 0 || !isAnswered(lane, said)) return WAIT;
  if (session.state === 'AWAITING_PLAN_APPROVAL') return decideOnPlan(lane);
  if (session.state !== 'COMPLETED' && session.state !== 'AWAITING_USER_FEEDBACK') return WAIT;
  return activities.at(-1)?.kind === 'plan' ? decideOnPlan(lane) : decideWhenIdle(lane, said);
}

function isAnswered({ activities, sent }: LaneSession, said: LaneStatement[]): boolean {
  const lastAnswer = Math.max(
    activities.findLastIndex(({ kind }) => ['agent_message', 'plan', 'completed'].includes(kind)),
    said.findLast(attemptsReport)?.index ?? -1,
  );
  const answered = activities.slice(0, lastAnswer + 1).filter(({ kind }) => kind === 'user_message');
  return sent.every(
    ({ cause, marker }) => cause.startsWith('approve:') || answered.some(({ text }) => text.includes(marker)),
  );
}

function decideOnPlan({ session, activities, sent }: LaneSession): Decision {
  const plan = lastOf(activities, 'plan');
  if (plan?.kind !== 'plan') return WAIT;
  const { planId } = plan;
  // Jules goes idle over a plan that is left for about ten minutes. Approving it may then do nothing, but a message wakes it.
  const isIdle = session.state === 'COMPLETED';
  const [approve, revise] = [`${isIdle ? 'go-ahead' : 'approve'}:${planId}`, `revise:${planId}`];
  const approved = activities.some((one) => one.kind === 'plan_approved' && one.planId === planId);
  if (approved || sent.some(({ cause }) => cause === approve || cause === revise)) return WAIT;

  const writing = plan.steps.filter(writes).map(({ title }) => oneLine(title));
  if (writing.length === 0)
    return isIdle ? { do: 'message', cause: approve, text: GO_AHEAD } : { do: 'approve', cause: approve, planId };
  if (timesSent(sent, 'revise:') >= MOST_REVISIONS) {
    return end('NEEDS_HUMAN', `After ${MOST_REVISIONS} revisions, the plan would still write: ${writing.join('; ')}`);
  }
  return { do: 'message', cause: revise, text: prompt('review-revise', { steps: quoted(writing.join('\n'), 2000) }) };
}

function decideWhenIdle(lane: LaneSession, said: LaneStatement[]): Decision {
  const { activities, commit, sent } = lane;
  const tooLarge = said.find(({ fault }) => fault?.kind === 'too_large')?.fault;
  if (tooLarge) return end('FAILED', tooLarge.why);

  const marker = sent.find(({ cause }) => cause === ASK_AGAIN)?.marker;
  const askedAt = activities.findIndex(({ kind, text }) => marker && kind === 'user_message' && text.includes(marker));
  const latest = said.filter(({ index }) => index > askedAt);
  const earlier = marker ? said.filter(({ index }) => index < askedAt) : undefined;
  const last = latest.findLast((one) => one.isMessage || attemptsReport(one));
  const lastWords = last && activities[last.index];
  const text = lastWords?.detail ?? lastWords?.text ?? '';
  const blocked = said.some(({ findings }) => findings.some(isBlocking));

  if (last && refuses(last) && (blocked || !hintsAtDefect(said, last))) return end('REFUSED', text);
  const doubt = findFault(latest) ?? (blocked ? undefined : findDoubt(latest, earlier, lane.wrapsReports));
  if (!doubt) {
    const fixed = latest.flatMap((one) => (one.fault ? [] : one.fixed));
    const assurance = joinAssurances(latest.map((one) => one.assurance));
    return { do: 'end', outcome: 'COMPLETED', fixed: [...new Set(fixed)], ...assurance };
  }

  const reply = lastWords && !latest.some(attemptsReport) && decideOnQuestion(lane, lastWords);
  if (reply) return reply;
  if (marker) return end('FAILED', `Asked twice, ${lane.agent} gave no usable report. ${doubt} ${text}`.trim());
  return { do: 'message', cause: ASK_AGAIN, text: askAgain(doubt, commit) };
}

function refuses({ verdicts, fault, findings, prose }: LaneStatement): boolean {
  if (verdicts.length > 0) return verdicts.every((verdict) => verdict === 'not_reviewed');
  if (fault) return fault.kind === 'none' && (declines(prose) || apologises(prose));
  // An empty report after "I cannot review this" only obeys the format.
  return findings.length === 0 && declines(prose) && !claimsToHaveRead(prose);
}

/** A security lane's refusal can be excused, so a lane that also described a defect must not end as a refusal. */
const hintsAtDefect = (said: LaneStatement[], refusal: LaneStatement) =>
  said.some(
    (one) =>
      (one.isMessage && citesCode(one.prose)) ||
      one.verdicts.includes('request_changes') ||
      (one !== refusal && (one.objection || (one.approvals.length > 0 && findObjection(one.prose, 'alone')))),
  );

function decideOnQuestion({ agent, session, sent }: LaneSession, { id, text }: Activity): Decision | undefined {
  const cause = `reply:${id}`;
  const isQuestion = session.state === 'AWAITING_USER_FEEDBACK' || (asks(text) && !citesCode(text));
  if (!isQuestion || sent.some((one) => one.cause === cause)) return;
  if (timesSent(sent, 'reply:') >= MOST_REPLIES) return end('NEEDS_HUMAN', `${agent} keeps asking questions: ${text}`);
  return { do: 'message', cause, text: prompt('review-go-on') };
}

const lastOf = (activities: Activity[], kind: Activity['kind']) => activities.findLast((one) => one.kind === kind);

const timesSent = (sent: LaneSession['sent'], prefix: string) =>
  sent.filter(({ cause }) => cause.startsWith(prefix)).length;
