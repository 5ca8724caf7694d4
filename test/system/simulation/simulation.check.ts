import { expect, test } from 'vitest';
import { CHECK_EVERY } from './check.ts';
import { simulate } from './run.ts';

test('the promises hold through 300 schedules, which reach every fault', async () => {
  const { totals, failures } = await simulate({ first: 30, count: 300, threads: 2 });

  expect(failures).toEqual([]);
  expect(totals.schedules).toBe(300);
  // These come about once in a hundred schedules, or more seldom.
  const rare = ['fullDays', 'lostEdits', 'staleReleases', 'checkClashes', 'checkedAfterOurs', 'excusedPasses'];
  expect(Object.keys(totals).filter((name) => totals[name] === 0 && !rare.includes(name))).toEqual([]);
});

const MOST_SEARCHED = 2000;

/** Any change to the product's calls shifts the schedules, so a remembered seed may hold. The search then takes minutes at worst. */
async function findFailure(sabotage, broken, remembered, step) {
  const firstFailure = async (first, count) => (await simulate({ first, count, step, sabotage })).failures[0];
  let failure = await firstFailure(remembered, 1);
  // A missing safeguard can also break another promise than the one that it is there for.
  for (let first = 0; !broken.test(failure?.broken); first = failure.seed + step) {
    failure = await firstFailure(first, MOST_SEARCHED - first / step);
    if (!failure) throw new Error(`None of ${MOST_SEARCHED} schedules broke ${broken} without ${sabotage}.`);
  }
  if (failure.seed !== remembered) console.info(`To save this search, remember seed ${failure.seed} for ${sabotage}.`);
  return failure;
}

const failsWithout = (step) => async (sabotage, broken, remembered) => {
  const failure = await findFailure(sabotage, broken, remembered, step);

  expect((await simulate({ first: failure.seed, count: 1, sabotage })).failures).toEqual([failure]);
};

test.each([
  ['the SHA guard', /^1 and 4:/, 49],
  ['the intent marker', /^2:|was left/, 409],
  ['the generation check', /^one worker:/, 244],
  ['the wake check', /^waking:/, 365],
  ['the stated verdict', /^1 and 4:/, 376],
  ['the earlier messages', /^blockers:/, 130],
  ['the need for a change', /^blockers:/, 698],
  ["a cancelled review's findings", /^blockers:/, 30582],
  ["a dismissal's severity", /^blockers:/, 20993],
  ["the fingerprint's new blob", /^1 and 4:/, 62],
  ['the limit on a follow-up', /^1 and 4:/, 253],
  ['the wait for a workflow', /^CI:/, 598],
  ['the reserved review', /^quota: .* for its review/, 141],
  ['the count before a grant', /^quota:/, 342],
  ['the wait for an update', /^2: a second update/, 103],
  ['the limit of one restart', /started again twice/, 108],
  ['the wait for dependencies', /^plans: .* started/, 555],
  ["an edit's revision", /^plans:/, 38],
  ['the pause check', /^pause:/, 607],
  ['the base check', /^base:/, 68],
  ['the question whether there is a queue', /merged past it/, 261],
  ['the leaving of the queue', /^merge queue: .* after/, 107],
  ["the limit on an author's restarts", /got a second restart/, 251],
  ['the failures that are no breakdown', /had not broken down/, 27],
  ['the archive of a broken session', /^2: .* repeats session/, 251],
  ["the limit on a lane's restarts", /got a second restart/, 715],
  ["a broken lane's objections", /^breakdowns: .* objected/, 291],
  ["a broken lane's conduct", /^breakdowns: .* wrote/, 984],
  ['the wait for late CI', /^expected CI:/, 541],
  ['the workflows that a change starts', /^expected CI:/, 610],
  ["the signs of another system's CI", /^expected CI: .* any check/, 30428],
  ["an earlier head's checks", /^expected CI:/, 89],
  ['the note of a second run', /run again twice/, 324],
  ['the wait for the end of a run', /before its end/, 551],
  ['the pause check of a second run', /^pause: .*rerun/, 1488],
  ['the blame on a red base', /^attempts: .* is red/, 666],
  ['the blame on a repaired base', /^attempts: .* was red/, 661],
  ['the test with a red base', /^red base:/, 103],
  ['the test with our last merge', /^together:/, 161],
  ['the wait for a merge on its way', /^together:/, 30412],
  ["the wait for a merge's CI", /^plans: .* not green/, 453],
  ['the notice of a broken base', /^plans: .* not green/, 740],
  ['the end of the watch on the base', /follows its base/, 110],
  ["a revert's intent", /second revert/, 5],
  ['the hold of a label', /^holds: .* spite of (do|DO|status|hold$)/, 115],
  ['the hold of a comment', /^holds: .* remark/, 23],
  ['the hold of a review', /^holds: .* remark/, 230],
  ["the hold of an issue's comment", /^holds: .* its issue/, 267],
  ['the hold of hold_paths', /^holds: .* hold_paths/, 555],
  ['the change of a release', /^holds: .* hold_paths/, 634],
  ['the remarks of a release', /^holds: .* remark/, 660],
  ['the remarks that a person saw', /^holds: .* remark/, 660],
  ['the last look for a hold', /^holds:/, 610],
  ['the leaving of the queue for a hold', /^holds: .* merge queue/, 21191],
  ['the check of write access', /^outsiders:/, 345],
  ['the check for a bot', /^outsiders:/, 345],
  ['the check for our own text', /held by nothing/, 29],
  ['the skipping of a parent', /skipped as parent/, 165],
  ["the skipping of somebody else's issue", /skipped as assigned/, 165],
  ['the skipping of an issue with a pull request', /skipped as taken/, 165],
  ["the memory of a twin's title", /skipped as twin/, 1087],
  ["an issue's key", /repeats session|^backlog: .* tasks/, 683],
  ["a writer's comments in a request", /was not told/, 683],
  ['the look for a closed issue', /after it was withdrawn/, 165],
  ['the look for a lost label', /after it was withdrawn/, 427],
  ['the lease check', /^leases: .* lease that was over/, 709],
  ['the limit on deaths', /runs that were lost/, 27],
  ['the lease of a lost claim', /death that never was/, 779],
  ["the lease's time", /death that never was/, 463],
  ['the wait for a reset', /^limits: .* before the reset/, 36],
  ['the pause check of a claim', /^pause: a claim/, 340],
  ["the removal of a queue's entry", /the queue still holds/, 60],
  ['the search for a repeated message', /told twice/, 167],
  ['the stored commit', /^2: .*(its own push|a second time)/, 84],
  ["the comparison with the job's start", /^rewinds:/, 41],
  ['the note of a push', /^2: .* a second time/, 5],
  ['the write before a push', /^cancel:/, 742],
  ['the search for an opened pull request', /does not know of its pull|^cancel: a pull/, 1318],
  ["the hold on CI's files", /^releases:/, 148],
  ['the tree of a release', /^releases:/, 106],
  ['the tree that a person saw', /^releases:/, 190],
  ['the refusal of a secret', /^secrets: .* in a change/, 646],
  ['the masking of last words', /^secrets: .* session#/, 516],
  ['the masking of a log', /^secrets: .* log#/, 454],
  ["the check of a job's kind", /no coding job's result/, 306],
  ['the wake after a result', /^waking: the end of job/, 739],
  ["the runner's wake", /^waking: .* runner's poll/, 739],
  ['the author as the default reviewer', /^agents: no work names Jules/, 58],
])('without %s a schedule fails, and its seed fails the same way again', failsWithout(1));

test.each([
  ['the wait for the check', /^check: .* before its check/, 528],
  ["an abandoned lane's wait for the check", /^check: .* before its check/, 328],
  ["the stop of the agents' lanes", /^check: .* after its check failed/, 824],
  ['the doubt about a check', /^check: .* no check had passed/, 288],
  ['the blame on a base that fails the check', /^attempts: .* no fault/, 904],
  ["the limit on a check's restarts", /got a second restart/, 416],
  ["the masking of a check's log", /^secrets: .* session#/, 904],
  ["the end of a check's report with its head", /^attempts: .* no fault/, 1048],
  ['the look past a stopped review', /^1 and 4:/, 872],
  ['the check with our last merge', /^together:/, 1704],
  ['the try of a new base', /waits for a new base/, 1256],
  ['the wait for a new base to be merged in', /^2: a second update/, 664],
  ['the second request for a new base', /waits for a new base/, 520],
])('without %s a schedule with a check fails, and its seed fails the same way again', failsWithout(CHECK_EVERY));
