import { UserError } from '../base/errors.ts';
import { JULES } from './agents.ts';
import { authorOf, lanesOf, type Policy, type ReviewPolicy, reviewersByLane, reviewersOf } from './policy.ts';
import { withRequiredLanes } from './required-lanes.ts';
import type { Settings } from './settings.ts';

/** Jules's plans, from https://jules.google/docs/usage-limits. */
const PLANS = {
  free: { daily: 15, atOnce: 3 },
  pro: { daily: 100, atOnce: 15 },
  ultra: { daily: 300, atOnce: 60 },
};

/** A review's three lanes, and one task beside them. */
const JOBS_AT_ONCE = 4;

export const maxSessions = ({ max_sessions, jules_plan }: Settings, pool: 'jules' | 'runner' = 'jules'): number =>
  max_sessions ?? (pool === 'runner' ? JOBS_AT_ONCE : PLANS[jules_plan ?? 'free'].atOnce);

/** Undefined means that only Jules's own refusal limits a day. */
export const dailySessions = ({ daily_sessions, jules_plan }: Settings): number | undefined =>
  daily_sessions ?? (jules_plan && PLANS[jules_plan].daily);

export const describeDailyLimit = (settings: Settings) =>
  `daily_sessions is ${dailySessions(settings)}${settings.daily_sessions ? '' : ` (from jules_plan = "${settings.jules_plan}")`}`;

/** Who may read each agent's lane of a full review. Each of those lanes is one session. */
export const reviewersOfReview = (policy: ReviewPolicy, settings: Settings): string[][] =>
  reviewersByLane(lanesOf(withRequiredLanes(policy, settings)), reviewersOf(policy));

/** The same for the first review of a task that gets one unasked. */
export const reviewersOfFirstReview = (policy: Policy, settings: Settings) =>
  policy.skip_review || policy.automation_mode !== 'AUTO_CREATE_PR' ? [] : reviewersOfReview(policy, settings);

export const sessionsOfFirstReview = (policy: Policy, settings: Settings) =>
  reviewersOfFirstReview(policy, settings).length;

/** How many of an agent's sessions count against the daily quota. */
export const ofQuota = (agent: string, sessions: number) => (agent === JULES ? sessions : 0);

/** The same for lanes, each given by those that may read it. */
export const quotaOfLanes = (reviewers: string[][]) => reviewers.filter((agents) => agents.includes(JULES)).length;

export const quotaOfFirstReview = (policy: Policy, settings: Settings) =>
  quotaOfLanes(reviewersOfFirstReview(policy, settings));

/** Why work that needs this many sessions could not start even on an empty day. Undefined if it could. */
export function whyNeverFits(settings: Settings, work: string, sessions: number): string | undefined {
  if (sessions <= (dailySessions(settings) ?? sessions)) return;
  return `${work} needs ${sessions} Jules sessions, and ${describeDailyLimit(settings)}. Raise daily_sessions, or choose fewer review_lanes.`;
}

export const whyTaskNeverFits = (settings: Settings, policy: Policy) =>
  whyNeverFits(
    settings,
    'A task with its first review',
    ofQuota(authorOf(policy), 1) + quotaOfFirstReview(policy, settings),
  );

export function requireTaskFits(settings: Settings, policy: Policy): void {
  const why = whyTaskNeverFits(settings, policy);
  if (why) throw new UserError('bad_request', why);
}

export function requireReviewFits(settings: Settings, policy: ReviewPolicy): void {
  const why = whyNeverFits(settings, 'The review', quotaOfLanes(reviewersOfReview(policy, settings)));
  if (why) throw new UserError('bad_request', why);
}
