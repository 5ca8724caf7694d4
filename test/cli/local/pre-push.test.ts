import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import which from 'which';
import { INJECTION, SAFE, workLocally } from '../../support/local-work.ts';
import { inProject, installProgram } from '../../support/program.ts';
import { usersOfOneWorld } from '../../support/user.ts';

const anyUser = usersOfOneWorld();

test('the pre-push recipe stops a push for what is in it, and for nothing else', async () => {
  const user = workLocally(await anyUser());
  installProgram(user.env.PATH);
  symlinkSync(which.sync('sed'), join(user.env.PATH, 'sed'));
  cpSync(inProject('docs/pre-push'), join(user.cwd, '.git/hooks/pre-push'));
  user.git('init', '--bare', '../remote');
  user.git('remote', 'add', 'origin', '../remote');
  function push(...args) {
    try {
      user.git('push', 'origin', ...args);
      return 'pushed';
    } catch (error) {
      return error.stdout + error.stderr;
    }
  }

  user.commit({ 'old.js': INJECTION });
  expect(push('main')).toContain('old.js:2');
  expect(push('--no-verify', 'main')).toBe('pushed');

  user.git('checkout', '-b', 'work');
  user.commit({ 'new.js': INJECTION });
  user.git('checkout', 'main');
  const refusal = push('work');
  expect(refusal).toContain('new.js:2');
  expect(refusal).toContain('1 blocking finding');
  await user.ok('dismiss', /(f-\w+) \(new\.js/.exec(refusal)[1], '--reason', 'Only admins reach it');
  expect(push('work')).toBe('pushed');

  user.commit({ 'safe.js': SAFE, 'AGENTS.md': 'Be brief.\n' });
  user.write('untracked.js', INJECTION);
  expect(push('main')).toBe('pushed');

  user.git('commit', '--allow-empty', '--message', 'Nothing');
  expect([push('main'), push('main:copy'), push(':work')]).toEqual(['pushed', 'pushed', 'pushed']);
});
