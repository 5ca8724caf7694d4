/** Works out what a review's lanes would be shown, and which lanes would run. It stores nothing, so an estimate can use it. */

import { isPermanent } from '../base/errors.ts';
import { digest } from '../base/ids.ts';
import type { Repository } from '../github/github.ts';
import type { Services } from '../services/services.ts';
import { MODEL } from '../settings/agents.ts';
import { chooseBasis, readBasisInUse, readPrevious } from './basis.ts';
import { fingerprintOf, listChangedBlobs } from './change/fingerprint.ts';
import { findStranger, notRunSince } from './check/strangers.ts';
import { NO_COVERAGE } from './findings/result.ts';
import { inheritFindings } from './inherit.ts';
import { agentsOfReview } from './lanes/agents.ts';
import type { PinnedChange, Review } from './records.ts';
import { judgeCorners } from './stages/judge-corners.ts';
import { readChange } from './stages/read-change.ts';
import { reopenUndone } from './undone-fixes.ts';
import { readUnpushedChange } from './unpushed.ts';

type Read = PinnedChange & { check?: string };
type Past = Pick<Awaited<ReturnType<typeof inheritFindings>>, 'earlier' | 'findFailed'>;

export async function draftPin(services: Services, asked: Review): Promise<{ review: Review; shown: PinnedChange }> {
  const { judged, lastRound, ...past } = await inheritFindings(services, asked);
  // Only a task's review is of a session's work, and so is checked for a stale push.
  // Jules does not always say where a session began. The first merge base that we saw is the next best.
  const sessionBase = asked.task && (asked.sessionBase ?? judged.sessionBase ?? asked.target.mergeBase);
  const { check, ...read }: Read = asked.unpushed
    ? await readUnpushedChange(services, asked, asked.unpushed)
    : await readPushedChange(services.github(asked.target.repo), { ...asked, sessionBase }, past);
  const shown = { ...read, ...reopenUndone(lastRound, read) };

  const inUse = await readBasisInUse(services, asked, shown);
  const previous = inUse ? undefined : await readPrevious(services, asked);
  const review = {
    ...asked,
    sessionBase,
    check: check === undefined ? undefined : { command: check },
    hidingGlobs: shown.coverage.hidingGlobs,
    ...nameLanes(asked, shown, previous),
  };
  const { basis, carried } = inUse ?? (await chooseBasis(services, review, shown, previous));
  return { review: { ...review, basis, previous: basis && asked.previous }, shown: { ...shown, carried } };
}

/** A change that cannot be reviewed is pinned too, with the reason as its problem. */
async function readPushedChange(github: Repository, review: Review, past: Past): Promise<Read> {
  const { earlier } = past;
  const { target, lanes, ignore, sessionBase } = review;
  const hasModel = agentsOfReview(review).includes(MODEL);
  try {
    const rulesAt = (await github.branchHead(target.baseBranch)) ?? target.mergeBase;
    const { corners, check, ...read } = await readChange(github, {
      ...target,
      rulesAt,
      lanes,
      hasModel,
      ignore,
      sessionBase,
    });
    const { facts, notices, doubts } = await judgeCorners(github, corners, { ...past, isHeld: Boolean(review.task) });
    const stranger = check && (await findStranger(github, target));
    const blobs = target.whole ? undefined : await listChangedBlobs(github, target);
    const change = blobs ? fingerprintOf(blobs) : read.change;
    // A finding from a round that had no fingerprint still belongs to this change if the patches are the same.
    const renamed = earlier.map((old) => (old.raised_in === read.change ? { ...old, raised_in: change } : old));
    return {
      ...{ ...read, blobs, change, earlier: renamed, facts: [...read.facts, ...facts], doubts, problems: [] },
      ...(stranger ? { notices: [notRunSince(stranger), ...notices] } : { notices, check }),
    };
  } catch (error) {
    if (!isPermanent(error)) throw error;
    return { earlier, diff: '', instructions: '', facts: [], problems: [error.message], coverage: NO_COVERAGE };
  }
}

/** Reviews with one `laneKey` share their lanes. A change that cannot be reviewed has no key, and so no lanes. */
function nameLanes(review: Review, { diff, coverage, problems }: PinnedChange, previous?: Review) {
  const { repo, head, baseBranch, mergeBase, whole } = review.target;
  // The requester wrote an unpushed change's prompt, so its lanes serve no other review.
  const freshSince = review.full || review.unpushed ? review.id : (previous?.freshSince ?? review.freshSince);
  // The diff is part of the key: a lane that was shown less must not vouch for more.
  const key = digest(repo, head, baseBranch, mergeBase, whole, diff, coverage.files);
  return { freshSince, laneKey: problems.length > 0 ? undefined : [key, freshSince].filter(Boolean).join('-') };
}
