import { expect, test } from 'vitest';
import { failure, hasTerminal, usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld({ secondMs: 100 });

const printedRelease = (text) => /jules-agent (release .*)/.exec(text)[1].split(' ');
const isHeld = ({ wait }) => wait?.kind === 'held';

/** A task whose review lasts until `pass`, so that people can speak up before it would merge. */
async function inReview(policy = { auto_merge: true }) {
  const user = await newUser();
  const id = await user.seed({ review_lanes: ['tool'], ...policy });
  await user.reaches(id, 'reviewing');
  const pass = () => user.world.call('POST', `/v1/overrides/${user.repo.name}/tasks/${id}/review-pass`, {});
  return { user, id, pass };
}

test('the printed `release` names each comment and file, holds for its commit, and leaves a label', async () => {
  const { user, id, pass } = await inReview();
  user.repo.permissions.kim = 'write';
  user.repo.commit('main', { 'jules-agent.toml': 'hold_paths = ["**/*.md"]\n' });
  const comments = [user.repo.comment(1, 'Not before Tuesday'), user.repo.comment(1, 'Nor on Tuesday', 'kim')];
  user.repo.label(1, 'WIP');
  await pass();
  const { wait } = await user.reaches(id, isHeld);
  const release = printedRelease(await user.ok('show', id));

  expect(await user.cli('release', id, '--commit', user.repo.head())).toMatchObject(failure('may not have seen'));
  expect(await user.cli(...release, '--tree', '0000000')).toMatchObject({ code: 2 });
  const [about, outcome] = (await user.ok(...release)).split('\n\n');

  for (const { id: comment, author } of comments) expect(about).toMatch(new RegExp(`by ${author}: http.*${comment}\n`));
  expect(about).toContain(`hold_paths (${wait.files[0]})`);
  expect(about).toContain('Not the label WIP');
  expect(outcome).toMatch(/Override: .* released .*kim's comment and the change to hold_paths.*The label WIP holds/s);
  expect(await user.cli('release', id)).toMatchObject({ ...failure('until it is taken off'), stdout: '' });
  user.repo.unlabel(1, 'WIP');
  await user.reaches(id, 'merged');
});

test.runIf(hasTerminal)('`release` asks first, and does not lift a comment that came while it asked', async () => {
  const { user, id, pass } = await inReview();
  user.repo.permissions.kim = 'write';
  user.repo.comment(1, 'Not before Tuesday');
  await pass();
  const { pull_request } = await user.reaches(id, isHeld);
  const asking = user.terminal(['release', id, '--commit', pull_request.head_sha]);
  await asking.on('Release #1 at');
  user.repo.comment(1, 'Nor on Tuesday', 'kim');
  await user.reaches(id, ({ wait }) => wait?.remarks?.length === 2);

  await asking.on('The comment by', 'y\r');

  expect(await asking.done).toMatchObject({ code: 1, stdout: expect.stringContaining('That wait is over') });
  expect((await user.task(id)).overrides).not.toContainEqual(expect.stringContaining('released'));
});

test('a comment can be released during the review, before any hold is shown', async () => {
  const { user, id, pass } = await inReview();
  expect(await user.cli('release', id)).toMatchObject(failure('no change that waits'));
  user.repo.comment(1, 'Looks fine so far');

  expect(await user.json('release', id)).toMatchObject({
    task: { status: 'reviewing' },
    released: null,
    overrides: [expect.stringMatching(/released .*'s comment$/)],
  });
  await pass();
  await user.reaches(id, 'merged');
});

test('what holds a merge under `cron` can be released, and the next `cron` merges', async () => {
  const { user, id, pass } = await inReview({});
  user.repo.commit('main', { 'jules-agent.toml': 'hold_paths = ["**/*.md"]\n' });
  user.repo.comment(1, 'Not before Tuesday');
  await pass();
  expect(await user.cli('cron', '--auto-merge')).toMatchObject(failure('holds the merge'));

  expect(await user.ok('release', id)).toMatch(
    /- Any change to hold_paths\n\n.*released .*'s comment and the change to hold_paths/s,
  );

  expect(await user.json('cron', '--auto-merge')).toMatchObject({ action: 'merged' });
});
