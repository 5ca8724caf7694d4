import { expect, test } from 'vitest';
import { taskDetail } from '../../../../cli/describe/work.ts';
import { BUGGY, bug, reports } from '../../../support/reviewing.ts';
import { scene, until } from '../../../support/scene.ts';
import { TOKEN } from '../../../support/secret.ts';

/** Answers in one message and signs off in another, as Jules does. */
const disagrees = (push) => async (session) => {
  session.openPull({ 'count.js': BUGGY });
  session.complete();
  const [id] = /f-\w{8}/.exec(await session.nextMessage());
  session.say(
    `I read it all.\n\n### **${id.toUpperCase()}**\n\nThe last item is a sentinel.\n\`\`\` Ask @octocat ${TOKEN}`,
  );
  if (push) session.push({ 'notes.md': 'A sentinel ends the list.\n' });
  session.say('The tests pass.');
  session.complete();
};

const start = async (push, policy) =>
  (await scene()).start({ code: disagrees(push), review: reports(bug()), review_lanes: ['correctness'], ...policy });

test('when Jules pushes nothing, the person sees its answer beside the finding', async () => {
  const task = await start(false);

  const detail = await task.reaches('waiting_human_review');

  expect(task.session().messages[0]).toContain('its id');
  expect(detail.latest_review.result).toMatchObject({
    answer: 'I read it all.\n\nThe tests pass.',
    findings: [{ answer: expect.stringMatching(/^The last item is a sentinel/) }],
  });
  expect(JSON.stringify(detail)).not.toContain(TOKEN);
  expect(taskDetail(detail)).toMatch(/one too low.*\n +Jules answered: The last item is a sentinel/);
  const comment = () => task.session().repo.comments(task.pull().number)[0].body;
  await until(() => comment().includes('Jules answered: The last item is a sentinel'));
  expect(comment()).toContain('The tests pass.');
  expect(comment()).not.toContain('@octocat');
});

test.each([
  ['a follow-up', 150],
  ['a full review', 0],
])('the lane of %s is shown the answer, fenced', async (_, follow_up_lines) => {
  const task = await start(true, { max_attempts: 2, follow_up_lines });

  const detail = await task.reaches('waiting_human_review');

  const { prompt } = task.lanes()[1];
  expect(prompt).toMatch(/````\w*\nf-\w+ \[high\].*\nThe author answered: The last item is a sentinel/);
  expect(prompt).toMatch(/```\w*\nI read it all.\n\nThe tests pass.\n```/);
  expect(prompt).not.toContain(TOKEN);
  expect(detail.latest_review.result.findings[0].answer).toContain('sentinel');
});
