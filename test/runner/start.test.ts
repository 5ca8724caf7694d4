import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it, onTestFinished } from 'vitest';
import which from 'which';
import { checkGit } from '../../runner/git/git.ts';
import { reply, serve } from '../support/loopback.ts';
import { testSession } from '../support/session.ts';

const FILES = { 'a.txt': 'a\n', 'b.txt': 'b\n', '.gitignore': 'node_modules\n' };
const NO_AGENT = ['exit 1', { prompt: '' }];

describe('the tree that a job starts from', () => {
  it('holds the work of a job that failed, was limited or was interrupted, and its ignored files', async () => {
    const { job } = await testSession(FILES);
    const outcomes = [
      await job('mkdir node_modules; echo kept > node_modules/x; echo 1 > one; exit 1'),
      await job('echo 2 > two; exit 75'),
      await job(
        'echo 3 > three; echo ready >&2; exec sleep 60',
        {},
        { onLine: (line, job) => line === 'ready' && job.abort() },
      ),
    ];
    expect(outcomes.map(({ outcome }) => outcome)).toEqual(['failed', 'blocked', 'interrupted']);
    expect(await job('cat node_modules/x')).toMatchObject({
      words: 'kept',
      files: { one: '1\n', two: '2\n', three: '3\n' },
    });
  });

  it('is the branch alone once the work is pushed, even if a person has undone it', async () => {
    const { job, repo } = await testSession(FILES);
    await job('echo 1 > one');
    const head = repo.commit('work', { other: 'o\n' });
    const { change, files } = await job('echo 2 > two', { pushed: 1 });
    expect([change.parents, files]).toEqual([[head], { two: '2\n' }]);
  });

  it('has unpushed work merged onto a branch that moved, with no agent, and without what a forced push dropped', async () => {
    const { job, repo } = await testSession(FILES);
    repo.commit('work', { dropped: 'x\n' });
    await job('echo mine > a.txt');
    const head = repo.commit('work', { 'b.txt': 'theirs\n' }, { from: 'main' });
    const { change, files } = await job(...NO_AGENT);
    expect([change.parents, files]).toEqual([[head], { 'a.txt': 'mine\n' }]);
  });

  it('gives the agent a conflict with the moved branch, until no marker is left', async () => {
    const { job, repo } = await testSession(FILES);
    await job('echo mine > a.txt');
    const head = repo.commit('work', { 'a.txt': 'theirs\n' });

    expect((await job('exit 75', { prompt: '' })).outcome).toBe('blocked');
    const ignored = await job('cat - a.txt; echo more >> a.txt', { prompt: '' });
    expect(ignored.words).toMatch(/conflict.*```text\na\.txt\n```.*<<<<<<< this-branch\ntheirs\n=======\nmine\n/s);
    expect(ignored.refusal).toMatch(/Conflict markers.*a\.txt/s);

    const { change, files } = await job('echo both > a.txt');
    expect([change.parents, files]).toEqual([[head], { 'a.txt': 'both\n' }]);
  });

  it('leaves a base that has moved alone, unless it is asked to merge it', async () => {
    const { job, repo } = await testSession(FILES);
    const many = Object.fromEntries(Array.from({ length: 301 }, (_, index) => [`many/${index}`, `${index}`]));
    const head = repo.commit('work', many);
    const base = repo.commit('main', { 'b.txt': 'base\n' });
    expect(await job(...NO_AGENT)).toMatchObject({ outcome: 'done', change: undefined });

    const { change, files } = await job('exit 1', { prompt: '', merges_base: true });
    expect(change.parents).toEqual([head, base]);
    expect(Object.values(files)).toEqual(Array(301).fill('by sha'));
  });

  it('leaves a conflict alone when it may not merge the base', async () => {
    const { job, repo } = await testSession(FILES);
    const head = repo.commit('work', { 'a.txt': 'branch\n' });
    repo.commit('main', { 'a.txt': 'base\n' });
    const { change, files } = await job('echo 1 > one', { may_merge_base: false });
    expect([change?.parents, files]).toEqual([[head], { one: '1\n' }]);
  });

  it.each([
    ['a conflict in a text', 'base\n', 'echo both > a.txt', 'both\n'],
    ['a file that the base deleted', null, 'true', 'by sha'],
  ])('hands in nothing when the agent only asks about %s, and the merge once it is answered', async (...row) => {
    const [, theirs, cure, expected] = row;
    const { job, repo } = await testSession(FILES);
    const parents = [repo.commit('work', { 'a.txt': 'branch\n' }), repo.commit('main', { 'a.txt': theirs })];

    const asked = await job('echo Which one?', { merges_base: true });
    expect([asked.words, asked.change, asked.refusal]).toEqual(['Which one?', undefined, undefined]);
    const { change, files } = await job(cure);
    expect([change.parents, files]).toEqual([parents, { 'a.txt': expected }]);
  });

  it('merges a base that conflicts, and keeps that merge when the branch moves again', async () => {
    const { job, repo } = await testSession(FILES);
    const head = repo.commit('work', { 'a.txt': 'branch\n', own: 'own\n' });
    const base = repo.commit('main', { 'a.txt': 'base\n', 'b.txt': 'base\n' });

    const resolved = await job('git rev-parse HEAD MERGE_HEAD; echo both > a.txt');
    expect(resolved).toMatchObject({ words: `${head}\n${base}`, change: { parents: [head, base] } });
    expect(resolved.files).toEqual({ 'a.txt': 'both\n', own: 'by sha' });

    const moved = repo.commit('work', { late: 'late\n' });
    const { change, files } = await job(...NO_AGENT);
    expect([change.parents, files]).toEqual([[moved, base], { ...resolved.files, late: 'by sha' }]);
  });
});

describe('an older git', () => {
  /** A PATH whose git answers one command with `answer`. */
  function pathWithGit(command, answer) {
    const folder = mkdtempSync(join(tmpdir(), 'jules-agent-test-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const script = `#!/bin/sh\n[ "$1" = ${command} ] && { ${answer}; }\nexec ${which.sync('git')} "$@"\n`;
    writeFileSync(join(folder, 'git'), script, { mode: 0o755 });
    return `${folder}:${process.env.PATH}`;
  }

  it('merges although it has no merge-tree', async () => {
    const { job, repo } = await testSession(FILES, { env: { PATH: pathWithGit('merge-tree', 'exit 129') } });
    repo.commit('work', { 'a.txt': 'branch\n', 'b.txt': 'branch\n', own: 'own\n' });
    repo.commit('main', { 'a.txt': 'base\n', 'b.txt': null });
    const { words, files } = await job('cat - a.txt; echo both > a.txt');
    expect(words).toMatch(/a\.txt\nb\.txt\n.*<<<<<<< this-branch\nbranch\n/s);
    expect(files).toEqual({ 'a.txt': 'both\n', 'b.txt': 'by sha', own: 'by sha' });
  });

  it("is named if it would obey the user's settings", async () => {
    const [check] = await checkGit({ PATH: pathWithGit('version', 'echo git version 2.30.2; exit') });
    expect(check).toMatchObject({ ok: false, detail: expect.stringContaining('2.32 or later, and found 2.30') });
    expect(await checkGit(process.env)).toEqual([]);
  });
});

describe('setup', () => {
  const withSetup = (command) => ({ ...FILES, 'package.json': '{}', 'jules-agent.toml': `setup = '''${command}'''` });

  it("runs once, on the base's files, and what it did stays in the clone and out of the change", async () => {
    const setup =
      'cat a.txt >> "$HOME/log"; mkdir venv; (cd venv; touch $(seq 201)); echo 1 > made; echo 0 | cat - long > l; mv l long; rm b.txt';
    const { job, repo } = await testSession({ ...withSetup(setup), long: '1\n2\n3\n4\n' });
    repo.commit('work', { 'a.txt': 'branch\n', 'jules-agent.toml': 'setup = "exit 1"' });

    const first = await job('echo 5 >> long; echo 2 > venv/y');
    expect(first.files).toEqual({ long: '1\n2\n3\n4\n5\n' });
    const second = await job('test ! -e b.txt; cat "$HOME/log" made venv/y long; git ls-files -o --exclude-standard');
    expect(second).toMatchObject({ words: 'a\n1\n2\n0\n1\n2\n3\n4\n5', files: first.files });
  });

  it("leaves the agent's own files in the change, although it made their folder", async () => {
    const { job } = await testSession(withSetup('mkdir docs; echo 1 > docs/api.html'));
    expect((await job('echo 2 | tee docs/guide.md docs/api.html')).files).toEqual({ 'docs/guide.md': '2\n' });
  });

  it("runs again, without its credentials, when a manifest has changed, and its failure is the agent's to mend", async () => {
    const setup = 'echo "$(cat package.json) $NPM_TOKEN" >> "$HOME/log"; ! grep broken package.json >&2';
    const options = { env: { NPM_TOKEN: 'x' }, settings: { setup_env: ['NPM_TOKEN'] } };
    const { job } = await testSession(withSetup(setup), options);

    await job('printf broken > package.json');
    expect((await job('cat; printf mended > package.json')).words).toMatch(/setup command failed.*broken/s);
    await job('true');
    expect((await job('cat "$HOME/log"')).words).toBe('{} x\nbroken \nmended');
  });

  it('gets a clone and a home that no agent has touched when the base changes it, and the work is kept', async () => {
    const { job, repo } = await testSession(FILES);
    await job('mkdir node_modules; touch "$HOME/.npmrc"; echo 1 > one');
    const setup = 'test ! -e node_modules && test ! -e one && test ! -e $HOME/.npmrc && echo ran > ran';
    repo.commit('main', { '.jules-agent.toml': `\ufeff# Ours\r\nsetup = """\r\n${setup}\r\n"""\r\n` });
    expect(await job('cat ran')).toMatchObject({ words: 'ran', files: { one: '1\n' } });
  });

  it.each([
    ['fails', 'setup = "echo no network >&2; exit 3"', /no network/],
    [
      'is no TOML',
      'a = 1\ntoken = hunter2',
      /^jules-agent.toml is not valid TOML at line 2\. Correct that on the base branch\.$/,
    ],
    ['is a list', 'setup = ["hunter2"]', /^jules-agent.toml needs `setup` to be one command, in quotes\. Correct/],
  ])('ends the job before any agent runs if it %s', async (_, text, reason) => {
    const { job, clone } = await testSession({ 'jules-agent.toml': text });
    expect(await job('touch ran')).toMatchObject({ outcome: 'failed', reason: expect.stringMatching(reason) });
    expect(existsSync(join(clone, 'ran'))).toBe(false);
  });
});

describe('a fetch', () => {
  it('blocks the job when it fails, and says whether a person is needed', async () => {
    const { job, sandbox } = await testSession(FILES);
    const refused = await job('true', {}, { token: 'a-wrong-token' });
    expect(refused).toMatchObject({ outcome: 'blocked', cause: 'machine' });
    expect(refused.reason).toMatch(/could not fetch example\/shop\. Check/);
    expect(await job('true', { base: 'gone' })).toMatchObject({
      outcome: 'failed',
      reason: expect.stringContaining('gone is not on GitHub'),
    });

    sandbox.fault({ service: 'git', path: /refs/, status: 503 });
    expect(await job('true')).toMatchObject({ outcome: 'blocked', cause: 'outage' });
  });

  it('is shared by jobs that start together, and leaves the token in no file', async () => {
    const { job, sandbox, folder } = await testSession(FILES);
    const results = await Promise.all(
      ['a', 'b', 'c'].map((name) => job(`echo 1 > ${name}`, { session: name, branch: name })),
    );
    expect(results.map(({ files }) => Object.keys(files))).toEqual([['a'], ['b'], ['c']]);
    expect(sandbox.fetches.filter(({ path }) => path.endsWith('/info/refs'))).toHaveLength(1);

    const token = sandbox.keys.github_token;
    const forms = [token, btoa(`x-access-token:${token}`)].flatMap((form) => ['-e', form]);
    expect((await execa('grep', ['-rlF', ...forms, folder], { reject: false })).exitCode).toBe(1);
  });

  it("uses the user's proxy setting, and none that runs a program or leads elsewhere", async () => {
    const env = { HOME: tmpdir() };
    const { job, folder, repo } = await testSession(FILES, { env });
    env.HOME = folder;
    const trap = `touch ${folder}/ran`;
    const unwanted = `[core]\nfsmonitor = ${trap}\nautocrlf = true\n[credential]\nhelper = !${trap}\n[url "${folder}/"]\ninsteadOf = http://\n`;
    writeFileSync(join(folder, '.gitconfig'), unwanted);
    await job('true', {}, { token: 'a-wrong-token' });
    expect((await job('wc -c < a.txt')).words).toBe('2');
    expect(existsSync(join(folder, 'ran'))).toBe(false);

    const proxy = await serve(() => reply(502));
    writeFileSync(join(folder, '.gitconfig'), `[http]\nproxy = ${proxy.url}\n`);
    await job('true');
    expect(proxy.requests.map(({ path }) => path)).toEqual([expect.stringContaining(repo.cloneUrl)]);
  });
});
