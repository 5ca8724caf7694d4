import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { testSandbox } from '../../support/sandbox.ts';

async function agentInClone() {
  const { sandbox, repo } = await testSandbox();
  const cwd = mkdtempSync(join(tmpdir(), 'jules-agent-test-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  await execa('git', ['clone', repo.dir, cwd]);
  const [program, ...args] = sandbox.agent.settings.agents.simulated.command;
  const start = (kind, input = 'Do it') =>
    execa(program, args, { cwd, input, env: { JULES_AGENT_JOB: kind }, extendEnv: false, reject: false });
  return { agent: sandbox.agent, repo, cwd, start };
}

test('a script reads its job, edits the clone, and speaks and exits through the program', async () => {
  const { agent, repo, start } = await agentInClone();
  const prompt = 'é\n'.repeat(200_000);
  agent.script = (job) => {
    job.write({ 'new/copy': job.read('src.txt'), 'src.txt': null });
    job.progress('Working');
    job.say(job.prompt);
    job.exit(75);
  };

  expect(await start('code', prompt)).toMatchObject({ exitCode: 75, stderr: 'Working', stdout: prompt });

  const [job] = agent.jobs;
  expect([job.kind, job.commit, job.repo === repo]).toEqual(['code', repo.head(), true]);
  expect([job.read('new/copy'), job.read('src.txt')]).toEqual(['top\n', undefined]);
});

test('by default it revises one note, and approves the commit that it is asked about', async () => {
  const { agent, cwd, start } = await agentInClone();
  const commit = 'a'.repeat(40);

  await start('code');
  await start('code');
  const { stdout, exitCode } = await start('review', `You are the quality reviewer for a/b.\n"commit": "${commit}"`);

  expect(readdirSync(join(cwd, 'notes')).map((name) => agent.jobs[1].read(`notes/${name}`))).toEqual(['Revision 1.\n']);
  expect([agent.jobs[2].lane, exitCode]).toEqual(['quality', 0]);
  expect(JSON.parse(stdout.replace(/```\w*/g, ''))).toMatchObject({ commit, verdict: 'approve' });
});

test('a script whose program was killed writes nothing more', async () => {
  const { agent, start } = await agentInClone();
  agent.script = async (job) => {
    await job.ended;
    job.write({ late: '' });
  };
  const program = start('code');
  await vi.waitUntil(() => agent.jobs[0], 10_000);

  program.kill('SIGKILL');
  await Promise.all([program, agent.jobs[0].ended]);

  expect(agent.jobs[0].read('late')).toBeUndefined();
});
