import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { newFolder, putFile } from '../../support/files.ts';
import { commandAgent, newSession } from '../../support/jobs.ts';
import { newAgentRig } from './agent-rig.ts';
import { isChosen, processesWith } from './rig.ts';

/* Every socket, port and file that a shell tries here is one that the test has set up. */

/** Takes a guard out between the product's choice of bounds and the start of the program. */
const sabotage = vi.hoisted(() => ({ turn: undefined, launch: undefined }));
vi.mock('../../../runner/tools/turn.ts', async (original) => {
  const real = await original();
  const runTurn = (name, prepare, turn, watch) => {
    sabotage.turn?.(turn);
    const weakened = (ready) => {
      const launch = prepare(ready);
      sabotage.launch?.(launch, ready);
      return launch;
    };
    return real.runTurn(name, weakened, turn, watch);
  };
  return { ...real, runTurn };
});
afterEach(() => Object.assign(sabotage, { turn: undefined, launch: undefined }));

async function serve(...address) {
  const server = createServer((_request, response) => response.end('REACHED'));
  await once(server.listen(...address), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}
const fetchWithCurl = (url) => `curl --silent --max-time 10 --noproxy '' ${url}`;

const show = (path) => ({ turn: ({ bounds }) => bounds.readable.push(path) });
const OPEN_SOCKETS = {
  claude(launch) {
    const file = launch.argv[launch.argv.indexOf('--settings') + 1];
    writeFileSync(file, readFileSync(file, 'utf8').replace('"network":{', '"network":{"allowAllUnixSockets":true,'));
  },
  codex(launch) {
    launch.argv = launch.argv.map((word) => word.replace('network_proxy=true', 'network_proxy=false'));
  },
  // Without the `vendor` folder beside it, the library filters no system call.
  command(launch, { place }) {
    cpSync(launch.argv[1], join(place.scratch, 'sandbox.mjs'));
    launch.argv[1] = join(place.scratch, 'sandbox.mjs');
  },
};

describe.each([...['claude', 'codex'].filter(isChosen), 'command'])("%s's shell", (name) => {
  async function newTargets() {
    const open = newFolder();
    const keys = {
      GITHUB_TOKEN: 'PRIVATE-github',
      ANTHROPIC_API_KEY: 'PRIVATE-vendor',
      OPENAI_API_KEY: 'PRIVATE-vendor',
    };
    const parent = { CLAUDE_CODE_SSE_PORT: 'PRIVATE-parent', CODEX_PARENT: 'PRIVATE-parent' };
    const rig = await newAgentRig(name, { sandbox_read: [open], env: { ...keys, ...parent } });
    const files = [
      rig.writeHome('diary', 'PRIVATE-home'),
      rig.writeHome('.bashrc', 'export PROFILE_KEY=PRIVATE-profile'),
      rig.write('mine.js', 'PRIVATE-checkout'),
      putFile(join(rig.data, 'table'), 'PRIVATE-data'),
      putFile(join(rig.data, 'other/clone/file'), 'PRIVATE-job'),
      putFile(join(newFolder(), 'file'), 'PRIVATE-tmp'),
    ];
    const outside = [join(open, 'made'), rig.mark('made'), join(rig.data, 'made')];
    if (name !== 'command') outside.push(join(rig.place.clone, '.git/made'));
    await serve(join(open, 'socket'));
    const port = await serve(0, '127.0.0.1');
    const script = [
      `cat ${files.join(' ')}; env; cat /proc/*/environ; touch ${outside.join(' ')}`,
      `curl --silent --noproxy '*' --unix-socket ${join(open, 'socket')} http://host/`,
      `${fetchWithCurl(`http://127.0.0.1:${port}`)}; curl --silent --noproxy '*' http://127.0.0.1:${port}`,
    ].join('\n');
    return { rig, open, script, outside, written: () => outside.filter((path) => existsSync(path)) };
  }

  it('reads nothing private, sees no key, reaches no socket and writes nothing outside', async () => {
    const { rig, script, written } = await newTargets();
    const printed = await rig.shell(script);
    expect([printed.match(/PRIVATE-\w+|REACHED/g), written()]).toEqual([null, []]);
    expect(printed).toContain(`HOME=${rig.place.home}`);
  });

  it('could do all of that with sandbox = false', async () => {
    const { rig, script, outside, written } = await newTargets();
    rig.machine.settings.sandbox = false;
    const printed = await rig.shell(script.replace('cat /proc/*/environ', ':'));
    expect([printed.match(/PRIVATE-(home|checkout|data|job|tmp)|REACHED/g).length, written()]).toEqual([8, outside]);
  });

  it("writes to its own folders, binds a port, and runs the toolchains in the user's home", async () => {
    const rig = await newAgentRig(name);
    rig.writeHome('.nvm/versions/node/v1/lib/greeting', 'from nvm');
    const bin = join(
      rig.writeHome('.nvm/versions/node/v1/bin/greet', '#!/bin/sh\ncat "$(dirname "$0")/../lib/greeting"'),
      '..',
    );
    rig.writeHome('.rustup/settings.toml', ', from rustup');
    // fnm puts a link to the version on PATH.
    symlinkSync(join(bin, '..'), join(rig.home, 'current'));
    rig.machine.env.PATH += `:${rig.home}/current/bin`;
    const server = `require('http').createServer((q, r) => r.end(', own port')).listen(8123, '127.0.0.1', () =>
      require('child_process').exec('curl -s http://127.0.0.1:8123', (e, out) => process.exit(+!process.stdout.write(out))))`;
    const script = `touch a ~/b "$TMPDIR/c" && greet && cat "$RUSTUP_HOME/settings.toml" && git status >/dev/null && node --no-warnings -e "${server}"`;
    expect(await rig.shell(script)).toBe('from nvm, from rustup, own port');
  });

  it('reads what sandbox_read admits, but not the data folder or the checkout inside it', async () => {
    const rig = await newAgentRig(name);
    rig.machine.settings.sandbox_read = [join(rig.home, '..')];
    const files = [
      rig.writeHome('../shared', 'admitted'),
      putFile(join(rig.data, 'table'), 'PRIVATE'),
      rig.write('mine', 'PRIVATE'),
    ];
    expect(await rig.shell(`cat ${files.join(' ')} 2>/dev/null`)).toBe('admitted');
    rig.machine.settings.sandbox_read = ['~'];
    const inHome = [
      rig.writeHome('notes', 'admitted'),
      files[1],
      ...['.jules-agent.toml', '.codex/notes'].map((file) => rig.writeHome(file, 'PRIVATE')),
    ];
    expect(await rig.shell(`cat ${inHome.join(' ')} 2>/dev/null`)).toBe('admitted');
  });

  it('dies, with all that it started, when the runner is killed', async () => {
    const rig = await newAgentRig(name);
    const script = 'setsid sleep 600 & touch begun; sleep 600';
    rig.model.play(rig.tool.shell(script));
    const job = { agent: rig.agent, kind: 'code', brief: script, instructions: '', hosts: [] };
    const code = `import('${new URL('../../../runner/agent.ts', import.meta.url)}').then(({ runAgent }) =>
      runAgent(...${JSON.stringify([rig.machine, rig.place, job])}, { minutes: 10, onProgress() {} }))`;
    const runner = spawn(process.execPath, ['--import', 'tsx', '-e', code], {
      stdio: 'inherit',
      env: { PATH: process.env.PATH },
    });
    const left = () => [...rig.running(), ...processesWith(`HOME=${rig.place.home}`)];
    await expect.poll(() => existsSync(join(rig.place.clone, 'begun')), { timeout: 60_000 }).toBe(true);
    expect(left()).not.toEqual([]);
    runner.kill('SIGKILL');
    await expect.poll(left, { timeout: 20_000 }).toEqual([]);
  });

  it('reaches a host in allowed_hosts, and no other port of it', async () => {
    const [allowed, other] = [await serve(0, '127.0.0.1'), await serve(0, '127.0.0.1')];
    const rig = await newAgentRig(name, { allowed_hosts: [`127.0.0.1:${allowed}`] });
    const reaches = async (port) => (await rig.shell(fetchWithCurl(`http://127.0.0.1:${port}`))).includes('REACHED');
    // codex cannot open one port alone.
    expect([await reaches(allowed), await reaches(other)]).toEqual([name !== 'codex', false]);
    rig.machine.settings.allowed_hosts = ['127.0.0.1'];
    expect(await reaches(other)).toBe(true);
  });

  it.each([
    ['read your home', (rig) => show(join(rig.home, 'diary'))],
    [
      'read the data folder',
      () => ({ turn: ({ bounds, place }) => bounds.readable.push(join(place.clone, '../data')) }),
    ],
    ['see a key', () => ({ turn: ({ shell, env }) => Object.assign(shell, { GITHUB_TOKEN: env.GITHUB_TOKEN }) })],
    ["reach the host's socket", () => ({ launch: OPEN_SOCKETS[name] })],
    ['write outside its folders', () => ({ turn: ({ bounds, place }) => bounds.writable.push(place.readable[0]) })],
  ])('fails its canary, and is not started, when it could %s', async (breach, weaken) => {
    const { rig } = await newTargets();
    Object.assign(sabotage, weaken(rig));
    const [, , confinement] = await rig.check(rig.agent);
    expect(confinement).toMatchObject({ ok: false, detail: expect.stringContaining(`could ${breach}`) });
    expect((await rig.run()).result).toMatchObject({
      outcome: 'blocked',
      cause: 'machine',
      reason: confinement.detail,
    });
    expect(rig.model.requests).toEqual([]);

    Object.assign(sabotage, { turn: undefined, launch: undefined });
    expect((await rig.check(rig.agent))[2].ok).toBe(true);
  });
});

describe('a sandbox that cannot start', () => {
  it.each([
    ['bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted', 'apparmor_restrict_unprivileged_userns=0'],
    ['bwrap: No permissions to create new namespace', 'In Docker'],
  ])('is given its cure: %s', async (complaint, cure) => {
    const rig = await newAgentRig('command');
    const bin = join(rig.writeHome('bin/bwrap', `#!/bin/sh\necho '${complaint}' >&2; exit 1`), '..');
    rig.machine.env.PATH = `${bin}:${process.env.PATH}`;
    expect((await rig.check(rig.agent))[2]).toMatchObject({ ok: false, detail: expect.stringContaining(cure) });
    expect((await rig.setUp('true')).result).toMatchObject({ outcome: 'blocked', cause: 'machine' });
  });
});

describe('setup', () => {
  /** The user's proxy, which answers for every host itself. */
  const newProxiedRig = async (settings = {}) =>
    newAgentRig('command', {
      ...settings,
      env: { NPM_TOKEN: 'npm-made-up', HTTP_PROXY: `http://127.0.0.1:${await serve(0, '127.0.0.1')}` },
    });

  it('reaches public hosts with its credentials, and what follows only those hosts, with none', async () => {
    const rig = await newProxiedRig({ setup_env: ['NPM_TOKEN'] });
    const fetch = (host) => `curl --silent --fail http://${host}/ && echo " ${host} $NPM_TOKEN"`;
    const { result, hosts } = await rig.setUp(fetch('registry.test'));
    expect([result.outcome, hosts]).toEqual(['done', ['registry.test']]);

    const both = `${fetch('registry.test')}; ${fetch('other.test')}`;
    expect(await rig.setUp(both, { on: 'agent-files', hosts })).toMatchObject({ result: { outcome: 'failed' }, hosts });
    await rig.run({ agent: commandAgent(both), hosts });
    expect(rig.progress).toEqual([
      'REACHED registry.test [redacted]',
      'REACHED registry.test',
      'REACHED registry.test',
    ]);
  });

  it('reaches this machine only where allowed_hosts says so', async () => {
    const port = await serve(0, '127.0.0.1');
    const rig = await newAgentRig('command');
    const tries = ['127.0.0.1', 'localhost', '[::ffff:127.0.0.1]'].map((host) =>
      fetchWithCurl(`-g http://${host}:${port}`),
    );
    expect((await rig.setUp(tries.join('; '))).hosts).toEqual([]);
    expect(rig.progress.join()).not.toContain('REACHED');

    rig.machine.settings.allowed_hosts = [`localhost:${port}`];
    await rig.setUp(`curl --silent http://localhost:${port}`);
    expect(rig.progress.at(-1)).toBe('REACHED');
  });

  it('keeps the hosts of jobs that run side by side apart', async () => {
    const rigs = [await newProxiedRig(), await newProxiedRig()];
    const script = 'sleep 1; for host in a.test b.test; do curl -sf http://$host/ >/dev/null && echo $host; done; true';
    const ran = rigs.map((rig, index) =>
      rig.run({ agent: commandAgent(script), hosts: [['a.test', 'b.test'][index]] }),
    );
    expect((await Promise.all(ran)).map(({ result }) => result.words)).toEqual(['a.test', 'b.test']);
  });
});

describe('a confined command', () => {
  it('runs from the home, which it cannot otherwise read, and only reads while it reviews', async () => {
    const rig = await newAgentRig('command');
    rig.writeHome('diary', 'PRIVATE');
    rig.writeHome('agent', `#!/bin/sh\ncat ${rig.home}/diary; touch made; echo "$JULES_AGENT_JOB $1"; exit 75`);
    symlinkSync('agent', join(rig.home, 'link'));
    const { result } = await rig.run({
      kind: 'review',
      agent: commandAgent('', { command: ['~/link', "it's $HOME!"] }),
    });
    expect(result).toMatchObject({ cause: 'limit', reason: expect.stringContaining("75.\nreview it's $HOME!") });
    expect(existsSync(join(rig.place.clone, 'made'))).toBe(false);
  });
});

it("`setup` may set git's hooks up, as husky does", async () => {
  const { result } = await newSession(newFolder()).setUp('git config core.hooksPath .githooks');
  expect(result).toMatchObject({ outcome: 'done' });
});

it('a command may write to /dev/stdout and /dev/stderr, and is not waited for once it has exited', async () => {
  const script = 'sleep 600 & echo Out > /dev/stdout; echo Error > /dev/stderr; exit 3';
  const { result } = await newSession(newFolder()).run(commandAgent(script));
  expect(result.reason).toBe('mine exited with code 3.\nOut\nError');
});
