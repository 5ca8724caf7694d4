import { cleanClaim } from './claim.ts';
import { normalise, type Sighting } from './normalise.ts';
import { isOutsideChange } from './open.ts';
import { byPlace, bySeverity, compareText, groupBy } from './order.ts';
import {
  type Claim,
  type Coverage,
  type Dismissal,
  type Finding,
  isCheck,
  isScanner,
  type LaneResult,
  type ReviewResult,
  RULES,
  STALE_PUSH,
  STRAY_SECRET,
} from './result.ts';
import { assignIds } from './rounds/ids.ts';
import { digestCode } from './rounds/places.ts';
import {
  decideEarlierState,
  type Earlier,
  followRenames,
  hasTwin,
  isSevere,
  isUntouched,
  markDismissed,
} from './rounds/rounds.ts';
import { markStanding, type StandingDismissal } from './rounds/standing.ts';
import { concealSecrets } from './secrets/conceal.ts';
import { decideVerdict } from './verdict.ts';
import { isInTree, listPathReadings, resolvePath } from './verify/paths.ts';
import { isInScope } from './verify/scope.ts';
import { SearchableFile } from './verify/searchable-file.ts';
import { verify } from './verify/verify.ts';

export interface Judging {
  commit?: string;
  lanes: LaneResult[];
  /** The text of those `pathsToRead` that exist in the commit. */
  files: ReadonlyMap<string, string>;
  /** The same at the merge base, for findings about removed code. */
  baseFiles?: ReadonlyMap<string, string>;
  coverage?: Coverage;
  /** The id of the change under review. */
  change?: string;
  earlier?: Finding[];
  /** The ids of the earlier findings that the reviewers were shown. All of them, if absent. */
  shown?: ReadonlySet<string>;
  /** This commit's findings when it was last judged. A dismissal counts only for one of these, or an earlier one. */
  lastJudged?: Finding[];
  dismissals?: Record<string, Dismissal>;
  /** The repository's standing dismissals whose file this commit holds unchanged. */
  standing?: StandingDismissal[];
  /** Stale pushes and cut corners, which our own code establishes. Absent when it did not look. */
  facts?: Claim[];
  notices?: string[];
  /** Further reasons why the review cannot pass. */
  problems?: string[];
  /** False where nothing would remember a dismissal. */
  canDismiss?: boolean;
}

export function pathsToRead(lanes: Pick<LaneResult, 'findings'>[], earlier: Finding[]): string[] {
  const named = new Set([...lanes.flatMap((lane) => lane.findings), ...earlier].map(({ file }) => file));
  return [
    ...new Set([...named].map(listPathReadings).flatMap(({ whole, shortened }) => [...whole, ...shortened])),
  ].sort();
}

/**
 * Verifies each claim, joins those about one defect, and decides the verdict. It is pure, and the order of lanes and of
 * findings makes no difference.
 */
export function judge(input: Judging): ReviewResult {
  const { commit, files, coverage, change, facts, problems = [], canDismiss = true } = input;
  const lanes = input.lanes.toSorted((a, b) => compareText(a.name, b.name));
  const dismissals = new Map(Object.entries(input.dismissals ?? {}));
  const existing = new Set(coverage?.files);
  const known = knownFindings(input, existing, dismissals);
  const inherited = new Set(input.earlier?.map(({ id }) => id));
  const claimsByFile = groupBy(placedClaims(input, existing), ({ claim }) => claim.file);
  const knownByFile = groupBy(known, ({ file }) => file);
  const changes = coverage?.lines && new Map(coverage.lines.map((lines) => [lines.file, lines]));
  const taken = new Set([...known.map(({ id }) => id), ...dismissals.keys()]);

  const findings: Finding[] = [];
  const earlier: Earlier[] = [];
  const unverified: Finding[] = [];
  const missed: Finding[] = [];
  // File by file, so that only one file's index is in memory.
  for (const file of [...new Set([...claimsByFile.keys(), ...knownByFile.keys()])].sort()) {
    const text = isInTree(file) ? files.get(file) : undefined;
    const isUnread = text === undefined && existing.has(file);
    const baseText = isUnread ? undefined : input.baseFiles?.get(file);
    const [searchable, atBase] = [text, baseText].map((one) =>
      one === undefined ? undefined : new SearchableFile(one),
    );
    let sightings = (claimsByFile.get(file) ?? []).map(({ lane, claim }): Sighting => {
      if (!lane || isCheck(lane)) {
        const name = lane?.name ?? (claim.rule ? RULES : STALE_PUSH);
        return { lane: name, claim: { ...verify(claim, searchable), verification: 'verified' }, inScope: true };
      }
      if (!isScanner(lane)) return { lane: lane.name, claim: verify(claim, searchable, atBase), inScope: true };
      if (claim.rule === STRAY_SECRET)
        return { lane: lane.name, claim: { ...claim, verification: 'verified' }, inScope: true };
      const checked = verify(claim, searchable);
      return { lane: lane.name, claim: checked, inScope: isInScope(checked, changes) };
    });
    if (baseText) sightings = concealSecrets(sightings, file, baseText);
    if (sightings.length > 0) sightings = concealSecrets(sightings, file, text ?? '');

    const history = { earlier: knownByFile.get(file) ?? [], searchable, change };
    const file_digest = digestCode(text);
    const found = new Map<string, Finding>();
    for (const { id, severe, inScope, finding: defect } of assignIds(normalise(sightings), history, taken)) {
      const inCode = defect.verification !== 'unverified';
      const outside_change = changes && !inScope ? true : undefined;
      const finding = markStanding(
        markDismissed({ id, ...defect, blocks: severe && inCode, outside_change, file_digest }, dismissals.get(id)),
        input.standing,
      );
      if (severe && !inCode && !finding.dismissed) unverified.push(finding);
      findings.push(finding);
      found.set(id, finding);
    }
    for (const before of history.earlier) {
      const again = found.get(before.id);
      const old = markStanding(before, input.standing, again && !hasTwin(before, searchable) ? again : undefined);
      if ((again && !inherited.has(old.id)) || isOutsideChange(old)) continue;
      const state = decideEarlierState(old, {
        again,
        searchable: isUnread ? 'unread' : searchable,
        lanes,
        changed: !change || old.raised_in !== change,
        untouched: isUnread || isUntouched(old, file_digest),
        shown: input.shown?.has(old.id) ?? true,
        hasFacts: facts !== undefined,
      });
      if (isSevere(old) && state === 'open' && !(again && isSevere(again))) missed.push(old);
      earlier.push({ ...old, state });
    }
  }
  findings.sort((a, b) => bySeverity(a, b) || Number(b.blocks) - Number(a.blocks) || byPlace(a, b));

  return {
    ...decideVerdict({ lanes, findings, unverified, missed, coverage, problems, canDismiss }),
    commit,
    lanes: lanes.map(({ findings: _findings, fixed: _fixed, ...summary }) => summary),
    findings,
    earlier,
    unseen: coverage?.unseen ?? [],
    skipped: coverage?.skipped ?? [],
    ...(input.notices?.length && { notices: input.notices }),
  };
}

/** The findings whose ids can be inherited: the earlier ones, and those of this commit that a person dismissed. */
function knownFindings(input: Judging, existing: Set<string>, dismissals: Map<string, Dismissal>): Finding[] {
  const earlier = (input.earlier ?? []).map((old) => markDismissed(old, dismissals.get(old.id)));
  const known = new Map(followRenames(earlier, input.files, existing).map((old) => [old.id, old]));
  for (const seen of input.lastJudged?.filter(({ id }) => dismissals.has(id)) ?? []) {
    const old = known.get(seen.id) ?? seen;
    const { severity } = bySeverity(old, seen) < 0 ? old : seen;
    known.set(seen.id, { ...seen, severity, raised_in: input.change });
  }
  return [...known.values()]
    .map((old) => markDismissed(old, dismissals.get(old.id)))
    .sort((a, b) => compareText(a.id, b.id));
}

/** Every claim, with its paths as the tree spells them. One with no lane comes from `facts`. */
function placedClaims({ lanes, facts = [], files, baseFiles }: Judging, existing: Set<string>) {
  const textOf = (path: string) => files.get(path) ?? baseFiles?.get(path) ?? (existing.has(path) ? '' : undefined);
  const place = (given: Claim): Claim => {
    const claim = cleanClaim(given);
    const flow = claim.flow?.map((stretch) => ({ ...stretch, file: resolvePath(stretch, textOf) }));
    return { ...claim, file: resolvePath(claim, textOf), flow };
  };
  return [
    ...lanes.flatMap((lane) => lane.findings.map((claim) => ({ lane, claim: place(claim) }))),
    ...facts.map((claim) => ({ lane: undefined, claim: cleanClaim(claim) })),
  ];
}
