import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../../cli/service/client.ts';
import { hostStatus, stopHost } from '../../cli/service/serve.ts';
import { Settings } from '../../shared/settings/settings.ts';
import { newFolder } from '../support/files.ts';
import { eventually, smallHost } from '../support/small-stack.ts';

const READ = ['GET /v1/repos/{owner}/{name}/tasks/{task}', { owner: 'o', name: 'n', task: 't' }, {}];
const ok = () => ({ statusCode: 200, body: '{}' });

function machine(home = newFolder()) {
  const notices = [];
  const config = (keys = {}) => ({ values: {}, settings: Settings.parse({}), keys, home });
  onTestFinished(() => stopHost(config()));
  return {
    notices,
    config,
    connectWith: (keys) => connect(config(keys), { onNotice: (text) => notices.push(text) }),
    pid: async () => (await hostStatus(config())).pid,
  };
}

test('ten callers at once start one host, which gets no key in its environment, and stops when told', async () => {
  vi.stubEnv('JULES_API_KEY', 'planted-key');
  onTestFinished(() => void vi.unstubAllEnvs());
  const { connectWith, config, notices, pid } = machine();

  const clients = await Promise.all(Array.from({ length: 10 }, () => connectWith({ jules_api_key: 'planted-key' })));

  for (const client of clients) expect(await client.call('GET /v1/service', {}, {})).toMatchObject({ embedded: true });
  expect(notices).toEqual([expect.stringContaining(`background (pid ${await pid()})`)]);
  if (process.platform === 'linux')
    expect(readFileSync(`/proc/${await pid()}/environ`, 'utf8')).not.toContain('planted-key');
  expect([await stopHost(config()), await stopHost(config()), await pid()]).toEqual([true, false, null]);
});

test('a host that was killed is started again, and an idle one gives way to other keys', async () => {
  const { connectWith, pid } = machine();
  const client = await connectWith({ jules_api_key: 'first' });
  const killed = await pid();
  process.kill(killed, 'SIGKILL');

  await client.call('GET /v1/service', {}, {});
  const second = await pid();
  await connectWith({ jules_api_key: 'other' });

  expect(new Set([killed, second, await pid(), null]).size).toBe(4);
});

test('a host takes the keys that it lacks, and refuses others by name', async () => {
  const { host, folder } = await smallHost({ handlers: { api: ok } });
  const { connectWith } = machine(folder);
  const before = host.runtimeOf('api');

  await (await connectWith({ github_token: 'planted' })).call(...READ);

  expect(host.runtimeOf('api')).not.toBe(before);
  const error = await connectWith({ github_token: 'other' }).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'host_differs', message: expect.stringMatching(/github_token.*serve --stop/) });
  expect(error.message).not.toContain('planted');
});

test("a call never runs on a host that replaced the caller's with other keys", async () => {
  const first = await smallHost({ keys: { github_token: 'mine' } });
  const client = await machine(first.folder).connectWith({ github_token: 'mine' });
  await first.host.close();
  const api = vi.fn(ok);
  await smallHost({ folder: first.folder, keys: { github_token: 'theirs' }, handlers: { api } });

  await expect(client.call(...READ)).rejects.toMatchObject({ code: 'host_differs' });
  expect(api).not.toHaveBeenCalled();
});

test('a background host stays while it has work, then leaves', async () => {
  const { host } = await smallHost({ idleMs: 200 });
  const isActive = vi.spyOn(host, 'isActive').mockResolvedValue(true);
  await eventually(() => expect(isActive.mock.calls.length).toBeGreaterThan(1));
  expect(existsSync(host.socketPath)).toBe(true);

  isActive.mockResolvedValue(false);
  await host.closed;
  expect(existsSync(host.socketPath)).toBe(false);
});

test('a background host with triggers stays, and goes on looking', async () => {
  const settings = Settings.parse({ poll_seconds: 50, triggers: { repositories: ['o/n'] } });
  const advance = vi.fn();
  const { host } = await smallHost({ idleMs: 20, settings, handlers: { advance } });
  vi.spyOn(host, 'isActive').mockResolvedValue(false);

  await eventually(() => expect(advance.mock.calls.filter(([round]) => round.onlyTriggers).length).toBeGreaterThan(5));
  expect(existsSync(host.socketPath)).toBe(true);
});

test('a background host that nobody can reach any more frees its folder', async () => {
  const { host, folder } = await smallHost({ idleMs: 200 });
  vi.spyOn(host, 'isActive').mockResolvedValue(true);
  rmSync(join(folder, 'api.sock'));
  await host.closed;
  await expect(smallHost({ folder })).resolves.toBeDefined();
});
