/** Each tool is asked whether it is signed in, so its login is never read here. */
import { messageOf } from '../../shared/base/errors.ts';
import type { RunnerCheck } from '../../shared/services/runtime.ts';
import type { AgentSpec } from '../../shared/settings/agents.ts';
import { shellVariables, userHome, type Variables } from '../confine/environment.ts';
import { Tail } from '../program/output.ts';
import { runProgram } from '../program/run.ts';
import { claudeVariables } from './claude.ts';
import { codexNeedsLogin, codexVariables } from './codex.ts';

const SECONDS = 8;

async function ask(argv: string[], userEnv: NodeJS.ProcessEnv, own: Variables): Promise<string> {
  const printed = new Tail(16_384);
  const keep = (chunk: Buffer) => printed.add(chunk);
  const env = { ...shellVariables(userEnv, { home: userHome(userEnv), tmp: '/tmp' }), ...own };
  await runProgram({ argv, cwd: '/', env, onStdout: keep, onStderr: keep }, { seconds: SECONDS });
  return printed.text;
}

/** Only a plain "no" counts, because a wrapper may not know the question. */
async function findLoginFault(agent: AgentSpec, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  if (agent.tool === 'claude') {
    const answer = await ask([agent.program, 'auth', 'status'], env, claudeVariables(env, agent.env));
    if (/"loggedIn":\s*false/.test(answer))
      return 'claude is not signed in. Run `claude auth login`, or set ANTHROPIC_API_KEY.';
  }
  if (agent.tool === 'codex' && codexNeedsLogin(env)) {
    const answer = await ask([agent.program, 'login', 'status'], env, codexVariables(env, agent.env));
    if (/^Not logged in/m.test(answer)) return 'codex is not signed in. Run `codex login`, or set CODEX_API_KEY.';
  }
}

export async function checkLogin(agent: AgentSpec, env: NodeJS.ProcessEnv): Promise<RunnerCheck> {
  const fault = await findLoginFault(agent, env).catch(messageOf);
  const unset = agent.env.filter((name) => !env[name]);
  const fine = agent.tool === 'command' ? 'A command signs in by itself' : 'It is signed in, or has a key';
  return {
    name: 'login',
    ok: !fault,
    detail: fault ?? (unset.length > 0 ? `${fine}. Not set: ${unset.join(', ')}` : fine),
  };
}
