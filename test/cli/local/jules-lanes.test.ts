import { expect, test } from 'vitest';
import { observed } from '../../../local/sandbox/scripts.ts';
import { SAFE, workLocally } from '../../support/local-work.ts';
import { BUG, BUGGY, bug, reports } from '../../support/reviewing.ts';
import { TOKEN } from '../../support/secret.ts';
import { until, usersOfOneWorld } from '../../support/user.ts';

const anyUser = usersOfOneWorld({ secondMs: 50 });
const newUser = async () => workLocally(await anyUser(), { online: true });

test('Jules gets the diff on top of the pushed base, once, and its findings are verified here', async () => {
  const user = await newUser();
  user.sandbox.jules.script = reports(bug(), bug({ title: 'Invented', line: 1, quote: 'nowhere();' }));
  user.write('count.js', BUGGY);
  const branches = [...user.repo.branches.keys()];

  const result = await user.review('--lanes', 'correctness');

  expect(result.code).toBe(3);
  expect(result.findings.map(({ verification }) => verification)).toEqual(['verified', 'unverified']);
  expect((await user.review('--lanes', 'correctness')).code).toBe(3);
  expect(user.laneSessions()).toMatchObject([{ branch: 'main', prompt: expect.stringContaining(`+  ${BUG}`) }]);
  expect([...user.repo.branches.keys()]).toEqual(branches);
});

test('nothing is sent while the scanner sees a secret, whichever lanes were asked for', async () => {
  const user = await newUser();
  user.write('keys.js', `export const token = '${TOKEN}';\n`);
  const asked = user.sandbox.requests.length;

  const held = await user.review('--lanes', 'correctness');

  expect(held).toMatchObject({ code: 3, lanes: [{ reason: expect.stringContaining('Nothing was sent') }, {}] });
  expect(user.sandbox.requests.length).toBe(asked);

  await user.ok('dismiss', held.findings[0].id, '--reason', 'It is a dummy');
  expect((await user.review('--lanes', 'correctness')).code).toBe(0);
  expect(user.laneSessions()[0].prompt).not.toContain(TOKEN);
});

test('Ctrl-C cancels the review and archives its session', async () => {
  const user = await newUser();
  user.sandbox.jules.script = (session) => session.polled(Number.POSITIVE_INFINITY);
  user.write('count.js', BUGGY);
  const { child, done } = user.start(['review', '--local', '--lanes', 'correctness']);
  const session = await until(() => user.laneSessions()[0]);

  child.kill('SIGINT');

  expect((await done).code).toBe(130);
  await until(() => session.archived);
});

test('the scanner covers for a security lane that refuses', async () => {
  const user = await newUser();
  user.sandbox.jules.script = observed.refusal;
  user.write('run.js', SAFE);

  expect(await user.review('--lanes', 'security')).toMatchObject({
    code: 0,
    lanes: [{ name: 'scanner' }, { outcome: 'REFUSED' }],
  });
});

test("Jules's lanes say so when the base is not pushed, or there is no remote", async () => {
  const user = await newUser();
  user.commit({ 'run.js': SAFE });
  user.write('count.js', BUGGY);
  expect((await user.review('--lanes', 'quality', '--base', 'HEAD')).stderr).toContain('needs a pushed base');

  user.git('remote', 'remove', 'origin');
  expect((await user.review('--lanes', 'quality')).stderr).toMatch(/No repository.*--lanes scanner/);
});

test('a lane that names Jules goes to Jules, whoever the agent', async () => {
  const user = await newUser();
  user.sandbox.jules.script = reports(bug());
  user.write('count.js', BUGGY);
  const { findings } = await user.review('--lanes', 'correctness:jules', '--agent', 'claude');
  expect(findings).toMatchObject([{ lanes: ['correctness:jules'] }]);
});
