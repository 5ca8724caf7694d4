import { afterEach, expect, it, vi } from 'vitest';
import { cron } from '../../cli/commands/advance.ts';
import { aRun, aTask, fakeContext } from './fakes.ts';

const tool = vi.hoisted(() => ({ installed: true, ask: vi.fn() }));
vi.mock('../../cli/backends/index.ts', () => ({
  isInstalled: () => tool.installed,
  backend: ({ name }) => ({ name, ask: tool.ask }),
}));
afterEach(() => {
  process.exitCode = 0;
  tool.installed = true;
  tool.ask.mockReset();
});

async function cronOver(needs, options = {}) {
  const tasks = needs.map(({ kind }, at) => aTask({ id: `T${at}`, [kind]: { id: `id${at}`, text: '?' } }));
  const listed = needs.map((need, at) => ({ task: `run_20260105_001:T${at}`, id: `id${at}`, ...need }));
  const answers = { 'GET needs': () => ({ needs: listed, cursor: null }), ...options.answers };
  const { ctx, writes } = fakeContext([aRun(tasks)], { say() {}, note() {} }, { ...options, answers });
  await cron(ctx);
  return writes.slice(1);
}

it('goes on after a backend fails, binds each answer to its plan, and exits 1', async () => {
  tool.ask
    .mockRejectedValueOnce(new Error('codex failed'))
    .mockResolvedValueOnce({ approve: true, suggestion: 'Fine' })
    .mockResolvedValueOnce({ approve: false, suggestion: 'Drop step 2' });
  expect(await cronOver([{ kind: 'plan' }, { kind: 'plan' }, { kind: 'plan' }])).toMatchObject([
    { key: 'POST approve', plan_id: 'id1', advisor: 'codex' },
    { key: 'POST send', about: 'id2', message: 'Drop step 2', advisor: 'codex' },
    { key: 'POST advance', auto_plan_approval: undefined },
  ]);
  expect(process.exitCode).toBe(1);
});

it('answers a question only when that is allowed and not capped, and skips a stale one', async () => {
  tool.ask.mockResolvedValue({ suggestion: 'Yes' });
  const stale = () => Promise.reject(Object.assign(new Error('Moved on'), { status: 409 }));
  const needs = [{}, { automatic: true, capped: true }, { automatic: true }].map((need) => ({
    kind: 'question',
    ...need,
  }));
  const writes = await cronOver(needs, { answers: { 'POST send': stale } });
  expect(writes).toMatchObject([{ about: 'id2' }, { key: 'POST advance' }]);
  expect(process.exitCode).toBe(0);
});

it('leaves plans to the service when there is no backend, and skips the review by the override route', async () => {
  tool.installed = false;
  expect(await cronOver([{ kind: 'plan' }], { flags: { skip_review: true, auto_merge: true } })).toMatchObject([
    { route: 'POST /v1/overrides/{owner}/{name}/advance', auto_plan_approval: true, auto_merge: true },
  ]);
});
