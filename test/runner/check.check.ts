/** The `check` lane in the real sandbox, through the built CLI. Every file and port that a check tries is one that the test has set up. */
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import { describe, expect, it, onTestFinished } from 'vitest';
import { checkLaneOf, runsOf } from '../support/checked-shop.ts';
import { newFolder, putFile } from '../support/files.ts';

const CLI = join(import.meta.dirname, '../../dist/cli/main.js');
/** Root may write to a folder that is read-only, and a user may not. */
const AS_A_USER = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override,-dac_read_search'] : [];

const BASE = { 'src/price': '5', 'test/price': '5' };
const CHANGE = { 'src/price': '6', 'test/price': '6' };
const BROKEN = { 'src/price': '6' };
const TESTS = 'cmp src/price test/price';
const THREE_RUNS = ['head passed', 'new_tests failed', 'old_tests failed'];

function newProject() {
  const [checkout, home, tmp] = [newFolder(), newFolder(), newFolder()];
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: tmp };
  const options = { cwd: checkout, env, extendEnv: false };
  const git = (...args) => execaSync('git', ['-c', 'user.name=A', '-c', 'user.email=a@example.test', ...args], options);
  const write = (files) => Object.entries(files).map(([path, text]) => putFile(join(checkout, path), text));
  git('init');
  return {
    ...{ checkout, home, tmp, env },
    /** The base gets the commands, and the work tree the change. */
    propose(change, check, setup = 'true') {
      write({ ...BASE, 'jules-agent.toml': `setup = ${JSON.stringify(setup)}\ncheck = ${JSON.stringify(check)}\n` });
      git('add', '--all');
      git('commit', '--message', 'Base');
      write(change);
    },
    async review(settings = '') {
      putFile(join(home, '.jules-agent.toml'), settings);
      const [program, ...args] = [
        ...AS_A_USER,
        process.execPath,
        CLI,
        'review',
        '--local',
        '--lanes',
        'check',
        '--json',
      ];
      const { stdout, stderr } = await execa(program, args, { ...options, reject: false });
      expect(stdout, stderr).toContain('"verdict"');
      return JSON.parse(stdout);
    },
  };
}

it("a check reads neither the user's home nor their checkout, and gets no key", async () => {
  const project = newProject();
  Object.assign(project.env, { NPM_TOKEN: 'PRIVATE-setup', GITHUB_TOKEN: 'PRIVATE-github', OTHER: 'PRIVATE-other' });
  const files = [putFile(join(project.home, 'diary'), 'PRIVATE-home'), join(project.checkout, '.git/notes')];
  putFile(files[1], 'PRIVATE-checkout');
  // A key would be redacted from the log, so only its last word is printed.
  const show = (source) => `{ ${source}; } 2>/dev/null | grep -ao 'PRIVATE-[a-z]*' | sed 's/.*-/saw /' | sort -u`;
  const everywhere = `awk 1 ${files.join(' ')}; env; test -z "$HTTP_PROXY" || cat /proc/*/environ`;
  project.propose(BROKEN, `sed s/saw/set-up/ by-setup; ${show(everywhere)}; ${TESTS}`, `${show('env')} > by-setup`);
  const seen = async (settings) =>
    checkLaneOf(await project.review(`setup_env = ["NPM_TOKEN"]\n${settings}`)).runs[0].log.match(
      /^(saw|set-up) \w+/gm,
    );

  expect(await seen('')).toEqual(['set-up setup']);
  expect(await seen('sandbox = false')).toEqual(['set-up setup', 'saw checkout', 'saw home']);
});

describe('a host that the sandbox refuses', () => {
  async function newServer() {
    const asked = [];
    const server = createServer((request, response) => response.end(`${asked.push(request.url)}`));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const { port } = server.address();
    // Without `--noproxy`, curl would ask the sandbox's own loopback.
    return { port, asked, fetch: (host) => `curl --silent --fail --max-time 60 --noproxy '' http://${host}:${port}` };
  }

  it('is named if the check needs it, and the check passes once it is allowed', async () => {
    const [project, { port, asked, fetch }] = [newProject(), await newServer()];
    project.propose({ 'src/other': '' }, fetch('127.0.0.1'));

    const refused = await project.review();
    expect([refused.verdict, refused.findings, asked]).toEqual(['INCONCLUSIVE', [], []]);
    expect(checkLaneOf(refused).reason).toContain('needs the network: it could not reach 127.0.0.1.');

    expect([(await project.review(`allowed_hosts = ["127.0.0.1:${port}"]`)).verdict, asked]).toEqual(['PASS', ['/']]);
  });

  it('excuses no failure if the base passes without it, and is not named beside one that is needed', async () => {
    const [project, { fetch }] = [newProject(), await newServer()];
    const check = `${fetch('localhost')}; if [ -e src/online ]; then ${fetch('127.0.0.1')}; else ${TESTS}; fi`;
    project.propose(BROKEN, check);

    const broken = await project.review();
    expect([broken.verdict, checkLaneOf(broken).runs]).toMatchObject([
      'FAIL',
      [
        { ending: 'failed', unreached: ['localhost'] },
        { ending: 'passed', unreached: ['localhost'] },
      ],
    ]);

    putFile(join(project.checkout, 'src/online'), '');
    expect(checkLaneOf(await project.review()).reason).toContain('it could not reach 127.0.0.1.');
  });
});

describe('what a run leaves behind', () => {
  /** A run that fails before its tests has been harmed by the one before it. */
  async function expectNoHarm(project, isClean, leave) {
    project.propose(CHANGE, `${isClean} || exit 9; ${TESTS}; ended=$?; ${leave}; exit $ended`);
    const result = await project.review();
    expect(checkLaneOf(result).runs, checkLaneOf(result).reason).toBeDefined();
    expect(runsOf(result)).toEqual(THREE_RUNS);
    for (const { log } of checkLaneOf(result).runs.slice(1)) expect(log).toMatch(/differ.*code 1\.$/s);
    expect(readdirSync(project.tmp).filter((name) => name.startsWith('jules-agent'))).toEqual([]);
  }

  it('a background process ends with it', async () => {
    const project = newProject();
    const name = `left-${project.checkout.replace(/\W/g, '')}`;
    const loop = `env -i setsid sh -c 'for i in $(seq 600); do touch alive; sleep 0.1; done' ${name} &`;
    await expectNoHarm(project, 'sleep 0.5 && test ! -e alive', `${loop} until [ -e alive ]; do sleep 0.1; done`);
    expect(execaSync('ps', ['-A', '-ww', '-o', 'args=']).stdout).not.toContain(name);
  });

  it('a read-only folder, or a name that is no UTF-8, is not in the way', async () => {
    const isClean =
      'test "$(ls src)" = price && mkdir made "$TMPDIR/made" && touch made/a "$TMPDIR/made/a" ~/a$$.$(date +%N)';
    const odd = `touch "src/$(printf '\\377')" 2>/dev/null`;
    await expectNoHarm(
      newProject(),
      isClean,
      `${odd}; touch src/built; chmod 0 made "$TMPDIR/made"; chmod a-w src test . ~ "$TMPDIR"`,
    );
  });

  it('a link to outside the clone is not followed', async () => {
    const outside = newFolder();
    const file = putFile(join(outside, 'price'), 'outside', 0o400);
    const links = ['src', 'test/price', 'made', '.git', '"$TMPDIR/made"'];
    const isClean = links.map((path) => `test ! -L ${path}`).join(' && ');
    const leave = links.map((path) => `rm -rf ${path}; ln -s ${path === 'test/price' ? file : outside} ${path}`);

    await expectNoHarm(newProject(), isClean, leave.join('; '));

    expect([readdirSync(outside), readFileSync(file, 'utf8'), statSync(file).mode & 0o777]).toEqual([
      ['price'],
      'outside',
      0o400,
    ]);
  });
});
