import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../../shared/base/limits.ts';
import { blockedFiles, SAFE, workLocally } from '../../support/local-work.ts';
import { reports } from '../../support/reviewing.ts';
import { APP_TOKEN, PASSWORD, TOKEN } from '../../support/secret.ts';
import { usersOfOneWorld } from '../../support/user.ts';

const anyUser = usersOfOneWorld({ secondMs: 50 });
const newUser = async (options = { online: true }) => workLocally(await anyUser(), options);

const KEYS = `export const token = '${TOKEN}';\n`;

describe('a secret that the files no longer show', () => {
  test('blocks while the index holds it', async () => {
    const user = await newUser();
    user.write('keys.js', KEYS);
    user.git('add', 'keys.js');
    user.write('keys.js', SAFE);

    const staged = await user.review();
    expect([staged.code, blockedFiles(staged)]).toEqual([3, ['keys.js']]);
    expect(staged.findings[0].detail).toContain('staged');
    expect(staged.stdout).not.toContain(TOKEN.slice(-12));

    user.git('add', 'keys.js');
    expect((await user.review()).code).toBe(0);
  });

  test.each([true, false])('blocks until its commit is rewritten (with a remote: %s)', async (online) => {
    const user = await newUser({ online });
    const start = user.git('rev-parse', 'HEAD');
    const commit = user.commit({ 'keys.js': KEYS });
    user.write('keys.js', SAFE);

    const { code, findings } = await user.review();
    expect([code, findings]).toMatchObject([3, [{ file: 'keys.js', blocks: true }]]);
    expect(findings[0].detail).toContain(commit.slice(0, 7));

    user.git('reset', start);
    expect((await user.review()).code).toBe(0);
  });

  test('blocks although the commits change nothing together, and with --commit', async () => {
    const user = await newUser();
    user.git('checkout', '-b', 'work');
    user.commit({ 'keys.js': KEYS });
    user.git('revert', '--no-edit', 'HEAD');
    expect((await user.review()).code).toBe(3);

    user.commit({ 'run.js': SAFE });
    user.git('checkout', 'main');
    expect(blockedFiles(await user.review('--commit', 'work'))).toEqual(['keys.js']);
  });

  test("blocks in a commit's message, in UTF-16, and in a lock file past the size limit", async () => {
    const user = await newUser();
    user.commit({
      'yarn.lock': `${'# padding\n'.repeat(LIMITS.fileBytes / 10 + 1)}${TOKEN}\n`,
      'keys.txt': Buffer.from(`\ufeff${TOKEN.replace('q7', 'r8')}\r\n`, 'utf16le'),
    });
    user.git('commit', '--allow-empty', '--message', `Deploy\n\nWith ${APP_TOKEN}`);

    expect(blockedFiles(await user.review()).sort()).toEqual(['', 'keys.txt', 'yarn.lock']);
  });

  test('can be dismissed, which covers no other', async () => {
    const user = await newUser();
    user.commit({ 'keys.js': KEYS });
    user.commit({ 'keys.js': SAFE });
    const [{ id }] = (await user.review()).findings;

    expect(await user.ok('dismiss', id, '--reason', 'It is revoked')).toContain('PASS');
    user.write('more.js', SAFE);
    expect((await user.review()).code).toBe(0);

    user.commit({ 'keys.js': KEYS.replace('q7', 'r8') });
    user.commit({ 'keys.js': SAFE });
    expect(blockedFiles(await user.review())).toEqual(['keys.js']);
  });

  test('starts no fixer, and the step is named', async () => {
    const user = await newUser();
    user.installFixer('claude', '');
    user.write('keys.js', KEYS);
    user.git('add', 'keys.js');
    user.write('keys.js', SAFE);

    const { code, fixes, reasons } = await user.review('--fix', 'claude');

    expect([code, fixes, user.fixerCalls()]).toEqual([3, 0, []]);
    expect(reasons.at(-1)).toContain('Stage the file without it');
  });

  test('ends the fixing once the files are mended, and is not handed to the fixer', async () => {
    const user = await newUser();
    user.installFixer('claude', `write('keys.js', ${JSON.stringify(SAFE)});`);
    user.commit({ 'keys.js': KEYS });
    user.git('commit', '--allow-empty', '--message', `With ${APP_TOKEN}`);

    const { code, fixes, reasons } = await user.review('--fix', 'claude');

    expect([code, fixes, user.fixerCalls().length, user.read('keys.js')]).toEqual([3, 1, 1, SAFE]);
    expect(reasons.at(-1)).toContain('git rebase -i');
    expect(user.fixerCalls()[0].prompt).not.toMatch(new RegExp(`unpushed|${TOKEN}`));
  });

  test('is one finding if the files do show it', async () => {
    const user = await newUser();
    user.commit({ 'keys.js': `export const token = '${APP_TOKEN}';\n` });
    const { code, findings, stdout } = await user.review();
    expect([code, findings]).toMatchObject([3, [{ file: 'keys.js', line: 1 }]]);
    expect(stdout).not.toContain(APP_TOKEN.slice(-20));
  });
});

test("a published secret, one that the base keeps and a test's password hold nothing up", async () => {
  const user = await newUser();
  user.repo.commit('main', { 'keys.js': KEYS });
  user.git('pull');
  user.git('mv', 'keys.js', 'moved.js');
  user.commit({ 'moved.js': `${KEYS}// Old.\n`, 'test/login.js': "const password = 'q7Zk2Rw9Xb4N';\n" });
  user.commit({ 'moved.js': SAFE, 'test/login.js': SAFE });
  expect((await user.review()).code).toBe(0);

  const alone = await newUser({ online: false });
  alone.commit({ 'keys.js': KEYS });
  alone.write('run.js', SAFE);
  expect(await alone.review()).toMatchObject({ code: 0, stdout: expect.stringContaining('only uncommitted work') });
});

describe('files of credentials', () => {
  const FILES = {
    '.env.local': `DATABASE_URL=postgres://app:${PASSWORD}@db:5432/shop\n`,
    '.pgpass': `db:5432:shop:app:${PASSWORD}\n`,
    '.netrc': `machine api.example.com\r\n  login app\r\n  password ${PASSWORD}\r\n`,
    'deploy/.git-credentials': `https://app:${PASSWORD}@git.example.com\n`,
    'web/Prod.env': `SMTP_URL="smtps://app:${PASSWORD}@mail.example.com"\n`,
    '.env~': `DB_PASSWORD=${PASSWORD}\n`,
    'web/.env copy': `DB_PASSWORD=${PASSWORD}\n`,
    '.netrc.bak': `machine api.example.com login app password ${PASSWORD}\n`,
    '.aws/credentials': `[default]\naws_secret_access_key = ${PASSWORD}\n`,
  };
  const NAMES = Object.keys(FILES).sort();

  /** It notes all that it can read, and approves. */
  const NOSY = `const texts = fs.readdirSync('.', { recursive: true }).filter((path) => fs.statSync(path).isFile());
    fs.appendFileSync(log, JSON.stringify(texts.map((path) => fs.readFileSync(path, 'utf8'))) + '\\n');
    const commit = /"commit": "(\\w+)"/.exec(call.prompt)[1];
    console.log(JSON.stringify({ commit, verdict: 'approve', findings: [] }));`;

  async function withReviewers() {
    const user = await newUser();
    for (const name of ['mine', 'claude']) user.installFixer(name, NOSY);
    user.writeHome('.jules-agent.toml', `sandbox = false\n${user.settings}\n[agents.mine]\ncommand = ["mine"]\n`);
    user.sandbox.jules.script = reports();
    user.write('run.js', SAFE);
    user.write('.git/info/exclude', 'private.txt\n');
    user.write('private.txt', PASSWORD);
    user.seen = () => JSON.stringify([user.fixerCalls(), user.laneSessions().map(({ prompt }) => prompt)]);
    return user;
  }
  const REVIEWERS = [
    [['--tool', 'claude']],
    [['--lanes', 'quality', '--agent', 'mine']],
    [['--lanes', 'quality', '--agent', 'jules']],
  ];

  test.each(REVIEWERS)('are named and stay here while untracked, with %j', async (flags) => {
    const user = await withReviewers();
    for (const [path, text] of Object.entries(FILES)) user.write(path, text);

    const { code, skipped, reasons } = await user.review(...flags);

    expect(user.seen()).not.toContain(PASSWORD);
    expect(user.seen()).toContain('Number(req.query.code)');
    expect([code, skipped.map(({ file }) => file).sort()]).toEqual([0, NAMES]);
    expect(reasons.join()).toContain('.env.local');
  });

  test.each(REVIEWERS)('block once staged, and nothing is sent, with %j', async (flags) => {
    const user = await withReviewers();
    const npmrc = `//registry.example.com/:_authToken=${PASSWORD}\n`;
    for (const [path, text] of Object.entries({ ...FILES, '.npmrc': npmrc })) user.write(path, text);
    user.git('add', '--all');

    const result = await user.review(...flags);

    // The two backups are blocked as scratch files too.
    expect([result.code, blockedFiles(result).sort()]).toEqual([3, [...NAMES, '.npmrc', '.env~', '.netrc.bak'].sort()]);
    expect([user.seen(), result.stdout.includes(PASSWORD)]).toEqual(['[[],[]]', false]);
  });

  test('block although untracked if they hold a token, until git ignores them', async () => {
    const user = await newUser();
    user.write('run.js', SAFE);
    user.write('.env', `GITHUB_TOKEN=${TOKEN}\n`);
    expect(blockedFiles(await user.review())).toEqual(['.env']);

    user.write('.git/info/exclude', '.env\n');
    expect(await user.review()).toMatchObject({ code: 0, skipped: [] });
  });

  test('are not taken for templates, settings or code of a like name', async () => {
    const user = await withReviewers();
    user.commit({
      '.env': 'DATABASE_URL=postgres://postgres:postgres@db/shop\nPORT=3000\n',
      '.env.development': 'AUTH_BYPASS=disabled\nREDIS_URL=redis://app:devpass@localhost:6379\n',
      'web/.env': 'DB_PASSWORD=op://shop/db/password\n',
      '.npmrc': `//registry.example.com/:_authToken=\${NPM_TOKEN}\n`,
      'test/login.js': "const password = 'q7Zk2Rw9Xb4N';\n",
    });
    for (const path of ['.env.example', '.env.js', 'src/env.js', 'credentials']) user.write(path, `// In ${path}.\n`);

    expect(await user.review('--tool', 'claude')).toMatchObject({ code: 0, skipped: [] });
    expect(user.seen()).toContain('In .env.js.');
  });

  test("are out of a backend's reach in a pull request's review", async () => {
    const user = await withReviewers();
    user.write('.netrc', FILES['.netrc']);
    user.repo.openPull({ branch: 'feature', files: { 'feature.js': SAFE } });
    const review = (...flags) => user.cli('review', '--pr', '1', '--tool', 'claude', '--full', ...flags);

    expect((await review()).code).toBe(0);
    user.git('fetch');
    rmSync(user.writeHome('bin/claude', ''));
    user.installFixer('wrapper', NOSY);
    expect((await review('--tool-bin', '../bin/wrapper')).code).toBe(0);

    expect(user.seen()).not.toContain(PASSWORD);
    const [before, after] = user.fixerCalls().filter(({ files }) => files);
    expect([before.files, after.files]).toEqual([['README.md'], ['README.md', 'feature.js']]);
    expect(user.leftovers()).toEqual([]);
  });
});
