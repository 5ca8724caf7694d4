import { expect, test } from 'vitest';
import { UNTOUCHED, withBrokenHome } from '../../support/broken-home.ts';
import { PROGRAM } from '../../support/program.ts';

test('the demo takes a request to two merges, apart from the settings and files of its user', async () => {
  const { start, files } = await withBrokenHome();
  const demo = start(process.execPath, [PROGRAM, 'demo']);

  const { exitCode, stdout, stderr } = await demo;

  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: '' });
  expect(stdout).toMatch(/^The agent, GitHub and the planner are simulated/);
  expect(stdout.match(/^(FAIL|PASS|Fix|Merge)\b/gm)).toEqual(['FAIL', 'Fix', 'PASS', 'Merge', 'PASS', 'Merge']);
  expect(stdout).toContain('security refused. The scanner covers security.');
  expect(stdout).toContain('cart.js:6, from correctness and quality, relocated');
  expect(stdout).toContain('come to $5.');
  expect(stdout).toContain('$50.00 less 10% is $45.00');
  expect(await files()).toEqual(UNTOUCHED);
});

test('an interrupted demo cleans up', async () => {
  const { start, files } = await withBrokenHome();
  const demo = start(process.execPath, [PROGRAM, 'demo']);

  demo.stdout.on('data', (text) => String(text).includes('Request') && demo.kill('SIGINT'));

  expect((await demo).exitCode).toBe(130);
  expect(await files()).toEqual(UNTOUCHED);
});
