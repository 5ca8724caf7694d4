import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import { onTestFinished, vi } from 'vitest';
import { putFile } from '../../support/files.ts';
import { binOf, CACHE } from './install.ts';
import { startModel } from './model.ts';
import { TOOLS } from './tools.ts';

/** Whether `npm run test:tools` was asked for this tool. */
export const isChosen = (name) => process.env.TOOLS.split(',').includes(name);

const write = (path, content) => putFile(path, typeof content === 'string' ? content : JSON.stringify(content), 0o755);

/** A daemon leaves its process group but keeps its environment, which only Linux shows. */
export function processesWith(variable) {
  const environmentOf = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0');
    } catch {
      return [];
    }
  };
  const pids = existsSync('/proc') ? readdirSync('/proc').filter(Number) : [];
  return pids.filter((pid) => environmentOf(pid).includes(variable));
}

/**
 * One test's real tool, signed in to a scripted model, with a home and a checkout of its own.
 * Give `options` to an adapter, or `env` to a program that starts the tool.
 */
export async function newRig(name) {
  // Not in the temporary folder: codex sets up no sandbox helper there, and lets its sandbox write there.
  const root = mkdtempSync(join(CACHE, 'run-'));
  const [home, cwd, marks] = ['home', 'checkout', 'marks'].map((folder) => join(root, folder));
  for (const folder of [home, cwd, marks]) mkdirSync(folder);
  const tool = TOOLS[name];
  const model = await startModel();
  const env = { HOME: home, XDG_CACHE_HOME: join(home, '.cache'), PWD: cwd, ...tool.env(model.url) };
  for (const [variable, value] of Object.entries(env)) vi.stubEnv(variable, value);

  const rig = {
    tool,
    model,
    home,
    cwd,
    env,
    options: { name, bin: binOf(name), cwd, timeoutSeconds: 120 },
    write: (path, content) => write(join(cwd, path), content),
    writeHome: (path, content) => write(join(home, path), content),
    has: (path) => existsSync(join(cwd, path)),
    git: (...args) =>
      execaSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.test', ...args], { cwd }).stdout,
    commit() {
      rig.git('add', '--all');
      rig.git('commit', '--allow-empty', '--message', 'Change');
      return rig.git('rev-parse', 'HEAD');
    },
    /** A file for a hook or a server to touch. `marks` lists those that exist. */
    mark: (label) => join(marks, label),
    marks: () => readdirSync(marks).sort(),
    running: () => processesWith(`HOME=${home}`),
    /** Starts the tool without our adapter. The prompt comes from a file, which every tool reads. */
    runBare(args, prompt = '') {
      const file = join(root, 'prompt');
      write(file, prompt);
      const line = ['-c', 'exec "$@" <"$0"', file, binOf(name), ...args];
      return execa('sh', line, { cwd, timeout: 120_000, killSignal: 'SIGKILL' });
    },
  };
  onTestFinished(() => {
    execaSync('sh', ['-c', 'kill -9 "$@"', 'sh', ...rig.running()], { reject: false });
    model.close();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  });

  rig.git('init');
  await tool.setUp?.(rig);
  return rig;
}
