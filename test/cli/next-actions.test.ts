import { expect, test } from 'vitest';
import { BUG, coder, FIXED, findBugs } from '../support/team.ts';
import { failure, hasTerminal, KEY, until, usersOfOneWorld } from '../support/user.ts';

const newUser = usersOfOneWorld({ secondMs: 100 });
const unseen = failure('which you may not have seen');

/** The arguments of a printed command. */
const pasted = (command) => command.replaceAll('"', '').split(' ').slice(1);
const printed = (text, verb) => pasted(new RegExp(`jules-agent ${verb} [^\`\n]*`).exec(text)[0]);

async function userWhoseJulesWrites(line) {
  const user = await newUser();
  user.sandbox.jules.script = (session) => (session.lane ? findBugs : coder({ 'cart.js': `${line}\n` }))(session);
  return user;
}

async function receiptOf(user) {
  const receipt = await until(() => user.repo.comments(1).find(({ body }) => body.includes('Merged as')));
  return receipt.body.replace(/[\\\u200b]/g, '');
}

test('the printed `review-pass` comes last, and is refused once another commit has failed', async () => {
  const user = await userWhoseJulesWrites(BUG);
  const id = await user.seed({ max_attempts: 1, auto_merge: true });
  const first = await user.reaches(id, 'waiting_human_review');
  const pass = printed(await user.ok('show', id), 'review-pass');

  const second = user.repo.commit(user.repo.pull(1).branch, { 'more.js': `${BUG}\n` });
  await user.reaches(id, (task) => task.pull_request.head_sha === second && task.status === 'waiting_human_review');
  expect(await user.cli(...pass)).toMatchObject(unseen);
  expect(first.next_actions.map(({ action }) => action)).toEqual(['show', 'send', 'dismiss', 'review-pass']);
  expect(first.next_command).toBe(first.next_actions[0].command);

  const refused = await user.cli('merge', id);
  const dismiss = printed(await user.ok('show', id), 'dismiss');
  await user.ok(...dismiss);
  await user.ok(...printed(refused.stderr, 'review-pass'));
  await user.reaches(id, 'merged');
  const overrides = [
    expect.stringContaining(`passed ${second.slice(0, 7)}`),
    expect.stringContaining(`dismissed ${dismiss[1]}: REASON`),
  ];
  expect(await user.json('show', id)).toMatchObject({ overrides, next_command: null, next_actions: [] });
});

test('the printed `merge` is refused once another commit has passed', async () => {
  const user = await userWhoseJulesWrites(FIXED);
  const id = await user.seed();
  const { next_command } = await user.reaches(id, 'review_passed');
  const second = user.repo.commit(user.repo.pull(1).branch, { 'more.js': `${FIXED}\n` });
  const now = await user.reaches(id, (task) => task.review?.passed_head_sha === second);

  expect(await user.cli(...pasted(next_command))).toMatchObject(unseen);
  expect(await user.cli('merge', id, '--commit', 'HEAD~1')).toMatchObject({ code: 2 });
  await user.ok(...pasted(now.next_command), { cwd: user.home });
  expect(await user.json('show', id)).toMatchObject({ status: 'merged', overrides: [] });
});

test.runIf(hasTerminal).each(['review-pass', 'merge'])(
  'the picker of `%s` holds for the head that it showed',
  async (verb) => {
    const user = await userWhoseJulesWrites(FIXED);
    const id = await user.seed();
    await user.reaches(id, 'review_passed');
    const picker = user.terminal([verb]);
    await picker.on('Which task');
    const second = user.repo.commit(user.repo.pull(1).branch, { 'more.js': `${FIXED}\n` });
    await user.reaches(id, (task) => task.review?.passed_head_sha === second);

    await picker.on('Which task', KEY.enter);
    expect(await picker.done).toMatchObject({ code: 1, stdout: unseen.stderr });
  },
);

test("a hint that is pasted in another repository's clone acts on the task that it was printed for", async () => {
  const [web, other] = [await newUser(), await newUser()];
  const waits = { auto_plan_approval: false };
  const id = await web.seed(waits);
  expect(await other.seed(waits)).toBe(id);
  await Promise.all([web, other].map((user) => user.reaches(id, 'awaiting_plan_approval')));

  await other.ok(...printed(await other.ok('--repo', web.repo.name, 'status'), 'approve'));
  expect((await other.task(id)).status).toBe('awaiting_plan_approval');
  expect((await web.task(id)).status).not.toBe('awaiting_plan_approval');

  const { stderr } = await web.cli('merge', (await web.seed(waits)).toLowerCase());
  expect(printed(stderr, 'show').slice(-2)).toEqual(['--repo', web.repo.name]);
});

test("a person's merge records all that it went past, and a refused one records nothing", async () => {
  const user = await userWhoseJulesWrites(FIXED);
  user.repo.ci = undefined;
  const id = await user.seed({ skip_review: true, max_attempts: 1 });
  const { pull_request } = await user.reaches(id, 'pr_created');
  user.repo.setCheck(user.repo.pull(1).head.sha, 'test', 'failure');
  user.repo.setCheck(user.repo.pull(1).head.sha, 'lint', 'pending');
  user.repo.requestChanges(pull_request.number, 'Not yet');
  await user.reaches(id, 'waiting_human_review');

  user.sandbox.fault({ service: 'github', method: 'PUT', path: /\/merge$/, status: 405, body: { message: 'No.' } });
  expect(await user.cli('merge', id)).toMatchObject({ code: 1 });
  expect((await user.json('show', id)).overrides).toEqual([]);

  await user.ok('merge', id);
  const [receipt, shown] = [await receiptOf(user), await user.ok('show', id)];
  for (const text of [receipt, shown])
    for (const what of ['skipped the review', 'CI failed: test', 'still running: lint', 'asked for changes'])
      expect(text).toMatch(new RegExp(`Override: .*${what}`));
  expect((await user.json('show', id)).overrides).toHaveLength(4);
});
