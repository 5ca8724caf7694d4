import { isPermanent } from '../errors.ts';
import type { Repository } from '../github/github.ts';
import type { Services } from '../services.ts';
import type { Doc } from '../store/doc.ts';
import { getLarge, putLarge } from '../store/large.ts';
import { looksBinary } from './change/file-kinds.ts';
import { readFiles } from './files.ts';
import { judge, pathsToRead } from './findings/judge.ts';
import { LaneResult, type ReviewResult } from './findings/result.ts';
import { readLanes } from './lanes/lane.ts';
import {
  type Dossier,
  dossierOf,
  lanePartition,
  type Review,
  readThread,
  reviewPartition,
  reviewSubject,
  type Target,
} from './records.ts';

/** The findings that `dismiss` can find without being told the pull request. */
const MOST_INDEXED = 500;

/** The Gate step: verifies what the lanes found against the pinned commit, and stores the verdict. */
export async function conclude(services: Services, doc: Doc<Review>): Promise<undefined> {
  const review = doc.value;
  const { repo, pull, head } = review.target;
  const lanes: LaneResult[] = [];
  for (const { value } of await readLanes(services, review)) {
    if (!value.end || value.end.abandoned) return;
    lanes.push(await getLarge(services, lanePartition(value.key), value.end.result, LaneResult));
  }
  if (
    !review.lanes.includes('scanner') &&
    lanes.some(({ name, outcome }) => name === 'security' && outcome === 'REFUSED')
  ) {
    await doc.save({ ...review, lanes: [...review.lanes, 'scanner'] });
    return;
  }

  const dossier = await dossierOf(services, review);
  const { coverage, earlier, facts, problems } = dossier;
  const files = await readEvidence(services.github(repo), review.target, lanes, dossier).catch((error: unknown) => {
    if (!isPermanent(error)) throw error;
    problems.push(`The findings could not be verified. ${error.message}`);
    return new Map<string, string>();
  });
  const thread = pull ? await readThread(services, repo, pull) : undefined;
  const result = await scored(
    services,
    judge({ commit: head, lanes, files, coverage, earlier, facts, problems, dismissals: thread?.value.dismissals }),
  );

  const stored = await putLarge(services, reviewPartition(reviewSubject(review)), result);
  const findings = [...result.findings, ...result.earlier].slice(0, MOST_INDEXED).map(({ id }) => id);
  await thread?.update((value) => (value.review === review.id ? { ...value, judged: review.id, findings } : undefined));
  await doc.save({
    ...review,
    status: 'done',
    verdict: result.verdict,
    result: stored,
    reason: undefined,
    stuck: undefined,
    changedAt: Date.now(),
  });
  services.log('info', `The verdict is ${result.verdict}`, { repo, review: review.id, task: review.task });
}

/** The files that findings name. If an earlier finding's file is gone, also those that it may have become. */
async function readEvidence(github: Repository, target: Target, lanes: LaneResult[], { earlier, coverage }: Dossier) {
  const named = await readFiles(github, target, pathsToRead(lanes, earlier));
  if (earlier.every(({ file }) => named.has(file))) return named;
  const changed = [...coverage.files, ...coverage.skipped.map(({ file }) => file)];
  const others = changed.filter((path) => !named.has(path) && !looksBinary(path));
  return new Map([...named, ...(await readFiles(github, target, others))]);
}

async function scored({ keys, settings }: Services, result: ReviewResult): Promise<ReviewResult> {
  const apiKey = (await keys.read()).typesafe_api_key;
  if (!apiKey) return result;
  const { evaluate } = await import('./findings/jev.ts');
  return evaluate(result, { apiKey, model: settings.jev_model, baseUrl: settings.jev_base_url });
}
