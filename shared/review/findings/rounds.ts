import { cut } from '../../text.ts';
import { type Finding, isScanner, isTrusted, type LaneResult, type ReviewResult, STALE_PUSH } from './result.ts';
import { type Source, squeeze } from './source.ts';

export type Earlier = ReviewResult['earlier'][number];

const MOST_CARRIED = 200;

/** What this round knows about one earlier finding. */
interface Evidence {
  /** This round's finding with the same id. */
  again: Finding | undefined;
  /** Its file now, or `unread` if that exists but could not be read. */
  source: Source | 'unread' | undefined;
  lanes: LaneResult[];
  stalePushChecked: boolean;
}

/** Reviewers miss on a second run what they found on the first, so their silence alone fixes nothing. */
export function stateOf(old: Finding, { again, source, lanes, stalePushChecked }: Evidence): Earlier['state'] {
  if (again && again.verification !== 'unverified') return 'open';
  if (old.lanes.includes(STALE_PUSH)) return stalePushChecked ? 'fixed' : 'open';

  const trusted = lanes.filter(isTrusted);
  const rescanned = (name: string) =>
    trusted.some((lane) => lane.name === name && isScanner(lane) && !lane.uncovered?.includes(old.file));
  if (old.lanes.every(rescanned) || trusted.some((lane) => lane.fixed.includes(old.id))) return 'fixed';

  const quote = quoteOf(old);
  if (!quote || source === 'unread') return 'open';
  return source?.find(quote) ? 'open' : 'fixed';
}

/** With no quote, the lines that it pointed at stand in; their start, because long code ends in a mark. */
const quoteOf = ({ quote, code }: Finding) => squeeze(quote ?? code?.slice(0, 200) ?? '');

/** A finding whose file is gone moves to a file that holds its quote, so that a rename fixes nothing. */
export function followRenames(earlier: Finding[], files: ReadonlyMap<string, string>, unread: Set<string>): Finding[] {
  let squeezed: { file: string; text: string }[] | undefined;
  return earlier.map((old) => {
    const quote = quoteOf(old);
    if (!quote || files.has(old.file) || unread.has(old.file)) return old;
    squeezed ??= [...files.keys()].sort().map((file) => ({ file, text: squeeze(files.get(file) ?? '') }));
    return { ...old, file: squeezed.find(({ text }) => text.includes(quote))?.file ?? old.file };
  });
}

/** The `earlier` of a commit that is judged again: as before, and the blockers of lanes that will start over. */
export function carryAgain({ lanes, findings, earlier }: ReviewResult): Finding[] {
  const repeated = new Set(lanes.filter(({ outcome }) => outcome !== 'COMPLETED').map(({ name }) => name));
  const atRisk = findings.filter((finding) => finding.blocks && finding.lanes.every((lane) => repeated.has(lane)));
  return carryOver({ findings: atRisk, earlier: earlier.map((old) => ({ ...old, state: 'open' })) });
}

/** The `earlier` of the next round: what was found in the code and what is still open, blockers first. */
export function carryOver({ findings, earlier }: Pick<ReviewResult, 'findings' | 'earlier'>): Finding[] {
  const carried = new Map(findings.filter((one) => one.verification !== 'unverified').map((one) => [one.id, one]));
  for (const { state, ...old } of earlier) {
    const again = carried.get(old.id);
    if (state === 'open' && (!again || (old.blocks && !again.blocks))) carried.set(old.id, old);
  }
  // A scanner finds its own again, so they give way to what a reviewer might miss.
  const rank = ({ blocks, dismissed, rule }: Finding) => (blocks ? (rule ? 1 : 0) : dismissed ? 2 : 3);
  return [...carried.values()]
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_CARRIED)
    .map(({ fix: _fix, scores: _scores, also: _also, ...finding }) => ({
      ...finding,
      detail: finding.detail && cut(finding.detail, 300),
      quote: finding.quote?.slice(0, 1000),
      code: finding.quote ? undefined : finding.code,
    }));
}
