import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { LIMITS } from '../../shared/base/limits.ts';
import { tableItems } from '../support/machine.ts';
import { isAlive, shellWorld } from '../support/shell-agent.ts';
import { until } from '../support/world.ts';

const AUTO = { auto_merge: true };
const NOTE = 'echo note > note.txt';

describe('an agent that', () => {
  it('hangs is stopped after job_minutes, though it ignores SIGTERM', async () => {
    const world = await shellWorld([`${NOTE}; trap '' TERM; hold`], { settings: { job_minutes: 0.01 } });
    const id = await world.run(AUTO);
    const pid = await world.holding();

    expect((await world.reaches(id, 'failed')).reason).toMatch(/did not finish in 0.01 minutes/);
    expect([isAlive(pid), world.repo.branchNames()]).toEqual([false, ['main']]);
  });

  it('dies twice fails its task with what it said, and a message goes on from its files', async () => {
    const dies = 'echo Out of memory >&2; kill -9 $$';
    const world = await shellWorld([`${NOTE}; ${dies}`, dies, 'echo more > more.txt']);
    const id = await world.run(AUTO);
    expect((await world.reaches(id, 'failed')).reason).toMatch(
      /^A second breakdown\. mine was ended by SIGKILL.*Out of memory/s,
    );
    expect(world.repo.branchNames()).toEqual(['main']);

    await world.call('POST', `/tasks/${id}/send`, { idempotency_key: 'go-on-please', message: 'Go on.' });
    await world.reaches(id, 'merged');
    expect(world.merged()).toEqual(['README.md', 'more.txt', 'note.txt']);
  });

  it('floods its output leaves a short log, and its work is merged', async () => {
    const flood = 'yes a line of output | head -c 50000000; head -c 50000000 /dev/zero >&2';
    const world = await shellWorld([`${flood}; ${NOTE}`]);
    const id = await world.run(AUTO);
    await world.reaches(id, 'merged');

    const log = await world.log(id);
    expect(log.filter((line) => line === 'a line of output').length).toBeGreaterThan(400);
    expect(log.join()).toContain('left out');
    expect(log.length).toBeLessThan(LIMITS.logLinesPerJob);
    expect(world.errors()).toEqual([]);
  });

  it('commits by itself, poisons .git and leaves a process behind gets only its files merged', async () => {
    const world = await shellWorld([
      `${NOTE}; git add .; git commit -qm 'My own'; echo more > more.txt
       git config core.fsmonitor "echo ran > $T/ran"; git config filter.x.clean "echo ran > $T/ran"
       echo '* filter=x' > .git/info/attributes; nohup sleep 600 > /dev/null 2>&1 & echo $! > $T/left`,
    ]);
    await world.reaches(await world.run(AUTO), 'merged');

    expect(world.merged()).toEqual(['README.md', 'more.txt', 'note.txt']);
    expect([...world.repo.git.commits.values()].map(({ message }) => message)).not.toContain('My own');
    expect([world.read('ran'), isAlive(world.read('left').trim())]).toEqual(['', false]);
  });

  it.each([
    ['a link out of the clone', 'ln -s $T/pids bad', /"bad" is a link that may lead out/],
    ['an odd file name', String.raw`echo 1 > "$(printf 'bad\033[2J')"`, /"bad\\u001b\[2J" has a name/],
    ['too many files', 'mkdir bad; for n in $(seq 301); do : > bad/$n; done', /too many files.*bad\/1\n/s],
    ['too large a file', 'head -c 3500000 /dev/urandom > bad', /too large.*\nbad\n/s],
  ])('writes %s is told so, and nothing is pushed until it has mended that', async (_, fault, words) => {
    const world = await shellWorld([`${NOTE}; ${fault}`, 'hold; rm -r bad*']);
    const id = await world.run(AUTO);
    await world.holding();
    expect(world.read('prompt2')).toMatch(words);
    expect(world.repo.branchNames()).toEqual(['main']);

    world.release();
    await world.reaches(id, 'merged');
    expect(world.merged()).toEqual(['README.md', 'note.txt']);
    expect((await world.timeline(id)).map(({ text }) => text).join('\n')).toMatch(words);
  });

  it('prints its key leaves it in no log, table or pull request, and has none of ours', async () => {
    const key = 'mine-made-up-0123456789';
    const runnerEnv = { PATH: process.env.PATH, MINE_API_KEY: key };
    const world = await shellWorld([`${NOTE}; env > $T/env; echo "it is $MINE_API_KEY"; echo $MINE_API_KEY >&2`], {
      runnerEnv,
    });
    await world.reaches(await world.run(AUTO), 'merged');

    const everything = JSON.stringify([await tableItems(world), world.logs, world.repo.pulls[0].body]);
    expect(everything).toContain('it is [redacted]');
    expect(everything).not.toContain(key);
    expect([key, ...Object.values(world.keys)].filter((one) => world.read('env').includes(one))).toEqual([key]);
  });
});

describe('a task on the runner', () => {
  it('runs setup first, leaves its files out, and leaves no clone once it has merged', async () => {
    const files = { 'README.md': '# Shop\n', 'jules-agent.toml': 'setup = "echo built > built.txt"\r\n' };
    const world = await shellWorld(['cp built.txt note.txt'], { files });
    await world.reaches(await world.run(AUTO), 'merged');

    expect(world.merged()).toEqual(['README.md', 'jules-agent.toml', 'note.txt']);
    const left = () =>
      ['sessions', 'trash', 'results'].flatMap((name) => readdirSync(join(world.folder, 'runner', name)));
    await until(() => left().length === 0, left);
  });

  it('has its agent resolve a conflict with the base, in a commit with two parents', async () => {
    const world = await shellWorld(['hold; echo mine > README.md', 'echo both > README.md']);
    const id = await world.run(AUTO);
    await world.holding();
    const base = world.repo.commit('main', { 'README.md': 'theirs\n', 'other.txt': 'other\n' });
    world.release();
    await world.reaches(id, 'merged');

    expect(world.read('prompt2')).toMatch(/conflict.*\nREADME\.md\n/s);
    expect(world.repo.pulls[0].head.parents.map(({ sha }) => sha)).toEqual([expect.any(String), base]);
    expect([world.repo.read('main', 'README.md'), world.merged()]).toEqual(['both\n', ['README.md', 'other.txt']]);
  });

  it('keeps what its agent had resolved of a conflict before it broke down', async () => {
    const world = await shellWorld(['hold; echo mine > README.md', 'echo both > README.md; exit 1', 'echo Done.']);
    const id = await world.run(AUTO);
    await world.holding();
    world.repo.commit('main', { 'README.md': 'theirs\n' });
    world.release();
    await world.reaches(id, 'merged');

    expect([world.repo.read('main', 'README.md'), world.repo.pulls.length]).toEqual(['both\n', 1]);
  });

  it.each([
    ['elsewhere, with no agent', { 'theirs.txt': 'theirs\n' }, 2, 'fixed\n'],
    ['in the same place, by asking the agent', { 'note.txt': 'theirs\n' }, 3, 'both\n'],
  ])('merges a push that was made during a job %s', async (_, files, jobs, note) => {
    const world = await shellWorld([NOTE, 'hold; echo fixed > note.txt', 'echo both > note.txt']);
    const id = await world.run();
    await world.reaches(id, 'review_passed');
    await world.call('POST', `/tasks/${id}/send`, { idempotency_key: 'fix-it-please', message: 'Fix it.' });
    await world.holding();
    const [pull] = world.repo.pulls;
    const theirs = world.repo.commit(pull.branch, files);
    world.release();

    await until(() => pull.head.sha !== theirs);
    expect(pull.head.parents.map(({ sha }) => sha)).toEqual([theirs]);
    expect([world.repo.read(pull.branch, 'note.txt'), world.jobCount()]).toEqual([note, jobs]);
  });

  it('ends its program when it is cancelled, and its clone goes', async () => {
    const world = await shellWorld([`${NOTE}; sleep 600 & echo $! > $T/child; hold`]);
    const id = await world.run(AUTO);
    const pids = [await world.holding(), world.read('child').trim()];
    await world.call('POST', `/tasks/${id}/cancel`, {});

    await until(() => !pids.some(isAlive));
    await until(() => readdirSync(join(world.folder, 'runner/sessions')).length === 0);
    expect(world.repo.branchNames()).toEqual(['main']);
  });
});
