import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { startSandbox } from '../../../local/sandbox/index.ts';
import { machine } from '../../support/machine.ts';
import { REPO, until } from '../../support/world.ts';
import { binOf } from './install.ts';
import { newRig } from './rig.ts';

/** Approves, unless the diff holds the project's flaw. */
export function reviewerReply(tool, { text }, { flaw } = {}) {
  if (text.includes('"tool_result"')) return { text: 'Done.' };
  const commit = /commit ([0-9a-f]{40}) of/.exec(text)[1];
  const isFirstRound = !text.includes('## Earlier findings');
  const finding = flaw && {
    ...flaw,
    end_line: flaw.line,
    severity: 'high',
    category: 'logic',
    detail: 'It is wrong.',
    fix: '',
  };
  const findings = finding && isFirstRound && text.includes('You are the correctness reviewer') ? [finding] : [];
  const fixed = [...new Set(text.match(/f-[0-9a-f]{8}(?= \[)/g))];
  const verdict = findings.length > 0 ? 'request_changes' : 'approve';
  return tool.answer({ commit, verdict, confidence: 1, clear: ['The sums'], fixed, findings });
}

/** The built CLI, with its host and runner, on a simulated GitHub whose CI is green. It has no Jules key. */
export async function startService(home, settings, variables, create = (github, name) => github.createRepo(name)) {
  const sandbox = await startSandbox();
  const repo = create(sandbox.github, REPO);
  repo.ci = () => ({ conclusion: 'success' });
  const user = machine(
    {
      settings: { github_api_url: sandbox.githubUrl, ...settings },
      keys: { github_token: sandbox.keys.github_token },
      folder: join(home, 'data'),
    },
    { variables },
  );
  const cli = (...args) => user.cli(...args, '--config', '.jules-agent.toml');
  onTestFinished(async () => {
    await cli('serve', '--stop');
    user.remove();
    await sandbox.close();
  });
  return { sandbox, repo, user, cli };
}

/**
 * Takes a request to its merge through the built CLI, with the real tool confined and no Jules key.
 * `project.first` and `project.fix` are the shell commands of the two coding jobs, and `project.tests` runs after each.
 */
export async function runWholeLoop(name, project) {
  const { model, tool, env, home } = await newRig(name);
  const settings = { agents: { [name]: { program: binOf(name) } }, ...project.settings };
  const { sandbox, repo, user, cli } = await startService(
    home,
    settings,
    { ...env, ...project.variables },
    project.create,
  );

  const job = (command, text) => [tool.shell(command), tool.shell(project.tests), { text }];
  const coding = [...job(project.first, 'I added it.'), ...job(project.fix, 'I mended it.')];
  const asked = [];
  model.play((request) => {
    if (/You are the \S+ reviewer/.test(request.text)) return reviewerReply(tool, request, project);
    asked.push(request.text);
    return coding.shift();
  });

  const started = await cli('run', '--agent', name, '--no-plan', '--no-confirm', '--auto-merge', project.request);
  expect(started.exitCode, started.all).toBe(0);
  const waited = await cli('wait', 'TASK-001', '--timeout', '280');
  const [log, shown] = await Promise.all([cli('logs', 'TASK-001'), cli('show', 'TASK-001', '--json')]);
  expect(
    repo.pulls.map(({ state }) => state),
    `${waited.all}\n${log.all}`,
  ).toEqual(['merged']);

  const task = JSON.parse(shown.stdout);
  expect(JSON.stringify(task)).toContain(`"agent":"${name}"`);
  // The tests ran after each job's edit, and the fix went on in the first job's conversation.
  expect(asked).toHaveLength(6);
  expect(asked[2].match(project.passed)).toHaveLength(1);
  expect(asked[5].match(project.passed)).toHaveLength(2);
  expect(asked[3]).toContain(project.flaw.title);
  for (const lane of ['correctness', 'quality', 'security', 'follow-up'])
    expect(model.heard(`You are the ${lane} reviewer`), lane).toBe(true);
  expect(log.stdout).toContain(`$ ${project.tests}`);
  expect(sandbox.requests.filter(({ service }) => service === 'jules')).toEqual([]);
  await until(() => readdirSync(join(user.home, 'runner/sessions')).length === 0);

  const [before, after] = [repo.at('main').parents[0].tree, repo.at('main').tree];
  const changed = [...after].filter(([path, { sha }]) => before.get(path)?.sha !== sha).map(([path]) => path);
  return { changed, read: (path) => repo.read('main', path), log: log.stdout, shown: await cli('show', 'TASK-001') };
}
