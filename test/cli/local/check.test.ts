import { expect, test } from 'vitest';
import {
  BROKEN,
  CHECK,
  checkLaneOf,
  DISCOUNT,
  HARMLESS,
  OLD_TESTS,
  runsOf,
  shop,
  testsOf,
} from '../../support/checked-shop.ts';
import { workLocally } from '../../support/local-work.ts';
import { usersOfOneWorld } from '../../support/user.ts';

const anyUser = usersOfOneWorld({ secondMs: 100 });
const APPROVE = `console.log(JSON.stringify({ commit: /"commit": "(\\w+)"/.exec(call.prompt)[1], verdict: 'approve', findings: [] }))`;
const check = CHECK.replace('node', process.execPath);

/** Their agent approves of everything, and fixes by writing `fix`. */
async function newUser(files, fix = {}, rules = `check = "${check}"`) {
  const user = workLocally(await anyUser());
  const edit = `for (const entry of Object.entries(${JSON.stringify(fix)})) write(...entry);`;
  user.installFixer('mine', `if (process.env.JULES_AGENT_JOB === 'review') ${APPROVE}; else ${edit}`);
  user.writeHome(
    '.jules-agent.toml',
    'sandbox = false\nagent = "mine"\nreview_lanes = ["correctness"]\n[agents.mine]\ncommand = ["mine"]\n',
  );
  user.commit(shop(rules));
  for (const [path, text] of Object.entries(files)) user.write(path, text);
  user.reviewAll = async (...flags) => {
    const { code, stdout, stderr } = await user.cli('review', '--local', '--json', ...flags);
    return { code, stderr, ...JSON.parse(stdout || '{}') };
  };
  return user;
}

test('uncommitted work is run three times, and the checkout stays as it was', async () => {
  const user = await newUser(DISCOUNT);
  const [before, base] = [user.gitState(), user.git('rev-parse', 'HEAD')];

  const result = await user.reviewAll();

  expect([result.code, runsOf(result)]).toEqual([0, ['head passed', 'new_tests failed', 'old_tests passed']]);
  expect(checkLaneOf(result).runs[1]).toMatchObject({ code: base, tests: result.commit });
  expect([user.gitState(), user.leftovers()]).toEqual([before, []]);
});

test('a failure starts no lane, and dismissing it is no pass', async () => {
  const user = await newUser(BROKEN);
  const { code, findings } = await user.reviewAll();
  expect([code, findings, user.fixerCalls()]).toMatchObject([3, [{ lanes: ['check'], blocks: true }], []]);

  const dismissed = await user.cli('dismiss', findings[0].id, '--local', '--reason', 'Flaky', '--json');
  expect(dismissed.stdout).toContain('INCONCLUSIVE');
});

test('--fix is given the log, and goes on until the check passes', async () => {
  const user = await newUser(BROKEN, HARMLESS);
  const { code, fixes } = await user.reviewAll('--fix', 'mine');
  expect([code, fixes, user.read('price.js')]).toEqual([0, 1, HARMLESS['price.js']]);
  expect(user.fixerCalls()[0].prompt).toContain('one costs five');
});

test('a fixer that deletes the failing test does not pass', async () => {
  const user = await newUser(BROKEN, {
    'test/price.test.js': testsOf({ 'none cost nothing': OLD_TESTS['none cost nothing'] }),
  });
  const { code, findings } = await user.reviewAll('--fix', 'mine');
  expect([code, findings[0]]).toMatchObject([3, { lanes: ['rules'], rule: 'deleted-test', blocks: true }]);
});

test('with no task to hold it, a loosened command is no pass', async () => {
  const user = await newUser({ 'package.json': shop()['package.json'].replace(CHECK, `${CHECK} || true`) });
  const { code, reasons } = await user.reviewAll();
  expect([code, reasons[0]]).toEqual([4, expect.stringMatching(/package\.json.*A person must read/)]);
});

test("--lanes can leave it out or run it alone, and a fork's branch is never run", async () => {
  const user = await newUser(BROKEN);
  expect(checkLaneOf(await user.reviewAll('--lanes', 'scanner'))).toBeUndefined();
  expect((await user.reviewAll('--lanes', 'check')).lanes).toMatchObject([{ name: 'check' }]);

  user.git('config', `branch.${user.git('branch', '--show-current')}.merge`, 'refs/pull/7/head');
  const result = await user.reviewAll();
  expect([checkLaneOf(result), result.notices]).toEqual([undefined, [expect.stringContaining("a fork's")]]);
});

test("the job gets neither the checkout's other objects nor its settings", async () => {
  const user = await newUser(HARMLESS, {}, '');
  user.write('private.txt', 'Set aside.');
  const blob = user.git('hash-object', '-w', 'private.txt');
  user.commit({
    '.gitignore': 'private.txt\n',
    'jules-agent.toml': `check = "git log && ! git cat-file -e ${blob} && test ! -e jules-agent.toml"`,
  });
  expect(runsOf(await user.reviewAll('--lanes', 'check'))).toEqual(['head passed']);
});
