import { expect, test } from 'vitest';
import { observed } from '../../../../local/sandbox/scripts.ts';
import { bug, findsTheBug, hasBug, MENDED } from '../../../support/reviewing.ts';
import { unattended } from '../../../support/unattended.ts';

const dodges = (session, round) => session.push({ 'notes.md': `Round ${round}.\n` });
const statuses = ({ review }) => review.attempts.map(({ status }) => status);

test('with security refusing, a defect that two lanes found is sent once, and only the fixed commit merges', async () => {
  const { world, id } = await unattended({
    lanes: ['correctness', 'quality', 'security', 'scanner'],
    push: (session) => session.push({ 'count.js': MENDED }),
    review(session) {
      if (session.lane === 'security') return observed.refusal(session);
      const invented = bug({ title: 'Leaks a handle', quote: 'open(path)' });
      const seen = session.lane === 'quality' ? [bug({ line: 1, title: 'Count is too low' })] : [bug(), invented];
      // What could not be verified stays open until a lane clears it by id.
      session.report(hasBug(session) ? { findings: seen } : { fixed: session.prompt.match(/f-\w{8}(?=.*Leaks)/g) });
    },
  });

  const task = await world.reaches(id, 'merged');

  const [message, ...others] = world.codingSessions()[0].messages;
  expect(others).toEqual([]);
  expect(message.match(/f-\w{8} \[high\] count\.js/g)).toHaveLength(1);
  expect(message).not.toContain('Leaks a handle');
  expect(statuses(task)).toEqual(['changes_requested', 'pass']);
  expect(task.latest_review.result.reasons.join(' ')).toContain('The scanner covered the change instead');
  expect(world.repo.read('main', 'count.js')).toBe(MENDED);
});

test('a task whose every commit fails stops after three reviews, and merges once the finding is dismissed', async () => {
  const { world, id } = await unattended({ push: dodges, review: findsTheBug });

  const stopped = await world.reaches(id, 'waiting_human_review');

  expect(statuses(stopped)).toEqual(Array(3).fill('changes_requested'));
  expect(world.codingSessions()[0].messages).toHaveLength(2);
  expect(world.repo.pull(1).state).toBe('open');

  const finding = stopped.latest_review.result.findings[0].id;
  const { result } = await world.override('/dismissals', { finding, reason: 'The last item is a footer' });

  const { caller } = await world.call('GET', '/v1/service');
  expect(result).toMatchObject({ verdict: 'PASS', findings: [{ dismissed: { by: caller } }] });
  await world.reaches(id, 'merged');
  expect(world.laneSessions()).toHaveLength(3);
  expect(await world.timeline(id)).toContainEqual(
    expect.objectContaining({ by: caller, text: `Dismissed ${finding}: The last item is a footer` }),
  );
});

test('a defect that the second review merely misses is not merged', async () => {
  const { world, id } = await unattended({
    push: dodges,
    review: (session, round) => (round === 1 ? findsTheBug(session) : session.report()),
  });

  const task = await world.reaches(id, 'waiting_human_review');

  expect(statuses(task)).toEqual(['changes_requested', 'inconclusive']);
  expect(task.reason).toContain('may still be there');
  expect(world.repo.pull(1).state).toBe('open');
});

test('a push that undoes merged work fails, even if Jules never said where its session began', async () => {
  const { world, id } = await unattended({
    namesItsBase: false,
    review: findsTheBug,
    push(session, round) {
      if (round > 1) return session.push({ 'README.md': '# Merged meanwhile\n' });
      session.repo.commit('main', { 'README.md': '# Merged meanwhile\n' });
      session.push({ 'count.js': MENDED }, { merge: true, stale: true });
    },
  });

  const task = await world.reaches(id, 'merged');

  expect(statuses(task)).toEqual(['changes_requested', 'changes_requested', 'pass']);
  expect(world.codingSessions()[0].messages[1]).toContain('README.md: Reverts changes that were merged');
  expect(world.repo.read('main', 'README.md')).toBe('# Merged meanwhile\n');
});
