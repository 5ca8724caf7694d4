import { expect, test } from 'vitest';
import { defineAgents } from '../../support/agent-user.ts';
import { MENDED } from '../../support/reviewing.ts';
import { failure, taskIn, usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld();

test('doctor, the estimate and show all name the agents of the lanes', async () => {
  const user = await newUser({ ownHost: true });
  defineAgents(user, ['mine', 'other'], { agent: 'mine', review_lanes: ['correctness', 'Correctness: Other'] });
  const { number } = user.repo.openPull({ branch: 'count', files: { 'count.js': MENDED } });
  const review = (...flags) => user.cli('review', '--pr', String(number), '--wait', ...flags);

  expect((await user.cli('doctor')).stdout).toMatch(/^ok {4}other \(program\)/m);
  expect(await review('--lanes', 'quality:nobody')).toMatchObject(failure('There is no agent "nobody"'));
  expect(await review()).toMatchObject({ code: 0, stderr: expect.stringContaining('2 sessions of mine or other') });

  const task = taskIn((await user.cli('run', '--no-confirm', 'Add a note')).stdout);
  await user.cli('wait', task);
  const { stdout } = await user.cli('show', task);
  expect(stdout).toMatch(/reviewed by mine or other.*correctness: COMPLETED, by mine.*correctness:other: COMPLETED/s);
});
