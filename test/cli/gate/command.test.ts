import { expect, test } from 'vitest';
import { block } from '../../support/findings.ts';
import { BUG, BUGGY, bug } from '../../support/reviewing.ts';
import { usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld();

test('`gate` exits with the verdict', async () => {
  const user = await newUser();
  user.write('count.js', BUGGY);
  const gate = (finding) =>
    user.cli('gate', '--format', 'markdown', '--report', user.writeHome('report.md', block({ findings: [finding] })));

  expect(await gate(bug())).toMatchObject({ code: 3, stdout: expect.stringContaining(BUG) });
  expect((await gate(bug({ quote: 'return 0;' }))).code).toBe(4);
  expect((await gate(bug({ severity: 'low' }))).code).toBe(0);
  expect(await user.cli('gate')).toMatchObject({ code: 2, stderr: expect.stringContaining('--report') });
});

test('`gate` does not pass a report that objects outside its findings', async () => {
  const user = await newUser();
  user.write('count.js', BUGGY);
  const reports = [
    `I could not review this, the checkout failed.\n${block({ findings: [] })}`,
    `count.js:2 has a critical defect.\n${block({ findings: [] })}`,
    block({ status: 'changes_requested', findings: [] }),
    block({ blockers: [bug({ severity: 'critical' })], findings: [bug({ severity: 'low' })] }),
  ];
  const flags = reports.flatMap((text, n) => ['--report', user.writeHome(`${n}.md`, text)]);

  const { code, stdout } = await user.cli('gate', '--json', ...flags);

  expect(code).toBe(4);
  expect(JSON.parse(stdout).lanes.map(({ outcome }) => outcome)).toEqual(reports.map(() => 'FAILED'));
});

test.each(['--tool', '--review-tool'])('`gate` refuses %s, which it would not run', async (flag) => {
  const user = await newUser();

  expect(await user.cli('gate', '--scan', flag, 'claude')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/runs no backend.*--report/),
  });
});
