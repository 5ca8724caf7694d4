import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { remove } from '../../runner/folders.ts';
import { openMirrors } from '../../runner/git/mirror.ts';
import { runJob } from '../../runner/job/job.ts';
import { openSessions } from '../../runner/job/session.ts';
import { secretsOf } from '../../runner/secrets.ts';
import { unpackChange } from '../../shared/agents/packed-change.ts';
import { Settings } from '../../shared/settings/settings.ts';
import { testSandbox } from './sandbox.ts';

/** One session on a repository of the sandbox, with no service. Each job's agent is a shell script. */
export async function testSession(files, { env = {}, settings = {} } = {}) {
  const { sandbox, repo } = await testSandbox(files);
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'jules-agent-test-')));
  onTestFinished(() => remove(folder).catch(() => remove(folder)));
  const mirrors = openMirrors(join(folder, 'mirrors'));
  const sessions = openSessions(folder, () => {});
  const progress = [];
  let number = 0;

  /** Gives the result, with its change unpacked and `files` as what each path became. */
  async function job(script, fields = {}, { token = sandbox.keys.github_token, onLine = () => {} } = {}) {
    const agents = {
      mine: { command: ['sh', '-ec', script], env: Object.keys(env).filter((name) => name !== 'HOME') },
    };
    const machine = {
      settings: Settings.parse({ agents, sandbox: false, ...settings }),
      env: { PATH: process.env.PATH, ...env },
      hidden: [],
    };
    const order = {
      ...{ id: `s.${++number}`, lease: 'lease', session: 's', number, agent: 'mine', kind: 'code', minutes: 1 },
      ...{ repo: repo.name, clone_url: repo.cloneUrl, base: 'main', branch: 'work', merges_base: false, pushed: 0 },
      ...{ may_merge_base: true, prompt: 'Do it.', brief: 'Do it.', ...fields },
    };
    const control = new AbortController();
    const onProgress = (line) => {
      progress.push(line);
      onLine(line, control);
    };
    const workshop = { machine, mirrors, sessions, secrets: secretsOf(machine), token };
    const result = await runJob(workshop, order, { signal: control.signal, onProgress });
    const change = result.change && unpackChange(result.change);
    const show = (file) => (file.deleted ? null : file.sha ? 'by sha' : Buffer.from(file.content, 'base64').toString());
    const files = change && Object.fromEntries(change.files.map((file) => [file.path, show(file)]));
    return { ...result, words: result.words?.trim(), change, files };
  }

  return { sandbox, repo, folder, job, progress, sessions, clone: join(folder, 'sessions/s/clone') };
}
