import { expect, test } from 'vitest';
import { byTitle } from '../../support/by-title.ts';
import { failure, until, usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld();

test('`run` in a clone reaches a merge with auto_merge and no further command, on a host that it starts', async () => {
  const user = await newUser({ ownHost: true });
  user.write('jules-agent.toml', 'auto_merge = true\n');
  const { code, stderr } = await user.cli('run', '--no-confirm', 'Add a note');
  expect(code).toBe(0);
  expect(stderr).toMatch(/the request is one task/);
  expect(stderr).toMatch(/Started the embedded host/);

  await until(() => user.repo.pulls[0]?.state === 'merged');
  expect(user.repo.read('main', `notes/${user.sessions()[0].id}.md`)).toBe('First version.\n');
  expect(user.laneSessions()).toHaveLength(3);
  await user.ok('serve', '--stop');
  expect(JSON.parse((await user.cli('serve', '--status', '--json')).stdout)).toMatchObject({ running: false });
});

test('`run` reads a long request from standard input or a file, and starts from the branch that is checked out', async () => {
  const user = await newUser();
  user.sandbox.jules.script = byTitle;
  user.repo.commit('develop', { 'b.md': 'B\n' });
  user.git('fetch');
  user.git('switch', 'develop');
  user.write('jules-agent.toml', 'auto_plan_approval = false\nautomation_mode = "AUTOMATION_MODE_UNSPECIFIED"\n');
  const request = `Work on "this" $(and) \`that\`\n\n${'Détail. '.repeat(2000).trim()}`;
  const file = user.write('request.md', `\ufeff${request.replaceAll('\n', '\r\n')}\r\n`);

  await user.ok('run', '-', '--no-confirm', { input: request });
  await user.ok(
    '--file',
    file,
    '--no-confirm',
    '--base=main',
    '--auto-plan-approval',
    '--automation-mode=AUTO_CREATE_PR',
  );
  const [piped, filed] = user.sessions();
  expect(piped.prompt).toContain(request);
  expect(filed.prompt).toBe(piped.prompt);
  expect([piped.branch, piped.request.requirePlanApproval, piped.request.automationMode === 'AUTO_CREATE_PR']).toEqual([
    'develop',
    true,
    false,
  ]);
  expect([filed.branch, Boolean(filed.request.requirePlanApproval), filed.request.automationMode]).toEqual([
    'main',
    false,
    'AUTO_CREATE_PR',
  ]);
  expect(await user.cli('show', 'TASK-001')).toMatchObject(failure('ambiguous'));

  const piping = user.start(['status']);
  piping.child.stdout.destroy();
  expect(await piping.done).toMatchObject({ code: 0, stderr: '' });
});
