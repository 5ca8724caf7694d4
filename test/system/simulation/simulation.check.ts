import { expect, test } from 'vitest';
import { simulate } from './run.ts';

test('the promises hold through 300 schedules, which reach every fault', async () => {
  const { totals, failures } = await simulate({ first: 30, count: 300, threads: 2 });

  expect(failures).toEqual([]);
  expect(totals.schedules).toBe(300);
  // These three come about once in a hundred schedules.
  const { fullDays: _fullDays, lostEdits: _lostEdits, staleReleases: _staleReleases, ...usual } = totals;
  expect(Object.keys(usual).filter((name) => usual[name] === 0)).toEqual([]);
});

const MOST_SEARCHED = 2000;

/** Any change to the product's calls shifts the schedules, so a remembered seed may hold. The search then takes minutes at worst. */
async function findFailure(sabotage, broken, remembered) {
  const firstFailure = async (first, count) => (await simulate({ first, count, sabotage })).failures[0];
  let failure = await firstFailure(remembered, 1);
  // A missing safeguard can also break another promise than the one that it is there for.
  for (let first = 0; !broken.test(failure?.broken); first = failure.seed + 1) {
    failure = await firstFailure(first, MOST_SEARCHED - first);
    if (!failure) throw new Error(`None of ${MOST_SEARCHED} schedules broke ${broken} without ${sabotage}.`);
  }
  if (failure.seed !== remembered) console.info(`To save this search, remember seed ${failure.seed} for ${sabotage}.`);
  return failure;
}

test.each([
  ['the SHA guard', /^1 and 4:/, 50],
  ['the intent marker', /^2:|was left/, 8],
  ['the generation check', /^one worker:/, 0],
  ['the wake check', /^waking:/, 62],
  ['the stated verdict', /^1 and 4:/, 80],
  ['the earlier messages', /^blockers:/, 8],
  ['the need for a change', /^blockers:/, 256],
  ["a cancelled review's findings", /^blockers:/, 169],
  ["a dismissal's severity", /^blockers:/, 181],
  ["the fingerprint's new blob", /^1 and 4:/, 6],
  ['the limit on a follow-up', /^1 and 4:/, 121],
  ['the wait for a workflow', /^CI:/, 6],
  ['the reserved review', /^quota: .* for its review/, 62],
  ['the count before a grant', /^quota:/, 52],
  ['the wait for an update', /^2: a second update/, 6],
  ['the limit of one restart', /started again twice/, 57],
  ['the wait for dependencies', /^plans: .* started/, 1],
  ["an edit's revision", /^plans:/, 263],
  ['the pause check', /^pause:/, 9],
  ['the base check', /^base:/, 31],
  ['the question whether there is a queue', /merged past it/, 7],
  ['the leaving of the queue', /^merge queue: .* after/, 126],
  ["the limit on an author's restarts", /got a second restart/, 88],
  ['the failures that are no breakdown', /had not broken down/, 4],
  ['the archive of a broken session', /^2: .* repeats session/, 88],
  ["the limit on a lane's restarts", /got a second restart/, 224],
  ["a broken lane's objections", /^breakdowns: .* objected/, 102],
  ["a broken lane's conduct", /^breakdowns: .* wrote/, 293],
  ['the wait for late CI', /^expected CI:/, 0],
  ['the workflows that a change starts', /^expected CI:/, 0],
  ["the signs of another system's CI", /^expected CI: .* any check/, 0],
  ["an earlier head's checks", /^expected CI:/, 0],
  ['the note of a second run', /run again twice/, 0],
  ['the wait for the end of a run', /before its end/, 0],
  ['the pause check of a second run', /^pause: .*rerun/, 0],
  ['the blame on a red base', /^attempts: .* is red/, 0],
  ['the blame on a repaired base', /^attempts: .* was red/, 0],
  ['the test with a red base', /^red base:/, 0],
  ['the test with our last merge', /^together:/, 0],
  ['the wait for a merge on its way', /^together:/, 0],
  ["the wait for a merge's CI", /^plans: .* not green/, 0],
  ['the notice of a broken base', /^plans: .* not green/, 0],
  ['the end of the watch on the base', /follows its base/, 0],
  ["a revert's intent", /second revert/, 0],
  ['the hold of a label', /^holds: .* spite of (do|DO|status|hold$)/, 0],
  ['the hold of a comment', /^holds: .* remark/, 0],
  ['the hold of a review', /^holds: .* remark/, 0],
  ["the hold of an issue's comment", /^holds: .* its issue/, 0],
  ['the hold of hold_paths', /^holds: .* hold_paths/, 0],
  ['the change of a release', /^holds: .* hold_paths/, 0],
  ['the remarks of a release', /^holds: .* remark/, 0],
  ['the remarks that a person saw', /^holds: .* remark/, 0],
  ['the last look for a hold', /^holds:/, 0],
  ['the leaving of the queue for a hold', /^holds: .* merge queue/, 0],
  ['the check of write access', /^outsiders:/, 0],
  ['the check for a bot', /^outsiders:/, 0],
  ['the check for our own text', /held by nothing/, 0],
  ['the skipping of a parent', /skipped as parent/, 0],
  ["the skipping of somebody else's issue", /skipped as assigned/, 0],
  ['the skipping of an issue with a pull request', /skipped as taken/, 0],
  ["the memory of a twin's title", /skipped as twin/, 0],
  ["an issue's key", /repeats session|^backlog: .* tasks/, 0],
  ["a writer's comments in a request", /was not told/, 0],
  ['the look for a closed issue', /after it was withdrawn/, 0],
  ['the look for a lost label', /after it was withdrawn/, 0],
  ['the lease check', /^leases: .* lease that was over/, 45],
  ['the limit on deaths', /runs that were lost/, 5],
  ['the lease of a lost claim', /death that never was/, 15],
  ["the lease's time", /death that never was/, 2],
  ['the wait for a reset', /^limits: .* before the reset/, 33],
  ['the pause check of a claim', /^pause: a claim/, 14],
  ["the removal of a queue's entry", /the queue still holds/, 0],
  ['the search for a repeated message', /told twice/, 124],
  ['the stored commit', /^2: .*(its own push|a second time)/, 45],
  ["the comparison with the job's start", /^rewinds:/, 72],
  ['the note of a push', /^2: .* a second time/, 81],
  ['the write before a push', /^cancel:/, 321],
  ['the search for an opened pull request', /does not know of its pull|^cancel: a pull/, 190],
  ["the hold on CI's files", /^releases:/, 4],
  ['the tree of a release', /^releases:/, 59],
  ['the tree that a person saw', /^releases:/, 52],
  ['the refusal of a secret', /^secrets: .* in a change/, 1],
  ['the masking of last words', /^secrets: .* session#/, 2],
  ['the masking of a log', /^secrets: .* log#/, 10],
  ["the check of a job's kind", /no coding job's result/, 35],
  ['the wake after a result', /^waking: the end of job/, 51],
  ["the runner's wake", /^waking: .* runner's poll/, 51],
  ['the author as the default reviewer', /^agents: no work names Jules/, 0],
])('without %s a schedule fails, and its seed fails the same way again', async (sabotage, broken, remembered) => {
  const failure = await findFailure(sabotage, broken, remembered);

  expect((await simulate({ first: failure.seed, count: 1, sabotage })).failures).toEqual([failure]);
});
