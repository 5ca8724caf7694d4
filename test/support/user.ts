import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import which from 'which';
import { defaultScript } from '../../local/sandbox/scripts.ts';
import { putFile } from './files.ts';
import { PROGRAM } from './program.ts';
import { startWorld, until } from './world.ts';

export { until };

/** Between two reads of a task, which cost the host more than most of its steps. */
const PAUSE_MS = 80;
export const KEY = { enter: '\r', escape: '\x1b', ctrlC: '\x03', down: '\x1b[B', right: '\x1b[C' };
/** The terminal comes from util-linux's `script`. */
export const hasTerminal = process.platform === 'linux';

/** A backend that hands its call to the test, and does as the test answers. */
const BACKEND = `#!${process.execPath}
const { readFileSync, writeFileSync } = require('node:fs');
const args = process.argv.slice(2);
const call = { name: require('node:path').basename(process.argv[1]), args, prompt: readFileSync(0, 'utf8') };
const socket = require('node:net').connect(process.env.HOME + '/backend.sock').end(JSON.stringify(call));
require('node:stream/consumers').json(socket).then(({ stdout, stderr = '', code = 0 }) => {
  const file = args.indexOf('--output-last-message') + 1;
  if (file && !code) writeFileSync(args[file], stdout);
  else process.stdout.write(stdout);
  process.stderr.write(stderr);
  process.exitCode = code;
});
`;
const PHASES = {
  clarify: /^A request is about/,
  plan: /^Plan a request/,
  judge: /waits for approval/,
  reply: /waits for an answer/,
};

export const onePlan = (title) => ({ strategy: 'single_session', tasks: [{ title }] });
export const planOf = (...tasks) => ({ strategy: 'sequential_subtasks', tasks });

/** Returns a function that makes a user with a repository of their own, in a world that the whole file shares. */
export function usersOfOneWorld(options = {}) {
  let world;
  let made = 0;
  beforeAll(async () => {
    world = await startWorld({ settings: { max_sessions: 50 }, secondMs: 500, ...options });
  });
  afterAll(() => world.close());
  return async ({ name = `example/shop-${++made}`, ...rest } = {}) => {
    const user = await createUser(world, name, rest);
    onTestFinished(user.leave);
    return user;
  };
}

/** Somebody in a clone of a new repository, whose environment holds the sandbox's keys and endpoints and nothing else. */
async function createUser(world, name, { ownHost = false } = {}) {
  const { sandbox } = world;
  const home = mkdtempSync(join(tmpdir(), 'jules-agent-user-'));
  const [bin, cwd] = [join(home, 'bin'), join(home, 'clone')];
  const repo = sandbox.github.createRepo(name);
  repo.ci = () => ({ conclusion: 'success' });
  sandbox.jules.script = defaultScript;
  const env = {
    HOME: home,
    PATH: bin,
    TERM: 'xterm-256color',
    JULES_AGENT_HOME: ownHost ? join(home, 'data') : world.folder,
    JULES_API_KEY: sandbox.keys.jules_api_key,
    GITHUB_TOKEN: sandbox.keys.github_token,
    GITHUB_API_URL: sandbox.githubUrl,
  };
  const children = [];

  const write = (path, text, mode = 0o600) => putFile(path, text, mode);

  function launch(program, args, { env: more, ...options } = {}) {
    const child = spawn(program, args, { cwd, env: { ...env, ...more }, ...options });
    children.push(child);
    const result = { child, stdout: '', stderr: '', code: undefined };
    for (const stream of ['stdout', 'stderr'])
      child[stream].setEncoding('utf8').on('data', (text) => {
        result[stream] += text;
      });
    result.done = once(child, 'close').then(([code]) => ({ stdout: result.stdout, stderr: result.stderr, code }));
    return result;
  }

  const server = createServer({ allowHalfOpen: true }, (socket) => {
    let received = '';
    socket.setEncoding('utf8').on('error', () => {});
    socket.on('data', (text) => {
      received += text;
    });
    socket.on('end', async () => {
      const call = JSON.parse(received);
      call.phase = Object.keys(PHASES).find((phase) => PHASES[phase].test(call.prompt.slice(0, 100))) ?? 'review';
      user.calls.push(call);
      const given = user.answers[call.phase];
      const answer = typeof given === 'function' ? await given(call) : given;
      const document = call.name === 'claude' ? { structured_output: answer } : answer;
      socket.end(JSON.stringify('stdout' in answer ? answer : { stdout: JSON.stringify(document) }));
    });
  });
  await once(server.listen(join(home, 'backend.sock')), 'listening');

  const api = (method, path, body) => world.call(method, `/v1/repos/${name}${path}`, body);
  const user = {
    world,
    sandbox,
    repo,
    home,
    cwd,
    env,
    api,
    calls: [],
    /** By phase: what a backend answers, or `{ stdout, stderr, code }`, or a function that gives either. */
    answers: {
      clarify: { has_questions: false, questions: [] },
      plan: onePlan('The planned task'),
      judge: { suggestion: 'Go ahead.', explanation: 'It fits.', approval_recommended: true },
      reply: { suggestion: 'Use SQLite.', explanation: 'It is simplest.' },
      review: { status: 'pass', summary: 'Fine.', findings: [], next_steps: '' },
    },
    install: (...tools) => tools.map((tool) => write(join(bin, tool), BACKEND, 0o700)),
    write: (path, text) => write(join(cwd, path), text),
    writeHome: (path, text) => write(join(home, path), text),
    git: (...args) => execFileSync('git', args, { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim(),
    sessions: () => sandbox.jules.sessions.filter((session) => session.repo === repo && !session.lane),
    laneSessions: () => sandbox.jules.sessions.filter((session) => session.repo === repo && session.lane),

    start: (args, options) => launch(process.execPath, [PROGRAM, ...args], options),
    /** Runs `jules-agent` with no terminal. A last argument may give `env` and `input`. */
    cli(...args) {
      const { input = '', ...options } = typeof args.at(-1) === 'object' ? args.pop() : {};
      const { child, done } = user.start(args, options);
      child.stdin.on('error', () => {}).end(input);
      return done;
    },
    /** The standard output of a command that must succeed. */
    async ok(...args) {
      const { code, stdout, stderr } = await user.cli(...args);
      if (code !== 0) throw new Error(`jules-agent ${args.join(' ')} exited with ${code}:\n${stdout}${stderr}`);
      return stdout;
    },
    json: async (...args) => JSON.parse(await user.ok(...args, '--json')),

    /** Runs `jules-agent` on a terminal of 80 by 24. Given a file, its standard output goes there. */
    terminal(args, more, file) {
      const line = [process.execPath, PROGRAM, ...args].map((arg) => `'${arg.replaceAll("'", "'\\''")}'`).join(' ');
      const command = `${which.sync('stty')} cols 80 rows 24; exec ${line}${file ? ` >'${file}'` : ''}`;
      const running = launch(which.sync('script'), ['-qefc', command, '/dev/null'], {
        env: { SHELL: '/bin/sh', ...more },
      });
      let read = 0;
      const unread = () => stripVTControlCharacters(running.stdout.slice(read)).replace(/[\s│]+/g, ' ');
      return {
        done: running.done,
        /** Waits until the text or pattern has been drawn since the last keys were typed, then types these. */
        async on(text, keys) {
          await until(
            () => (text instanceof RegExp ? text.test(unread()) : unread().includes(text)),
            () => `"${text}" in: ${unread().slice(-3000)}`,
          );
          if (keys === undefined) return;
          read = running.stdout.length;
          running.child.stdin.write(keys);
        },
      };
    },

    /** Starts a run by the API, which is quicker where `run` is not what is tested. Returns its first task's id. */
    async seed(policy = {}, plan = onePlan('Add a note')) {
      const body = { idempotency_key: crypto.randomUUID(), request: 'Add a note', plan };
      const run = await world.call('POST', `/v1/overrides/${name}/runs`, {
        ...body,
        policy: { review_lanes: ['correctness'], ...policy },
      });
      const id = `${run.id}:TASK-001`;
      await user.reaches(id, (task) => task.jules);
      return id;
    },
    task: (id) => api('GET', `/tasks/${id}`),
    runs: async () => (await api('GET', '/runs?all=true')).runs,
    reaches: (id, wanted) =>
      until(
        async () => {
          const task = await user.task(id);
          return (typeof wanted === 'string' ? task.status === wanted : wanted(task)) ? task : sleep(PAUSE_MS);
        },
        async () => `${id} to reach ${wanted}: ${JSON.stringify(await user.task(id))}`,
      ),

    /** Leaves no task polling in the shared world. */
    async leave() {
      for (const child of children) child.kill('SIGKILL');
      if (ownHost) await user.cli('serve', '--stop');
      else for (const run of await user.runs()) await world.request('DELETE', `/v1/repos/${name}/runs/${run.id}`);
      server.close();
      rmSync(home, { recursive: true, force: true });
    },
  };

  const settings = Object.entries(world.settings).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
  user.settings = settings.join('');
  user.writeHome('.jules-agent.toml', user.settings);
  mkdirSync(bin);
  mkdirSync(cwd);
  symlinkSync(which.sync('git'), join(bin, 'git'));
  const origin = `${sandbox.githubUrl}/${name}.git`;
  user.writeHome('.gitconfig', `[url "${repo.dir}"]\n\tinsteadOf = ${origin}\n`);
  user.git('clone', origin, '.');
  // The sandbox refuses pushes, which it would not notice. Only git itself looks for the branch that `merge` deletes.
  user.allowPushes = () => user.git('-C', repo.dir, 'config', '--unset', 'receive.hideRefs');
  return user;
}

/** The id of the task that `run`, `next` or `retry` reports. */
export const taskIn = (output) => /run_\d+_\d+:TASK-\d+/.exec(output)[0];
export const runOf = (task) => task.split(':')[0];

/** Matches a command that failed, and said this. */
export const failure = (text) => ({ code: 1, stderr: expect.stringContaining(text) });
