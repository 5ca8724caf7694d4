import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { describe, expect, it } from 'vitest';
import { defaultJobScript } from '../../local/sandbox/agent/agent.ts';
import { machineWithSandbox } from '../support/sandbox.ts';
import { isAlive, shellWorld } from '../support/shell-agent.ts';
import { testWorld, until } from '../support/test-world.ts';

const AUTO = { auto_merge: true };
const NOTE = 'echo note > note.txt';

/** Host options under which `meddle` answers the runner's calls to one route. `real` makes the call. */
const onRoute = (route, meddle) => ({
  invoke: (_name, event, _context, real) =>
    event?.routeKey?.endsWith(route) ? meddle(real, JSON.parse(Buffer.from(event.body, 'base64').toString())) : real(),
});
const answer = (statusCode, message = 'No.') => ({ statusCode, body: JSON.stringify({ error: { message } }) });
const storedResults = ({ folder }) => readdirSync(join(folder, 'runner/results'));

describe('a runner that is killed', () => {
  it('takes its programs with it, and the job runs again with the files that it had', async () => {
    const world = await shellWorld([`${NOTE}; sleep 600 & echo $! > $T/child; hold`, 'echo more > more.txt']);
    const id = await world.run(AUTO);
    const pids = [await world.holding(), world.read('child').trim()];
    process.kill(world.host.runnerPid(), 'SIGKILL');

    await world.reaches(id, 'merged');
    expect(world.merged()).toEqual(['README.md', 'more.txt', 'note.txt']);
    await until(() => !pids.some(isAlive));
  });

  it('a second time fails the job, but SIGTERM and a host that stops do not count', async () => {
    const world = await shellWorld(['hold']);
    const id = await world.run(AUTO);
    const signal = (name) => () => process.kill(world.host.runnerPid(), name);
    const restart = () => world.stopHost().then(world.startHost);
    for (const end of [signal('SIGKILL'), signal('SIGTERM'), restart, signal('SIGKILL')]) {
      const pid = await world.holding();
      await end();
      await until(() => !isAlive(pid));
    }

    expect((await world.reaches(id, 'failed')).reason).toMatch(/died twice/);
    expect(world.jobCount()).toBe(4);
  });
});

describe('a finished result', () => {
  it('outlives the runner and the host, and holds no key', async () => {
    let isDown = true;
    const runnerEnv = { PATH: process.env.PATH, MINE_API_KEY: 'mine-made-up-0123456789' };
    const down = onRoute('/result', (real) => (isDown ? answer(500) : real()));
    const world = await shellWorld([`${NOTE}; echo "it is $MINE_API_KEY"`], { ...down, runnerEnv });
    const id = await world.run(AUTO);
    await until(() => world.logs.some((line) => line.includes('could not be handed in')));
    const [name] = storedResults(world);
    expect(readFileSync(join(world.folder, 'runner/results', name), 'utf8')).toContain('it is [redacted]');

    process.kill(world.host.runnerPid(), 'SIGKILL');
    await world.stopHost();
    isDown = false;
    await world.startHost();
    await world.reaches(id, 'merged');
    expect(world.jobCount()).toBe(1);
  });

  it('that the service cannot take ends the job with that reason', async () => {
    const tooLarge = onRoute('/result', (real, { result }) => (result.change ? answer(413, 'Too long.') : real()));
    const world = await shellWorld([NOTE], tooLarge);
    const task = await world.reaches(await world.run(AUTO), 'failed');
    expect(task.reason).toContain("The service did not take the job's result. Too long.");
  });

  it('is dropped when its lease is over', async () => {
    let calls = 0;
    const world = await shellWorld(
      [NOTE, 'hold'],
      onRoute('/result', () => ++calls && answer(409)),
    );
    await world.run(AUTO);
    await world.holding();
    expect([calls, storedResults(world)]).toEqual([1, []]);
  });
});

describe('a lost reply', () => {
  const loseFirst = (route, matters) => {
    let isLost = false;
    return onRoute(route, async (real, input) => {
      const reply = await real();
      if (isLost || !matters(input, JSON.parse(reply.body))) return reply;
      isLost = true;
      return answer(504);
    });
  };

  it.each([
    ['claim', (_, reply) => reply.job],
    ['heartbeat', (input) => input.lines.length > 0],
    ['result', () => true],
  ])('to a %s repeats no job and no line', async (route, matters) => {
    const world = await shellWorld([`echo one >&2; hold; echo two >&2; ${NOTE}`], loseFirst(`/${route}`, matters));
    const id = await world.run(AUTO);
    await until(async () => (await world.log(id)).includes('one'));
    world.release();
    await world.reaches(id, 'merged');

    expect((await world.log(id)).filter((line) => /^(one|two)$/.test(line))).toEqual(['one', 'two']);
    expect([world.jobCount(), world.repo.pulls.length]).toEqual([1, 1]);
  });
});

describe('the host', () => {
  it('starts no runner for work that needs none', async () => {
    const world = await testWorld();
    await world.reaches(await world.run(AUTO), 'merged');
    expect([world.host.runnerPid(), existsSync(join(world.folder, 'runner'))]).toEqual([undefined, false]);
  });

  it('closes when it is idle, however often its runner polls, and the runner goes with it', async () => {
    const world = await shellWorld([NOTE], { idleMs: 1500, settings: { poll_seconds: 1 } });
    await world.reaches(await world.run(AUTO), 'merged');
    const runner = world.host.runnerPid();
    await world.host.closed;
    await until(() => !isAlive(runner));
  });

  it('can be killed again and again during a job, which ends the program and uses no re-run', async () => {
    const { sandbox, repo, user } = await machineWithSandbox();
    const { agent, githubUrl } = sandbox;
    user.file('.jules-agent.toml', stringify({ repo: repo.name, github_api_url: githubUrl, ...agent.settings }));
    agent.script = (job) => (agent.jobs.length <= 2 ? job.ended : defaultJobScript(job));
    await user.cli('run', '--no-confirm', '--no-plan', 'Add a note');

    for (const count of [1, 2]) {
      const job = await until(() => agent.jobs[count - 1]);
      process.kill(JSON.parse((await user.cli('serve', '--status', '--json')).stdout).pid, 'SIGKILL');
      await job.ended;
      await user.cli('status');
    }
    await until(() => repo.pulls.length === 1);
    expect(JSON.parse(readFileSync(join(user.home, 'hidden.json'), 'utf8'))).toEqual([
      join(user.dir, '.jules-agent.toml'),
    ]);
  });
});
