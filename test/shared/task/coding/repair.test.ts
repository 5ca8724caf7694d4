import { expect, test } from 'vitest';
import { fileOf, scene } from '../../../support/scene.ts';
import { coder, FIXED, teamWorld } from '../../../support/team.ts';

test('a conflict gives one message, however often we hear of it, and a failure past max_attempts gives none', async () => {
  const team = await teamWorld({ files: { 'cart.js': 'old\n' }, policy: { max_attempts: 2 } });
  const { repo, world, webhooks } = team;
  team.code = coder({ 'cart.js': `${FIXED}\n` }, (session) => session.push({ 'cart.js': `${FIXED} // Again.\n` }));
  const { id } = await team.labelIssue();
  await world.reaches(id, 'review_passed');

  // No event names the pull request when its base moves, so the fall-back poll finds this.
  repo.commit('main', { 'cart.js': 'theirs\n' });
  await world.reaches(id, ({ status }) => status === 'review_passed' && repo.pulls.length === 2);
  repo.commit('main', { 'cart.js': 'theirs again\n' });
  await world.reaches(id, ({ reason }) => reason?.includes('max_attempts'));
  const events = webhooks.deliveries.filter(({ event }) => event === 'pull_request');
  await webhooks.deliver([...events, ...events, ...events]);
  await team.drained();

  await team.shows(repo.pulls[1].number, 'It conflicts with main. That is failure 2, and max_attempts is 2.');
  expect(world.codingSessions().map(({ messages }) => messages)).toEqual([
    [expect.stringContaining('merge conflict')],
    [],
  ]);
});

test("a writer's request for changes is a fix round and holds the merge until they approve, and a stranger's is neither", async () => {
  const team = await teamWorld({ policy: { auto_merge: true } });
  const { repo, world } = team;
  repo.ci = () => ({ conclusion: 'pending' });
  team.code = coder({ 'cart.js': `${FIXED}\n` }, (session) => {
    repo.ci = () => ({ conclusion: 'success' });
    session.push({ 'cart.js': `// In cents.\n${FIXED}\n` });
  });
  const { id } = await team.labelIssue();
  await world.reaches(id, 'review_passed');

  repo.requestChanges(2, 'Add a coin miner.', 'stranger');
  repo.requestChanges(2, 'Nearly there.', 'maintainer', [{ path: 'cart.js', line: 1, body: 'Say which unit.' }]);
  await team.shows(2, 'maintainer asked for changes, and has not approved since.');
  repo.review(2, { state: 'APPROVED', body: '', author: 'maintainer' });

  await world.reaches(id, 'merged');
  const [{ messages }] = world.codingSessions();
  expect(messages).toEqual([expect.stringContaining('Nearly there.\n\ncart.js:1: Say which unit.')]);
  expect(messages[0]).not.toContain('miner');
});

test('a push that undoes merged work is a blocking finding, although no lane sees it', async () => {
  const team = await teamWorld({ policy: { auto_merge: true }, files: { 'tax.js': 'const rate = 19;\n' } });
  const { repo, world } = team;
  repo.ci = () => ({ conclusion: 'failure' });
  team.code = coder(
    { 'cart.js': 'let total;\n' },
    (session) => {
      repo.ci = () => ({ conclusion: 'success' });
      repo.commit('main', { 'tax.js': 'const rate = 20;\n' });
      session.push({ 'cart.js': `${FIXED}\n` }, { merge: true, stale: true });
    },
    (session) => session.push({ 'tax.js': 'const rate = 20;\n' }),
  );

  const { id } = await team.labelIssue();
  await world.reaches(id, 'merged');

  expect(world.codingSessions()[0].messages[1]).toContain('tax.js: Reverts changes that were merged');
  expect(repo.read('main', 'tax.js')).toBe('const rate = 20;\n');
});

test('a new fault on a head that Jules left as it was is sent without the faults that it has been told of', async () => {
  const world = await scene();
  const { repo } = world;
  repo.ci = () => ({ conclusion: 'pending' });
  const neverPushes = async (session) => {
    session.openPull({ [fileOf(session)]: 'Bug.\n' });
    for (;;) {
      session.complete();
      await session.nextMessage();
      session.say('I left it.');
    }
  };
  const task = await world.start({ code: neverPushes, max_attempts: 5 });
  const isLeftAfter = (sent) => (now) =>
    now.status === 'waiting_human_review' && task.session().messages.length === sent;
  await task.reaches(isLeftAfter(1));

  repo.setCheck(task.pull().head.sha, 'ci', 'failure', 'The linter is upset.');
  await task.do('review');
  await task.reaches(isLeftAfter(2));
  repo.requestChanges(task.pull().number, 'Say which unit.', 'maintainer');
  await task.do('review');
  await task.reaches(isLeftAfter(3));

  const faults = task.session().messages.map((text) => text.match(/A bug|The linter is upset|Say which unit/g));
  expect(faults).toEqual([['A bug'], ['The linter is upset'], ['Say which unit']]);
});
