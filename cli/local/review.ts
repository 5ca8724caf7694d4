import { basename } from 'node:path';
import { UserError } from '../../shared/base/errors.ts';
import { oneLine } from '../../shared/base/text.ts';
import { failsCheck, LANES_NOT_STARTED, noticesOfCheck } from '../../shared/review/check/judge-runs.ts';
import { IS_A_FORKS, notRunSince } from '../../shared/review/check/strangers.ts';
import type { Coverage, LaneResult, ReviewResult } from '../../shared/review/findings/result.ts';
import { isBlocking, isSecurityRefusal, NO_COVERAGE } from '../../shared/review/findings/result.ts';
import { withoutSecretDigests } from '../../shared/review/findings/secrets/secret-text.ts';
import { isInScope } from '../../shared/review/findings/verify/scope.ts';
import { judgeCorners } from '../../shared/review/stages/judge-corners.ts';
import { type ReadChange, readChange } from '../../shared/review/stages/read-change.ts';
import { scanChange } from '../../shared/review/stages/scan.ts';
import { CHECK } from '../../shared/settings/lane-kinds.ts';
import { lanesOf } from '../../shared/settings/policy.ts';
import { chooseLanes } from '../commands/lane-choice.ts';
import type { Config } from '../config/load.ts';
import { rollBackInterrupted } from '../fix/transaction.ts';
import type { Flags } from '../flags.ts';
import type { Ui } from '../ui.ts';
import { Checkout } from './checkout.ts';
import { holdBack } from './hold-back.ts';
import type { Asked } from './local-agent.ts';
import { type Pin, pinWork } from './pin.ts';
import { Rounds } from './rounds.ts';
import { findStraySecrets } from './stray-secrets.ts';

/** `commit` is the snapshot: a git tree, unless a commit was named. `files` are those that the change touches. */
export type LocalResult = ReviewResult & {
  commit: string;
  folder: string;
  base: string;
  merge_base: string;
  files: string[];
};

const WITHHELD = 'it is for credentials and untracked, so it stays on this machine';
const MOST_NAMED = 10;

/**
 * Reviews the work tree, or the unpushed `flags.commit`, against its merge base. It changes no file, index or ref, and
 * prints nothing: progress goes to `ui.note`.
 */
export async function reviewLocal(
  config: Config,
  flags: Flags,
  ui: Ui,
  { folder = process.cwd(), signal }: { folder?: string; signal?: AbortSignal } = {},
): Promise<LocalResult> {
  signal?.throwIfAborted();
  const asked = { config, flags, values: { ...config.values, ...flags }, ui, signal };
  const lanes = lanesOf(chooseLanes(asked)).filter((lane) => lane !== CHECK);
  const checkout = await Checkout.open(folder);
  rollBackInterrupted(checkout, ui.note);
  const pin = await pinWork(checkout, flags);
  const { head, base } = pin;
  const rounds = await Rounds.open(checkout);

  // The settings' `review_ignore` is left out, because it may come from the work tree under review.
  const toRead = { head, mergeBase: base.mergeBase, baseBranch: base.name, rulesAt: base.tip, lanes, ignore: [] };
  const read = pin.isEmpty ? noChange() : await readChange(rounds.source, toRead);
  const { diff, instructions, change, coverage } = read;
  coverage.unseen.push(...pin.unseen);
  const { earlier, watched } = await rounds.handOn({ head, mergeBase: base.mergeBase, change }, diff);
  const past = { earlier, findFailed: async () => rounds.findFailed(head), isHeld: false };
  const { facts, notices, doubts: problems } = await judgeCorners(rounds.source, read.corners, past);
  const round = { head, mergeBase: base.mergeBase, change, coverage, earlier, watched, facts, notices, problems };

  const reviewers =
    pin.isEmpty || lanes.every((lane) => lane === 'scanner')
      ? []
      : await (await import('./reviewer.ts')).chooseReviewers(asked, checkout, lanes);

  const scan = await scanChange(rounds.source, head, coverage, { semgrepConfig: config.settings.semgrep_config });
  const strays = await findStraySecrets(checkout, rounds.source, pin, listSecretsInChange(scan, coverage));
  if (pin.isEmpty && !pin.isRange && strays.length === 0)
    throw nothingToReview(pin, flags.commit ?? `The work tree in ${checkout.root}`);
  scan.findings.push(...strays);

  const checked = await checkIfAsked(asked, checkout, pin, read);
  const { reports } = checked;
  notices.unshift(...checked.notices);
  if (reviewers.length > 0 && reports.some(failsCheck)) {
    reviewers.length = 0;
    problems.push(LANES_NOT_STARTED);
  }

  const repo = asked.values.repo ?? basename(checkout.root);
  const pinned = { repo, head, base, change: { diff, instructions, earlier, notices } };
  const scanned = reviewers.length > 0 && (await rounds.judge({ ...round, lanes: [scan] }));
  let needsScan = lanes.includes('scanner') || pin.isEmpty;
  for (const { label, lanes, review } of reviewers) {
    signal?.throwIfAborted();
    const held = scanned && holdBack(label, lanes, scanned, coverage);
    reports.push(...(held || (await review(pinned))));
    // The scanner shows the secret, or stands in for a security lane that refused.
    needsScan ||= Boolean(held) || reports.some(isSecurityRefusal);
  }
  if (needsScan) reports.push(scan);

  const files = [
    ...new Set([...coverage.files, ...[...(coverage.lines ?? []), ...coverage.skipped].map(({ file }) => file)]),
  ].sort();
  coverage.skipped.push(...listSkipped(pin));
  const result = withoutSecretDigests(await rounds.add({ ...round, lanes: reports }));
  const reasons = [...result.reasons, ...listNotes(pin)];
  const reviewed = { commit: head, folder: checkout.root, base: base.name, merge_base: base.mergeBase, files };
  return { ...result, reasons, ...reviewed };
}

const noChange = (): ReadChange => ({
  diff: '',
  instructions: '',
  coverage: structuredClone(NO_COVERAGE),
  facts: [],
  corners: [],
});

/** Only `--lanes` leaves the check out, as the pre-push hook does. */
async function checkIfAsked(asked: Asked, checkout: Checkout, pin: Pin, { check, coverage }: ReadChange) {
  const reports: LaneResult[] = [];
  if (!check || asked.flags.lanes?.includes(CHECK) === false) return { reports, notices: [] };
  const { holdsFork, runLocalCheck } = await import('./check.ts');
  if (await holdsFork(checkout)) return { reports, notices: [notRunSince(IS_A_FORKS)] };
  reports.push(await runLocalCheck(asked, checkout, pin, check, coverage.files));
  return { reports, notices: noticesOfCheck(reports) };
}

/** The digests of the secrets that block where they stand. */
function listSecretsInChange(scan: LaneResult, coverage: Coverage) {
  const changes = new Map(coverage.lines?.map((lines) => [lines.file, lines]));
  return scan.findings.filter((one) => isBlocking(one) && isInScope(one, changes)).map(({ secret }) => secret);
}

const listSkipped = ({ skipped, withheld }: Pin) => [...skipped, ...withheld.map((file) => ({ file, why: WITHHELD }))];

function listNotes({ withheld, isOwnBase, base }: Pin): string[] {
  const named =
    withheld.slice(0, MOST_NAMED).map(oneLine).join(', ') + (withheld.length > MOST_NAMED ? ' and more' : '');
  return [
    withheld.length > 0 &&
      `No reviewer was given these untracked files of credentials: ${named}. Have git ignore them.`,
    isOwnBase &&
      `No remote says which commits of ${base.name} are new, so only uncommitted work was reviewed. For more, name an earlier --base.`,
  ].filter((note) => note !== false);
}

function nothingToReview(pin: Pin, subject: string): UserError {
  const apart = [...pin.unseen, ...listSkipped(pin)].map(({ file, why }) => ` ${file} is left out: ${why}.`).join('');
  const message = `${subject} has no changes against ${pin.base.name}, so there is nothing to review.${apart}`;
  return new UserError('bad_request', `${message} To review commits, name an earlier --base.`);
}
