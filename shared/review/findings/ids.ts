import { createHash } from 'node:crypto';
import { alike, gistOf, ofDifferentKinds } from './likeness.ts';
import type { Defect } from './normalise.ts';
import { bySeverity, groupBy } from './order.ts';
import type { Finding } from './result.ts';
import { squeeze } from './source.ts';

type Unnamed = Defect['finding'];

/** The code that a finding is about: all that stays the same when lines move and a reviewer picks other words. */
const anchorOf = ({ quote, code }: Unnamed) => squeeze((quote ?? code ?? '').slice(0, 1000)).slice(0, 200);

/**
 * Names the defects of one file, given in line order. One that an earlier round saw keeps its id.
 * `taken` holds every id in use, and gains the new ones.
 */
export function withIds(defects: Defect[], earlier: Finding[], taken: Set<string>): (Defect & { id: string })[] {
  const findings = defects.map(({ finding }) => finding);
  const byAnchor = groupBy(findings, anchorOf);
  const inherited = inherit(byAnchor, earlier);
  const repeats = new Map<string, number>();

  const newId = (finding: Unnamed) => {
    const anchor = anchorOf(finding);
    const alone = finding.quote && byAnchor.get(anchor)?.length === 1;
    const key = [finding.file, anchor, alone ? '' : (finding.rule ?? gistOf(finding).words)].join('\n');
    for (let repeat = repeats.get(key) ?? 0; ; repeat++) {
      const id = `f-${createHash('sha256').update(`${key}\n${repeat}`).digest('hex').slice(0, 8)}`;
      if (taken.has(id)) continue;
      taken.add(id);
      repeats.set(key, repeat + 1);
      return id;
    }
  };
  return defects.map((defect) => ({ ...defect, id: inherited.get(defect.finding) ?? newId(defect.finding) }));
}

function inherit(byAnchor: Map<string, Unnamed[]>, earlier: Finding[]): Map<Unnamed, string> {
  const ids = new Map<Unnamed, string>();
  const unclaimed = (findings: Unnamed[] = []) => findings.filter((finding) => !ids.has(finding));
  const quotedOtherwise = (anchor: string) =>
    [...byAnchor].flatMap(([other, found]) =>
      other && anchor && (other.includes(anchor) || anchor.includes(other)) ? found : [],
    );

  const unmatched = new Set(earlier);
  const pairs = earlier.flatMap((old) => {
    const gist = gistOf(old);
    return (byAnchor.get(anchorOf(old)) ?? quotedOtherwise(anchorOf(old)))
      .map((finding) => ({ old, finding, distance: Math.abs((finding.line ?? 0) - (old.line ?? 0)) }))
      .sort((a, b) => a.distance - b.distance)
      .slice(0, 24)
      .filter(({ finding }) => alike(gist, gistOf(finding)))
      .map((pair) => ({ ...pair, reworded: Number(pair.finding.title !== old.title) }));
  });
  for (const { old, finding } of pairs.sort((a, b) => a.reworded - b.reworded || a.distance - b.distance)) {
    if (!ids.has(finding) && unmatched.delete(old)) ids.set(finding, old.id);
  }
  for (const old of unmatched) {
    const [only, another] = unclaimed(byAnchor.get(anchorOf(old)));
    if (old.quote && only && !another && mayBeReworded(old, only)) ids.set(only, old.id);
  }
  return ids;
}

/** A dismissal follows the id, so it must not pass to what could be a new defect in the same code. */
function mayBeReworded(old: Finding, finding: Unnamed): boolean {
  if (ofDifferentKinds(gistOf(old), gistOf(finding))) return false;
  if (!old.dismissed) return true;
  const sameLane = finding.lanes.some((lane) => old.lanes.includes(lane));
  return sameLane && finding.category === old.category && finding.rule === old.rule && bySeverity(finding, old) >= 0;
}
