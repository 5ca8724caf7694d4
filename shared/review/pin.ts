import { ServiceError } from '../errors.ts';
import type { ChangedFile, Repository } from '../github/github.ts';
import { digest } from '../ids.ts';
import { LIMITS } from '../limits.ts';
import type { Services } from '../services.ts';
import type { Doc } from '../store/doc.ts';
import { putLarge } from '../store/large.ts';
import { describeChange, describeTree } from './change.ts';
import { carryOver } from './judge.ts';
import { isJulesLane, newAttempt, readLanes } from './lane.ts';
import { type Dossier, type Review, resultOf, reviewPartition, reviewSubject, reviews } from './records.ts';
import { RULE_FILES, readRepoRules } from './repo-rules.ts';
import { stalePushes } from './stale-push.ts';

/** The Pin step: fixes what the lanes will be shown, and gives new attempts to the lanes that a person has asked for again. */
export async function pin(services: Services, doc: Doc<Review>): Promise<undefined> {
  let review = doc.value;
  if (!review.dossier) {
    const dossier = await compileDossier(services, review);
    const { repo, head, baseBranch, mergeBase, whole } = review.target;
    review = {
      ...review,
      dossier: await putLarge(services, reviewPartition(reviewSubject(review)), dossier),
      // The diff is part of the key: a lane that was shown less must not vouch for more.
      laneKey:
        dossier.problems.length > 0
          ? undefined
          : digest(repo, head, baseBranch, mergeBase, whole, dossier.diff, dossier.coverage.files),
    };
  }
  for (const lane of review.renew ? await readLanes(services, review) : []) {
    if (lane.value.end && lane.value.end.outcome !== 'COMPLETED') await lane.save(newAttempt(lane.value, review));
  }
  await doc.save({ ...review, renew: undefined });
}

async function compileDossier(services: Services, review: Review): Promise<Dossier> {
  const { repo } = review.target;
  const previous = review.previous && (await reviews.read(services, { repo, id: review.previous }))?.value;
  const lastResult = previous && (await resultOf(services, previous));
  const earlier = lastResult ? carryOver(lastResult) : [];
  try {
    return { earlier, ...(await readChange(services.github(repo), review)) };
  } catch (error) {
    if (!(error instanceof ServiceError && error.permanent)) throw error;
    return {
      earlier,
      diff: '',
      instructions: '',
      facts: [],
      problems: [error.message],
      coverage: { files: [], unseen: [], skipped: [], steering: [] },
    };
  }
}

async function readChange(github: Repository, review: Review): Promise<Omit<Dossier, 'earlier'>> {
  const { head, baseBranch, mergeBase, whole } = review.target;
  // The rules come from the base, so that a change cannot rewrite its own.
  const rulesAt = (await github.branchHead(baseBranch)) ?? mergeBase;
  const texts = await Promise.all(RULE_FILES.map((file) => github.readFile(rulesAt, file)));
  const rules = readRepoRules(texts.filter((text) => text !== undefined));
  if (!rules.ok) throw new ServiceError('rejected', `The review rules on ${baseBranch} cannot be read. ${rules.why}`);
  const ignore = [...review.ignore, ...rules.ignore];

  const hasTool = review.lanes.includes('tool');
  const hasJules = review.lanes.some(isJulesLane);
  const budget = hasJules ? LIMITS.julesDiffChars : hasTool ? LIMITS.toolDiffChars : Number.POSITIVE_INFINITY;
  if (whole) {
    const tree = describeTree(await github.archive(head), { ignore, budget: hasTool ? budget : undefined });
    return { ...tree, instructions: rules.instructionsFor(tree.coverage.files), facts: [], problems: [] };
  }

  const comparison = await github.compare(mergeBase, head);
  if (comparison.files.length === 0)
    throw new ServiceError('rejected', `The diff against ${baseBranch} is empty, so there is nothing to review.`);
  const change = describeChange(comparison, { ignore, budget });
  return {
    ...change,
    instructions: rules.instructionsFor(change.coverage.files),
    facts: await undoneWork(github, review, comparison.files),
    problems: [],
  };
}

async function undoneWork(github: Repository, { sessionBase, target }: Review, files: ChangedFile[]) {
  if (!sessionBase || sessionBase === target.mergeBase) return [];
  const [atSessionBase, atMergeBase, atHead] = await Promise.all([
    github.blobs(sessionBase),
    github.blobs(target.mergeBase),
    github.blobs(target.head),
  ]);
  return stalePushes(files, atSessionBase, atMergeBase, atHead);
}
