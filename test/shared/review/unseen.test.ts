import { describe, expect, test } from 'vitest';
import { filesIn, waysToReview } from '../../support/changes.ts';
import { INJECTION, SAFE } from '../../support/local-work.ts';
import { TOKEN } from '../../support/secret.ts';
import { testWorld } from '../../support/test-world.ts';

const { world, onService, ways } = waysToReview();

const pointer = (digit) => `version https://git-lfs.github.com/spec/v1\noid sha256:${digit.repeat(64)}\nsize 9\n`;
const png = (text) => Buffer.from(`\x89PNG\r\n\x1a\n\0${text}`, 'latin1');
const commit = (digit) => ({ submodule: digit.repeat(40) });
const ignoring = (...globs) => ({ 'jules-agent.toml': `review_ignore = ${JSON.stringify(globs)}\n` });
const blocked = ({ findings }) => findings.filter(({ blocks }) => blocks).map(({ file, rule }) => `${file} ${rule}`);

describe.each(ways)('%s', (_, review) => {
  test('what runs or ships, and no lane can read, does not pass', async () => {
    const after = {
      ...{ 'lib.jar': 'PK\0two', 'lib.so': 'so\0two', 'app.wasm': '\0asm two', 'model.js': pointer('2') },
      ...{ 'site.tar.gz': 'gz\0', 'Main.class': 'class\0', 'bun.lockb': 'bun\0', 'yarn.lock': pointer('3') },
      ...{ 'elf.png': '\x7fELF\0', 'class.jpg': Buffer.from('cafebabe00', 'hex'), 'run.gif': { executable: 'x\0' } },
      ...{ 'native.node': png('moved'), lib: commit('2'), added: commit('3') },
      ...{ out: { symlink: '../outside' }, plugins: { symlink: 'test/fixtures' } },
    };
    const before = {
      ...{ 'lib.jar': 'PK\0one', 'lib.so': 'so\0one', 'app.wasm': '\0asm one', 'model.js': pointer('1') },
      ...{ 'old.png': png('moved'), lib: commit('1'), 'test/fixtures/a.js': SAFE },
    };

    const result = await review(before, { ...after, 'old.png': null });

    expect(filesIn(result.unseen)).toEqual(Object.keys(after).sort());
    expect(result.verdict).toBe('INCONCLUSIVE');
  });

  test('media, deletions, moves and what the base ignores need nobody', async () => {
    const result = await review(
      {
        ...{ 'old.jar': 'PK\0old', 'big.bin': pointer('1'), 'a/moved.jar': 'PK\0same', 'a/util.js': SAFE },
        ...{ 'icon.ico': { executable: '\0one' }, gone: commit('1'), theme: commit('2'), 'a.jpg': 'jpg\0' },
        ...ignoring('theme/', 'gradle/wrapper/*.jar'),
      },
      {
        ...{ 'logo.png': png('new'), 'font.woff2': 'wOF2\0', 'film.mp4': pointer('2'), 'guide.pdf': '%PDF\0' },
        ...{ 'old.jar': null, 'big.bin': null, 'a/moved.jar': null, 'b/moved.jar': 'PK\0same' },
        ...{ 'a/util.js': null, 'b/util.ts': SAFE, 'a.jpg': null, 'a.jpeg': 'jpg\0' },
        ...{ 'icon.ico': { executable: '\0two' }, gone: null, theme: commit('3'), 'gradle/wrapper/w.jar': 'PK\0' },
        ...{ 'lfs.md': `A pointer:\n\n${pointer('4')}`, 'c/util.ts': { symlink: '../b/util.ts' } },
      },
    );

    expect(result).toMatchObject({ verdict: 'PASS', unseen: [] });
  });

  test('a file that a new name, mode or link brings to life is shown and scanned whole', async () => {
    const code = (name) => `// ${name}\n${INJECTION.replace('run', name)}`;
    const script = `#!/usr/bin/env node\n${code('hooked')}`;
    const result = await review(
      {
        ...{ 'notes.txt': code('notes'), 'vendor/a.js': code('vendored'), 'test/b.js': code('tested') },
        ...{ hook: script, 'vendor/c.js': 'linkedTo();\n', 'old/d.js': code('moved'), ...ignoring('vendor') },
      },
      {
        ...{ 'notes.txt': null, 'vendor/a.js': null, 'test/b.js': null, 'old/d.js': null, 'new/d.js': code('moved') },
        ...{ 'notes.js': code('notes'), 'src/a.js': code('vendored'), 'src/b.js': `${code('tested')}// Edited.\n` },
        ...{ hook: { executable: script }, 'src/c.js': { symlink: '../vendor/c.js' } },
      },
    );

    const files = blocked(result).map((finding) => finding.split(' ')[0]);
    expect(files.sort()).toEqual(['hook', 'notes.js', 'src/a.js', 'src/b.js']);
    for (const line of ['+// notes', '+// vendored', '+// tested', '+// hooked', '+linkedTo'])
      expect(result.prompt).toContain(line);
    expect(result.prompt).not.toContain('// moved');
  });

  test('a glob hides only what git would ignore', async () => {
    const hidden = { 'build/a.js': INJECTION, 'web/build/b.js': INJECTION, 'gen/c.js': INJECTION };
    const shown = { 'scripts/build': 'rm -r /\n', 'gen/keep.js': SAFE, 'a.js': SAFE, 'Build/d.js': SAFE };
    const rules = `review_ignore = ["build/", "gen/*", "!gen/keep.js", "{a,b}.js"]
      [review_path_instructions]\n"build/" = "Mind the output."\n"scripts/" = "Mind the shell."\n`;

    const result = await review({ 'jules-agent.toml': rules }, { ...hidden, ...shown });

    expect(filesIn(result.skipped)).toEqual(Object.keys(hidden).sort());
    expect(result).toMatchObject({ verdict: 'PASS', findings: [] });
    expect(result.prompt).toMatch(/Mind the shell[\s\S]*\+rm -r \//);
    expect(result.prompt).not.toContain('Mind the output');
  });

  test('a new secret in an ignored file blocks, and an old one does not', async () => {
    const line = `const token = '${TOKEN}';\n`;
    const long = 'a();\n'.repeat(4000);

    const result = await review(
      { ...ignoring('dist/'), 'dist/old.js': `${line}a();\n` },
      { 'dist/new.js': `// New.\n${line}`, 'dist/long.js': long + line, 'dist/old.js': line + long },
    );

    expect(blocked(result)).toEqual(['dist/long.js committed-secret', 'dist/new.js committed-secret']);
    expect(JSON.stringify(result)).not.toContain(TOKEN.slice(-12));
  });
});

test('modes are known in a repository that is too large for GitHub to list', async ({ onTestFinished }) => {
  world.repo.mostTreeEntries = 4;
  onTestFinished(() => Object.assign(world.repo, { mostTreeEntries: undefined }));
  const before = { 'a/b/run.sh': 'echo\n', 'a/b/1': '1', 'a/b/2': '2', 'a/c/3': '3', 'a/c/rules.md': 'Old.\n' };

  const result = await onService(
    { ...before, 'AGENTS.md': { symlink: 'a/c/rules.md' } },
    { 'a/b/run.sh': { executable: 'echo\n' }, 'a/c/x.png': { executable: 'x\0' }, 'a/c/rules.md': 'New.\n' },
  );

  expect(result.prompt).toContain('old mode 100644\nnew mode 100755');
  expect(filesIn(result.unseen)).toEqual(['a/c/x.png']);
  expect(result.reasons.join(' ')).toContain('reviewers or CI: a/c/rules.md');
});

describe("a requester's globs", () => {
  async function run(review_ignore, files) {
    const own = await testWorld();
    const script = own.jules.script;
    own.jules.script = (session) => {
      if (session.lane) return script(session);
      session.openPull(files);
      session.complete();
    };
    const id = await own.run({ review_ignore, review_lanes: ['correctness'], auto_merge: true });
    return { own, id, task: await own.reaches(id, ({ status }) => /merged|human/.test(status)) };
  }

  test('that leave nothing to read give no pass', async () => {
    const { task } = await run(['**'], { 'run.js': INJECTION });

    expect(task.status).toBe('waiting_human_review');
    expect(task.latest_review.result.reasons[0]).toMatch(/run.js.*review_ignore leaves nothing to read/);
  });

  test('give no pass when all that they leave is an icon and a lock file', async () => {
    const after = { 'run.js': INJECTION, 'a.png': png('a'), 'yarn.lock': 'x\n' };

    const result = await onService({ 'a.md': 'A\n' }, after, { review_ignore: ['*.js'] });

    expect(result).toMatchObject({ verdict: 'INCONCLUSIVE', unseen: [{ file: 'run.js' }] });
  });

  test("hide nothing that the base's own globs cover, or that no lane would be shown", async () => {
    const after = { 'dist/a.js': INJECTION, 'a.png': png('a') };

    const result = await onService(ignoring('dist/'), after, { review_ignore: ['dist/', '*.png'] });

    expect(result.verdict).toBe('PASS');
  });

  test('that hid a file are named in the task and in both receipts', async () => {
    const { own, id, task } = await run(['dist/', '*.snap'], { 'dist/a.js': INJECTION, 'b.js': SAFE });

    const named = [expect.stringMatching(/hid files from the review with review_ignore = \["dist\/"\]$/)];
    expect(task).toMatchObject({ status: 'merged', overrides: named });
    expect((await own.call('GET', `/tasks/${id}/story`)).receipt.overrides).toEqual(named);
    await expect.poll(() => own.repo.allComments.at(-1).body).toMatch(/Override: .*hid files.*dist/);
  });
});
