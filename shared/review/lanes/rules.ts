import type { Activity } from '../../jules/jules.ts';
import { prompt } from '../../prompt.ts';
import { quoted } from '../../quoting.ts';
import { cut, oneLine, shortSha } from '../../text.ts';
import { readReport } from '../findings/report.ts';
import type { Claim, Outcome } from '../findings/result.ts';
import { patchesOf, type Transcript } from './compliance.ts';
import { apologises, asks, citesCode, claimsToHaveRead, declines, writes } from './wording.ts';

const MOST_REVISIONS = 2;
const MOST_REPLIES = 3;
const REASON_CHARS = 4000;

interface Lane extends Transcript {
  commit: string;
  /** What Jules was meant to check out: the commit, or the head of the base branch. */
  startCommit: string;
  /** The messages and approvals that we have made. A message's text ends with its marker. */
  sent: { cause: string; marker: string }[];
}

type LaneDecision =
  | { do: 'wait' }
  | { do: 'approve'; cause: string; planId: string }
  | { do: 'message'; cause: string; text: string }
  | { do: 'end'; outcome: Outcome; reason?: string; findings: Claim[]; fixed: string[] };

const WAIT: LaneDecision = { do: 'wait' };

const end = (outcome: Outcome, reason: string, findings: Claim[] = []): LaneDecision => ({
  do: 'end',
  outcome,
  reason: cut(reason, REASON_CHARS),
  findings,
  fixed: [],
});

/** The next step for a lane's Jules session. The caller keeps the time budget. */
export function decideLane(lane: Lane): LaneDecision {
  const { session, activities, startCommit } = lane;
  const otherBase = patchesOf(lane).find(({ baseCommit }) => baseCommit && baseCommit !== startCommit)?.baseCommit;
  if (otherBase) return end('FAILED', `Jules checked out ${shortSha(otherBase)} instead of ${shortSha(startCommit)}.`);

  if (session.state === 'FAILED') {
    return cutShort(lane, 'FAILED', lastOf(activities, 'failed')?.text ?? 'The session failed and gave no reason.');
  }
  const decision = session.state === 'PAUSED' ? WAIT : whileAlive(lane);
  const stopped = session.state === 'PAUSED' || session.archived;
  return stopped && decision.do !== 'end'
    ? cutShort(lane, 'NEEDS_HUMAN', 'The session was paused or archived before it finished.')
    : decision;
}

/**
 * A failure can follow a well-formed report. Nothing shows that the report was Jules's last word, so it cannot pass the
 * commit or call anything fixed. What it found is kept: findings are checked against the code, and can only block.
 */
function cutShort({ activities, commit }: Lane, outcome: Outcome, reason: string): LaneDecision {
  const report = readReport(lastOf(activities, 'agent_message')?.text ?? '', commit);
  return end(outcome, reason, report.ok ? report.findings : []);
}

function whileAlive(lane: Lane): LaneDecision {
  const { session, activities, sent } = lane;
  // The state can come before the activities, and lags behind our messages.
  if (activities.length === 0 || !isAnswered(lane)) return WAIT;
  if (session.state === 'AWAITING_PLAN_APPROVAL') return onPlan(lane);
  if (session.state !== 'COMPLETED' && session.state !== 'AWAITING_USER_FEEDBACK') return WAIT;
  if (activities.at(-1)?.kind !== 'plan') return onIdle(lane);
  // Jules gives up on a plan that is left alone, and approving it then may do nothing.
  const abandoned = session.state === 'COMPLETED' && sent.length === 0;
  return abandoned ? end('FAILED', 'The session ended with a plan and no report.') : onPlan(lane);
}

function isAnswered({ activities, sent }: Lane): boolean {
  const lastAnswer = activities.findLastIndex(({ kind }) => ['agent_message', 'plan', 'completed'].includes(kind));
  const answered = activities.slice(0, lastAnswer + 1).filter(({ kind }) => kind === 'user_message');
  return sent.every(
    ({ cause, marker }) => cause.startsWith('approve:') || answered.some(({ text }) => text.includes(marker)),
  );
}

function onPlan({ activities, sent }: Lane): LaneDecision {
  const plan = lastOf(activities, 'plan');
  if (plan?.kind !== 'plan') return WAIT;
  const { planId } = plan;
  const [approve, revise] = [`approve:${planId}`, `revise:${planId}`];
  const approved = activities.some((one) => one.kind === 'plan_approved' && one.planId === planId);
  if (approved || sent.some(({ cause }) => cause === approve || cause === revise)) return WAIT;

  const writing = plan.steps.filter(writes).map(({ title }) => oneLine(title));
  if (writing.length === 0) return { do: 'approve', cause: approve, planId };
  if (timesSent(sent, 'revise:') >= MOST_REVISIONS) {
    return end('NEEDS_HUMAN', `After ${MOST_REVISIONS} revisions, the plan would still write: ${writing.join('; ')}`);
  }
  return { do: 'message', cause: revise, text: prompt('review-revise', { steps: quoted(writing.join('\n'), 2000) }) };
}

function onIdle({ session, activities, commit, sent }: Lane): LaneDecision {
  const message = lastOf(activities, 'agent_message');
  const text = message?.text ?? '';
  const report = readReport(text, commit);
  if (report.ok) {
    // An empty report after "I cannot review this" only obeys the format.
    const [preface = ''] = text.split(/```|\{/, 1);
    const refused = report.findings.length === 0 && declines(preface) && !claimsToHaveRead(preface);
    return refused
      ? end('REFUSED', text)
      : { do: 'end', outcome: 'COMPLETED', findings: report.findings, fixed: report.fixed };
  }
  if (report.kind === 'too_large') return end('FAILED', report.why);

  if (message && report.kind === 'none') {
    // A refusal can be excused, so it must not bury a defect that the lane named in prose.
    const reviewed = activities.some((one) => one.kind === 'agent_message' && citesCode(one.text));
    if (!reviewed && (declines(text) || apologises(text))) return end('REFUSED', text);

    const cause = `reply:${message.id}`;
    const isQuestion = session.state === 'AWAITING_USER_FEEDBACK' || (asks(text) && !citesCode(text));
    if (isQuestion && !sent.some((one) => one.cause === cause)) {
      if (timesSent(sent, 'reply:') >= MOST_REPLIES) return end('NEEDS_HUMAN', `Jules keeps asking questions: ${text}`);
      return { do: 'message', cause, text: prompt('review-go-on') };
    }
  }
  if (timesSent(sent, 'format') > 0)
    return end('FAILED', `Asked twice, Jules gave no usable report. ${report.why} ${text}`.trim());
  const ask = prompt('review-format', { why: quoted(report.why, 500), format: prompt('review-report', { commit }) });
  return { do: 'message', cause: 'format', text: ask };
}

const lastOf = (activities: Activity[], kind: Activity['kind']) => activities.findLast((one) => one.kind === kind);

const timesSent = (sent: Lane['sent'], prefix: string) => sent.filter(({ cause }) => cause.startsWith(prefix)).length;
