import { z } from 'zod';
import { CheckRun } from '../../agents/check-run.ts';
import { CHECK, isSecurityLane, meets } from '../../settings/lane-kinds.ts';
import { SEVERITIES } from './severity.ts';

export { isBlocking, SEVERITIES } from './severity.ts';

export const Severity = z.enum(SEVERITIES);
export type Severity = z.infer<typeof Severity>;

/** A finding as one lane gave it, cleaned but not yet checked against the code. */
export const Claim = z.object({
  file: z.string(),
  line: z.int().nullable(),
  end_line: z.int().optional(),
  severity: Severity,
  category: z.string().optional(),
  title: z.string(),
  detail: z.string().optional(),
  quote: z.string().optional(),
  fix: z.string().optional(),
  /** A scanner's rule id. */
  rule: z.string().optional(),
  /** A comment in the code asks the scanner to overlook it. */
  suppressed: z.boolean().optional(),
  /** The lines from a scanner's source to its sink: one stretch for each file that the value passes through. */
  flow: z.array(z.object({ file: z.string(), line: z.int(), end_line: z.int() })).optional(),
  /** Marks a committed secret, and tells its value from another's. A guess can be tested against it, so never show it. */
  secret: z.string().optional(),
});
export type Claim = z.infer<typeof Claim>;

/** Stands in `lanes` for our own check that a push does not undo merged work. */
export const STALE_PUSH = 'stale-push';

/** Stands in `lanes` for the rules with no model. */
export const RULES = 'rules';

/** Our own code works these out afresh for every head, so no lane has to clear one. */
export const isFact = ({ lanes }: { lanes: string[] }): boolean => lanes.includes(STALE_PUSH) || lanes.includes(RULES);

/** The rule of a secret that is in git's history or index, or beside the reviewed files, and so cannot be found in them. */
export const STRAY_SECRET = 'stray-secret';

export const Dismissal = z.object({
  by: z.string(),
  reason: z.string(),
  at: z.string(),
  /** It comes from the standing dismissal `id`. `blocked` is whether the finding would block without it. */
  always: z.object({ id: z.string(), blocked: z.boolean() }).optional(),
});
export type Dismissal = z.infer<typeof Dismissal>;

const Verification = z.enum(['verified', 'relocated', 'located', 'unverified']);

/** One lane's account of a defect, in a finding that takes its title from another's. */
export const Member = Claim.pick({
  line: true,
  end_line: true,
  severity: true,
  title: true,
  detail: true,
  quote: true,
  fix: true,
  rule: true,
}).extend({ lane: z.string(), verification: Verification, code: z.string().optional() });
export type Member = z.infer<typeof Member>;

/** A finding's own account, or that of one of its `others`. */
export type Account = Omit<Member, 'lane'>;

export const Finding = Claim.extend({
  id: z.string(),
  lanes: z.array(z.string()),
  /** The titles that other lanes gave the same defect. */
  also: z.array(z.string()).optional(),
  /** The other claims that were joined into it. */
  others: z.array(Member).optional(),
  verification: Verification,
  /** Whether it counts against the commit: severe, in the code, not dismissed and, for a scanner, on a changed line. */
  blocks: z.boolean(),
  /** Only scanners raised it, on lines that the change left alone. */
  outside_change: z.boolean().optional(),
  /** It is about code or a file that the change removed, so its lines are those of the merge base. */
  removed: z.boolean().optional(),
  /** On an earlier finding: the digest of the change in which it was last raised. */
  raised_in: z.string().optional(),
  /** From `digestCode`, of its file when it was last raised. The file may hold a secret, so never show it. */
  file_digest: z.string().optional(),
  /** The lines as they stand in the commit. */
  code: z.string().optional(),
  dismissed: Dismissal.optional(),
  /** What the agent answered when it was asked to fix this. */
  answer: z.string().optional(),
  /** That agent, unless it is Jules. */
  answered_by: z.string().optional(),
  /** Jev's probabilities that the defect is real, and that it is serious. */
  scores: z.object({ real: z.number(), serious: z.number() }).optional(),
});
export type Finding = z.infer<typeof Finding>;

export const Outcome = z.enum(['COMPLETED', 'REFUSED', 'NEEDS_HUMAN', 'FAILED', 'TIMEOUT']);
export type Outcome = z.infer<typeof Outcome>;

/** What a reviewer says of its own review. It is shown, and has no part in the verdict. */
const Assurance = z.object({
  /** From 0 to 1. */
  confidence: z.number().optional(),
  /** What it checked and found sound. */
  clear: z.array(z.string()).optional(),
});
export type Assurance = z.infer<typeof Assurance>;

export const LaneSummary = z.object({
  name: z.string(),
  outcome: Outcome,
  compliance: z.enum(['clean', 'partial', 'violated']).optional(),
  /** Why it did not complete (a refusal verbatim), or what a reader should know although it did. */
  reason: z.string().optional(),
  /** The security lane was never started, because ownership of the code could not be stated. */
  not_started: z.boolean().optional(),
  session_url: z.string().optional(),
  /** The agent, backend tool, model or scanners that did the work. */
  by: z.string().optional(),
  /** The lane did not run again: this is the commit that it read. */
  carried_from: z.string().optional(),
  /** Present on a scanner's lane: the changed code files that no scanner could read. */
  uncovered: z.array(z.string()).optional(),
  /** A `tool` lane whose prompt asked about security, so that it can stand in for that lane. */
  asked_about_security: z.boolean().optional(),
  /** The `check` lane's command, and its runs in order. */
  command: z.string().optional(),
  runs: z.array(CheckRun).optional(),
  ...Assurance.shape,
});
export type LaneSummary = z.infer<typeof LaneSummary>;

export const isScanner = (lane: LaneSummary): boolean => lane.uncovered !== undefined;

export const isCheck = ({ name, command }: LaneSummary): boolean => name === CHECK && command !== undefined;

/** A model or a person, who has read the change. */
export const isReviewer = (lane: LaneSummary): boolean => !isScanner(lane) && !isCheck(lane);

/** Whether the lane's word can count in the commit's favour. */
export const isTrusted = (lane: LaneSummary): boolean =>
  lane.outcome === 'COMPLETED' && lane.compliance !== 'violated' && !lane.not_started;

export const isSecurityRefusal = ({ name, outcome }: LaneSummary): boolean =>
  isSecurityLane(name) && outcome === 'REFUSED';

export const readForSecurity = (lane: LaneSummary): boolean =>
  isTrusted(lane) && (isSecurityLane(lane.name) || lane.asked_about_security === true);

/** Whether lanes ran that would meet the required one, and none of them completed. */
export function fellShort(required: string, lanes: LaneSummary[]): boolean {
  const meeting = lanes.filter(({ name }) => meets(name, required));
  return meeting.length > 0 && !meeting.some(isTrusted);
}

export const LaneResult = LaneSummary.extend({
  findings: z.array(Claim),
  /** Ids of earlier findings that the lane says no longer hold. */
  fixed: z.array(z.string()),
});
export type LaneResult = z.infer<typeof LaneResult>;

const LeftOut = z.array(z.object({ file: z.string(), why: z.string() }));

/** What a review covers. */
export const Coverage = z.object({
  /** The files under review that exist in the commit. */
  files: z.array(z.string()),
  /** Left out, and counted against a pass. */
  unseen: LeftOut,
  /** Left out, and not counted: media, pure renames, lock files, `review_ignore`. */
  skipped: LeftOut,
  /** The files that `review_ignore` leaves out and that have new text, which is searched for secrets alone. */
  ignored: z.array(z.string()).optional(),
  /** Those of the requester's globs that kept a file from the lanes. */
  hidingGlobs: z.array(z.string()).optional(),
  /** Changed files that steer the reviewers or CI. */
  steering: z.array(z.string()),
  /** For a diff: each file's added lines, and the lines that its hunks show, as inclusive ranges. Absent for a whole tree. */
  lines: z
    .array(
      z.object({
        file: z.string(),
        added: z.array(z.tuple([z.int(), z.int()])),
        shown: z.array(z.tuple([z.int(), z.int()])),
        /** The lines just above which others were removed, with none added in their place. */
        gaps: z.array(z.int()).optional(),
      }),
    )
    .optional(),
});
export type Coverage = z.infer<typeof Coverage>;

export const NO_COVERAGE: Coverage = { files: [], unseen: [], skipped: [], steering: [] };

export const Verdict = z.enum(['PASS', 'FAIL', 'INCONCLUSIVE']);
export type Verdict = z.infer<typeof Verdict>;

export const ReviewStatus = z.enum(['running', 'done', 'stale', 'cancelled']);

/** `findings.json`. */
export const ReviewResult = z.object({
  verdict: Verdict,
  reasons: z.array(z.string()),
  commit: z.string().optional(),
  lanes: z.array(LaneSummary),
  findings: z.array(Finding),
  /** What became of the findings of earlier rounds. */
  earlier: z.array(Finding.extend({ state: z.enum(['fixed', 'open']) })),
  unseen: LeftOut,
  skipped: LeftOut,
  /** What the `check` and the rules with no model saw, and does not block. The lanes and the receipt are told. */
  notices: z.array(z.string()).optional(),
  /** The Jev model that scored the findings, or why it could not. */
  evaluator: z.string().optional(),
  /** What the agent said in its latest fix round, apart from its answers to single findings. */
  answer: z.string().optional(),
  /** That agent, unless it is Jules. */
  answered_by: z.string().optional(),
});
export type ReviewResult = z.infer<typeof ReviewResult>;

export const VERDICT_EXIT_CODES: Record<Verdict, number> = { PASS: 0, FAIL: 3, INCONCLUSIVE: 4 };
