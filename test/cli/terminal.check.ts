import { describe, expect, test } from 'vitest';
import { byTitle } from '../support/by-title.ts';
import { hasTerminal, KEY, onePlan, planOf, runOf, usersOfOneWorld } from '../support/user.ts';

const newUser = usersOfOneWorld();
const QUESTION = { has_questions: true, questions: [{ question: 'Which format?', options: ['JSON', 'CSV'] }] };

async function userWithCodex() {
  const user = await newUser();
  user.install('codex');
  user.sandbox.jules.script = byTitle;
  user.answers.clarify = ({ prompt }) => (prompt.includes('Which format?') ? { has_questions: false } : QUESTION);
  return user;
}

describe.runIf(hasTerminal)('on a terminal', () => {
  test('a request is clarified, its plan revised and confirmed, and `status` has colour unless NO_COLOR', async () => {
    const user = await userWithCodex();
    user.answers.plan = ({ prompt }) =>
      prompt.includes('One step') ? onePlan('Work in one') : planOf('Big', 'Bigger');
    const { on, done } = user.terminal(['Add an export']);
    await on('your own answer', '2 with a header\r');
    await on('2. Bigger');
    await on('Hand this to Jules?', 'n\r');
    await on('What should change?', 'One step\r');
    await on('Hand this to Jules?', KEY.enter);

    expect(await done).toMatchObject({ code: 0, stdout: expect.stringMatching(/\[success\] \[\d+\] Work in one/) });
    expect(user.calls.at(-1).prompt).toContain('CSV (with a header)');
    expect((await user.terminal(['status']).done).stdout).toContain('TASK-001: [\x1b[36m');
    expect((await user.terminal(['status'], { NO_COLOR: '1' }).done).stdout).not.toContain('\x1b');
  });

  test.each([
    ['a question', [['your own answer', KEY.ctrlC]]],
    [
      'the plan',
      [
        ['your own answer', '1\r'],
        ['Hand this to Jules?', KEY.ctrlC],
      ],
    ],
    [
      'a remark',
      [
        ['your own answer', '1\r'],
        ['Hand this to Jules?', 'n\r'],
        ['What should change?', KEY.ctrlC],
      ],
    ],
  ])('Ctrl-C at %s leaves no run', async (_, steps) => {
    const user = await userWithCodex();
    const { on, done } = user.terminal(['run', 'Add an export']);
    for (const step of steps) await on(...step);
    expect((await done).code).toBe(130);
    expect([await user.runs(), user.sessions()]).toEqual([[], []]);
  });

  test('`feedback` sends a draft, a redraft or your own words, to the task that you pick', async () => {
    const user = await userWithCodex();
    const id = await user.seed({}, onePlan('Nag for ever'));
    await user.seed({}, onePlan('Work alone'));
    user.answers.reply = ({ prompt }) => ({ suggestion: prompt.includes('Shorter') ? 'Yes.' : 'Yes, by all means.' });
    await user.reaches(id, (task) => task.question);

    const first = user.terminal(['feedback']);
    await first.on('Nag for ever', KEY.enter);
    await first.on('Reply to Jules?', 'f\r');
    await first.on('What should change?', 'Shorter\r');
    await first.on('Reply to Jules?', 'y\r');
    expect(await first.done).toMatchObject({ code: 0, stdout: expect.not.stringContaining('Work alone') });

    await user.reaches(id, (task) => task.question?.text === 'Question 2?');
    const second = user.terminal(['feedback', id]);
    await second.on('Reply to Jules?', 'm\r');
    await second.on('a blank line ends it', 'One\rTwo\r\r');
    expect((await second.done).code).toBe(0);
    expect(user.sessions()[0].messages).toEqual([expect.stringMatching(/^Yes\./), expect.stringMatching(/^One\nTwo/)]);
  });

  test('`advance` asks about a plan and a merge, and `merge` and `delete` offer what is eligible', async () => {
    const user = await userWithCodex();
    const id = await user.seed({ auto_plan_approval: false });
    await user.reaches(id, (task) => task.plan);
    const approving = user.terminal(['advance', '--no-auto-plan-approval']);
    await approving.on('Jules waits on this plan.', 'y\r');
    expect((await approving.done).code).toBe(0);

    await user.reaches(id, 'review_passed');
    const declining = user.terminal(['advance']);
    await declining.on('[y] yes', KEY.enter);
    expect((await declining.done).stdout).toContain('manual_merge_required');

    const merging = user.terminal(['merge']);
    await merging.on('Synced 1 task');
    await merging.on('[review_passed] Add a note', KEY.enter);
    expect((await merging.done).stdout).toContain(`Merged ${id}`);

    const deleting = user.terminal(['rm', 'run']);
    await deleting.on('[completed]', KEY.enter);
    await deleting.on(`Delete ${runOf(id)} and its 1 task?`, 'y\r');
    await deleting.done;
    expect(await user.runs()).toEqual([]);
  });

  test('`--debug` writes to the log of the dashboard, and `r` reads the finished runs again', async () => {
    const user = await userWithCodex();
    const id = await user.seed({}, onePlan('Fail at once'));
    await user.reaches(id, 'failed');
    const { on, done } = user.terminal(['dashboard', '--debug', '--repo', user.repo.name]);
    await on(/Failed .*Fail at once.*── Log .*\/inbox: 200/);
    await user.api('DELETE', `/runs/${runOf(id)}`);
    await on('', 'r');
    await on('Nothing is open', 'q');
    expect((await done).code).toBe(0);
  });

  test('every other key of the dashboard acts on the selected task', async () => {
    const user = await userWithCodex();
    user.install('claude');
    const tasks = planOf({ title: 'Ask first' }, { title: 'Fail next' }, { title: 'Work last' });
    const id = await user.seed({ auto_plan_approval: false, skip_review: true }, tasks);
    const { on, done } = user.terminal(['dashboard', '--repo', user.repo.name]);
    // The title bar names an action while it runs, and no other can start until it has ended.
    const idle = (text) => new RegExp(`waiting for you · \\d((?!waiting for you).)*${text}`);
    await on('The plan waits for approval.', 'a');
    await on('Approve this plan?', 'y');
    await on(idle('Jules has asked a question'), ',');
    await on('never saved', KEY.right);
    await on('tool codex', KEY.right);
    await on('tool claude', KEY.escape);
    await on('Ask first', 'f');
    await on('Reply to Jules?', 'y');
    await on(idle('The review is skipped'), 'v');
    await on('passed, and the merge waits', KEY.enter);
    await on('correctness: COMPLETED', 'e');
    await on('[Enter] done', 'Again');
    await on('Again', KEY.enter);
    await on(idle('\\[pr_created'), 'P');
    await on('Pass #1', 'y');
    await on(idle('\\[review_passed'), 'm');
    await on('Merge #1', 'y');
    await on(idle('\\[merged'), KEY.escape);
    await on(/Failed \S+ TASK-002/, '\x1b[H');
    await on('out of disk', 't');
    await user.reaches('TASK-002', (task) => task.status === 'failed' && user.sessions().length === 5);
    // A burst of lines can pass through the four rows of the log's pane between two frames.
    await on('', 'l');
    await on(/Jules dispatch result.*Esc back q quit/, KEY.escape);
    await on(idle('Failed \\S+ TASK-002'), 'n');
    await on(idle('Coding \\S+ TASK-003'), KEY.down);
    await on(/› \S+ Coding/, 'd');
    await on('Delete 1 task?', 'y');
    await on(/2 tasks · 1 waiting for you · \d/, 's');
    await on('Synced', 'q');

    expect((await done).code).toBe(0);
    expect(user.calls.map(({ name }) => name)).toEqual(['claude']);
    expect(user.repo.read('main', `notes/${user.sessions()[0].id}.md`)).toBe('Revision 1.\n');
    expect((await user.task(id)).review.passed_by).not.toContain('the review');
  });
});
