import { readFile, symlink, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { newFolder } from '../support/files.ts';
import { testSandbox } from '../support/sandbox.ts';
import { BUG, FIXED, findBugs } from '../support/team.ts';
import { REPO, until } from '../support/world.ts';

const { review } = parse(await readFile('docs/review-workflow.yml', 'utf8')).jobs;

test('the example workflow asks GitHub who may write, since a private member arrives as a mere contributor', async () => {
  const { sandbox, repo } = await testSandbox();
  repo.permissions = { 'private-member': 'write', helper: 'triage' };
  const [guard] = review.steps;
  async function admits(AUTHOR) {
    const github = { GITHUB_TOKEN: sandbox.github.tokens.actions, GITHUB_API_URL: sandbox.githubUrl };
    const env = { PATH: process.env.PATH, ...github, GITHUB_REPOSITORY: REPO, AUTHOR };
    return !(await execa('bash', ['-ec', guard.run], { env, extendEnv: false, reject: false })).failed;
  }

  expect(review.if).not.toContain('author_association');
  expect([await admits('private-member'), await admits('helper'), await admits('stranger')]).toEqual([
    true,
    false,
    false,
  ]);
});

test('the example workflow can fetch jules-agent from a private repository, and says how to allow its event', async () => {
  expect(review.steps.find(({ name }) => name === 'Fetch jules-agent').with.token).toMatch(
    /secrets\.\w+ \|\| github\.token/,
  );
  expect(await readFile('docs/review-workflow.yml', 'utf8')).toMatch(/^# .*public repository.*pull_request_target/m);
});

test("the example workflow's step publishes from a fresh host each time, and a cancel archives its sessions", async () => {
  const { sandbox, repo } = await testSandbox();
  const { number, head } = repo.openPull({ branch: 'topic', files: { 'cart.js': `${BUG}\n` } });
  const { run } = review.steps.at(-1);

  /** Runs the step as a runner does: a script for `bash -e`, on a machine that has seen no earlier job. */
  async function job(meanwhile = async (_step) => {}) {
    const cwd = newFolder();
    const settings = `base_url = "${sandbox.julesUrl}"\npoll_seconds = 1\nreview_lanes = ["correctness"]\n`;
    await writeFile(join(cwd, '.jules-agent.toml'), settings);
    await writeFile(join(cwd, 'step.sh'), run);
    await symlink(resolve('.'), join(cwd, 'jules-agent'));
    const env = {
      PATH: process.env.PATH,
      HOME: cwd,
      JULES_AGENT_HOME: join(cwd, 'data'),
      JULES_API_KEY: sandbox.jules.key,
      GITHUB_TOKEN: sandbox.github.tokens.actions,
      GITHUB_API_URL: sandbox.githubUrl,
      GITHUB_REPOSITORY: REPO,
      PR: String(number),
    };
    const shell = execa({ cwd, env, extendEnv: false, reject: false });
    onTestFinished(async () => {
      await shell`node jules-agent/dist/cli/main.js serve --stop`;
    });
    const step = shell`bash -e step.sh`;
    await meanwhile(step);
    return step;
  }

  sandbox.jules.script = findBugs;
  expect(await job()).toMatchObject({ exitCode: 3 });
  expect(repo.statuses(head.sha)).toMatchObject([{ state: 'failure' }]);
  expect(repo.comments(number)).toMatchObject([{ author: 'github-actions[bot]', body: expect.stringContaining(BUG) }]);
  expect(repo.inlineComments(number)).toHaveLength(1);

  const second = repo.commit('topic', { 'cart.js': `${FIXED}\n` });
  sandbox.jules.script = (session) => session.nextMessage();
  const cancelled = await job(async (step) => {
    await until(() => sandbox.jules.sessions[1]?.reads > 0 && repo.comments(number).at(-1).body.includes(second));
    step.kill('SIGINT');
  });

  expect(cancelled).toMatchObject({ exitCode: 130 });
  expect(sandbox.jules.sessions[1].archived).toBe(true);
  expect(repo.statuses(second)).toMatchObject([{ state: 'pending' }]);
  expect(repo.comments(number)).toHaveLength(1);
});
