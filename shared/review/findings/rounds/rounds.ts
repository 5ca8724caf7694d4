import { cut } from '../../../base/text.ts';
import { CHECK, followUpOf, isAgentLane } from '../../../settings/lane-kinds.ts';
import { gistOf, nearlySame } from '../likeness.ts';
import {
  type Account,
  type Dismissal,
  type Finding,
  isBlocking,
  isFact,
  isReviewer,
  isScanner,
  isTrusted,
  type LaneResult,
  Member,
  type ReviewResult,
  RULES,
} from '../result.ts';
import { type SearchableFile, squeeze } from '../verify/searchable-file.ts';

export type Earlier = ReviewResult['earlier'][number];

/** Of the findings that are neither severe nor dismissed. Those are all carried. */
const MOST_LESSER = 200;
/** Of the severe members that one finding gathers over the rounds. */
const MOST_OTHERS = 48;

/** What this round knows about one earlier finding. */
interface Evidence {
  /** This round's finding with the same id. */
  again: Finding | undefined;
  /** Its file now, or `unread` if that exists but could not be read. */
  searchable: SearchableFile | 'unread' | undefined;
  lanes: LaneResult[];
  /** The change under review is not the one in which it was raised. */
  changed: boolean;
  /** Its file's code is as it was then. */
  untouched: boolean;
  /** It was in the reviewers' prompt. */
  shown: boolean;
  hasFacts: boolean;
}

/** Whether it holds up a pass until it is cleared. A scanner raises again what it could not place, so that is left out. */
export const isSevere = (finding: Finding): boolean =>
  finding.blocks ||
  (finding.verification === 'unverified' && isBlocking(finding) && !finding.dismissed && !finding.rule);

export const markDismissed = (finding: Finding, dismissed: Dismissal | undefined): Finding =>
  dismissed ? { ...finding, dismissed, blocks: false } : finding;

/** Releases before 1.2.0 kept no digest, so their findings get the stricter rule. */
export const isUntouched = ({ file_digest }: Finding, digestNow: string): boolean =>
  (file_digest ?? digestNow) === digestNow;

/** A follow-up stands for the agents' lanes that it follows, and is not among those of a full review. */
const wasRaisedBy = ({ lanes }: Finding, lane: string) =>
  lanes.includes(lane) || (isAgentLane(lane) && lanes.includes(followUpOf(lane)));

/** Reviewers miss on a second run what they found on the first, so their silence alone fixes nothing. */
export function decideEarlierState(old: Finding, evidence: Evidence): Earlier['state'] {
  const { again, searchable, lanes, changed, untouched, shown, hasFacts } = evidence;
  if (again && (again.verification !== 'unverified' || isBlocking(again))) return 'open';
  if (isFact(old)) return hasFacts ? 'fixed' : 'open';
  if (!changed) return 'open';

  const trusted = lanes.filter(isTrusted);
  const rescanned = (name: string) =>
    trusted.some((lane) => lane.name === name && isScanner(lane) && !lane.uncovered?.includes(old.file));
  // The fix may lie in another file, but a lane that never saw the defect cannot tell that it is gone.
  const mayClear = ({ name }: LaneResult) => !untouched || !isSevere(old) || wasRaisedBy(old, name);
  if (old.lanes.every(rescanned) || trusted.some((lane) => lane.fixed.includes(old.id) && mayClear(lane)))
    return 'fixed';

  const quotes = [old, ...(old.others ?? [])].map(quoteAtHead);
  if (!quotes[0] || searchable === 'unread' || quotes.some((quote) => quote && searchable?.find(quote))) return 'open';
  // The code may only have been reworded, so a reviewer must have had the chance to say so.
  return !isSevere(old) || (shown && trusted.some(isReviewer)) ? 'fixed' : 'open';
}

/**
 * The code that the commit held when the finding was raised; nothing if it held none.
 * With no quote, the lines that it pointed at stand in; their start, because long code ends in a mark.
 */
export const quoteAtHead = ({ quote, code, removed, verification }: Account & Pick<Finding, 'removed'>): string =>
  removed || verification === 'unverified' ? '' : squeeze(quote ?? code?.slice(0, 200) ?? '');

export const hasTwin = (finding: Finding, searchable: SearchableFile | undefined): boolean =>
  quoteAtHead(finding) !== '' && !searchable?.holdsOnce(quoteAtHead(finding));

/**
 * An open finding whose file is gone moves to a file that holds its quote, so that a rename fixes nothing.
 * That is too loose for a dismissed one, which `followDismissed` has moved.
 */
export function followRenames(earlier: Finding[], files: ReadonlyMap<string, string>, unread: Set<string>): Finding[] {
  let squeezed: { file: string; text: string }[] | undefined;
  return earlier.map((old) => {
    const quote = quoteAtHead(old);
    if (!quote || old.dismissed || files.has(old.file) || unread.has(old.file)) return old;
    squeezed ??= [...files.keys()].sort().map((file) => ({ file, text: squeeze(files.get(file) ?? '') }));
    return { ...old, file: squeezed.find(({ text }) => text.includes(quote))?.file ?? old.file };
  });
}

/**
 * The `earlier` of a commit that is judged again: as before, and the severe findings of lanes that will start over.
 * A finding of the rules is kept too, as the only record that its test went in answer to a failure.
 */
export function carryAgain({ lanes, findings, earlier }: ReviewResult, change?: string): Finding[] {
  const repeated = new Set(lanes.filter(({ outcome }) => outcome !== 'COMPLETED').map(({ name }) => name));
  const atRisk = findings.filter(
    (one) =>
      one.dismissed || one.lanes.includes(RULES) || (isSevere(one) && one.lanes.every((lane) => repeated.has(lane))),
  );
  return carryOver({ findings: atRisk, earlier: earlier.map((old) => ({ ...old, state: 'open' })) }, change);
}

/**
 * The `earlier` of the next round, severe findings first. `change` is the one that the result is about.
 * A dismissed finding is carried for good, because it is the record of what its dismissal covers.
 * What the `check` lane found is of one head alone.
 */
export function carryOver(
  { findings, earlier }: Pick<ReviewResult, 'findings' | 'earlier'>,
  change?: string,
): Finding[] {
  const carried = new Map<string, Finding>(
    findings
      .filter(({ lanes }) => lanes.some((lane) => lane !== CHECK))
      .filter((one) => one.verification !== 'unverified' || isSevere(one) || one.dismissed)
      .map((one) => [one.id, { ...one, raised_in: change }]),
  );
  for (const { state, ...old } of earlier) {
    const again = carried.get(old.id);
    const isWeakened = again && ((old.blocks && !again.blocks) || (isSevere(old) && !isSevere(again)));
    if (old.dismissed || (state === 'open' && (!again || isWeakened))) carried.set(old.id, old);
    else if (again) carried.set(old.id, withSilentMembers(again, old));
  }
  const all = [...carried.values()];
  return [
    ...all.filter(isSevere),
    ...all.filter((one) => one.dismissed),
    ...all.filter((one) => !isSevere(one) && !one.dismissed).slice(0, MOST_LESSER),
  ].map(({ fix: _fix, scores: _scores, also: _also, flow: _flow, ...finding }) => {
    const others = finding.others?.filter(isBlocking).map(({ fix: _fix, ...member }) => shorten(member));
    return { ...shorten(finding), others: others?.length ? others : undefined };
  });
}

/** Two defects may have been joined or given one id by mistake, so raising one again does not drop the other. */
function withSilentMembers(again: Finding, old: Finding): Finding {
  const others = again.others ?? [];
  const raised = new Set([again, ...others.filter(isBlocking)].map(({ title }) => title));
  const own =
    isSevere(old) && !nearlySame(gistOf(old), gistOf(again)) ? [Member.parse({ ...old, lane: old.lanes[0] })] : [];
  const silent = [...own, ...(old.others ?? [])].filter(({ title }) => !raised.has(title));
  return { ...again, others: [...others, ...silent].slice(0, MOST_OTHERS) };
}

const shorten = <T extends Account>(account: T): T => ({
  ...account,
  detail: account.detail && cut(account.detail, 300),
  quote: account.quote?.slice(0, 1000),
  code: account.quote ? undefined : account.code,
});
