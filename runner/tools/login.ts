/** Each tool is asked whether it is signed in, so its login is never read here. */
import { messageOf } from '../../shared/base/errors.ts';
import { oneLine } from '../../shared/base/text.ts';
import type { RunnerCheck } from '../../shared/services/runtime.ts';
import type { AgentSpec } from '../../shared/settings/agents.ts';
import { shellVariables, userHome, type Variables } from '../confine/environment.ts';
import { excerpt, Tail } from '../program/output.ts';
import { runProgram } from '../program/run.ts';
import { inScratchFolder } from '../program/scratch.ts';
import { secretsIn, withoutSecrets } from '../secrets.ts';
import { claudeVariables } from './claude.ts';
import { codexNeedsLogin, codexVariables } from './codex.ts';
import { GEMINI_ALONE, GEMINI_SIGN_IN, GEMINI_SIGNED_OUT } from './gemini.ts';
import { reviewToolVariables } from './review-tools.ts';

const SECONDS = 8;

const ask = (argv: string[], userEnv: NodeJS.ProcessEnv, own: Variables) =>
  inScratchFolder(async (cwd) => {
    const printed = new Tail(16_384);
    const keep = (chunk: Buffer) => printed.add(chunk);
    const env = { ...shellVariables(userEnv, { home: userHome(userEnv), tmp: '/tmp' }), ...own };
    const { code } = await runProgram({ argv, cwd, env, onStdout: keep, onStderr: keep }, { seconds: SECONDS });
    return { answer: printed.text, code };
  });

/** Only a plain "no" counts, because a wrapper may not know the question. */
async function findLoginFault(agent: AgentSpec, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  if (agent.tool === 'claude') {
    const { answer } = await ask([agent.program, 'auth', 'status'], env, claudeVariables(env, agent.env));
    if (/"loggedIn":\s*false/.test(answer))
      return 'claude is not signed in. Run `claude auth login`, or set ANTHROPIC_API_KEY.';
  }
  if (agent.tool === 'codex' && codexNeedsLogin(env)) {
    const { answer } = await ask([agent.program, 'login', 'status'], env, codexVariables(env, agent.env));
    if (/^Not logged in/m.test(answer)) return 'codex is not signed in. Run `codex login`, or set CODEX_API_KEY.';
  }
  if (agent.tool === 'gemini') {
    // It checks its login, and then ends for want of a prompt.
    const own = reviewToolVariables(agent.tool, env, agent.env);
    const { answer, code } = await ask([agent.program, '--skip-trust', ...GEMINI_ALONE], env, own);
    const said = oneLine(withoutSecrets(excerpt(answer), secretsIn(own, agent.env)));
    if (code === GEMINI_SIGNED_OUT) return `gemini is not signed in (${said}). ${GEMINI_SIGN_IN}`;
  }
}

function describeLogin(agent: AgentSpec): string {
  if (agent.tool === 'command') return 'A command signs in by itself';
  const cannotSay = agent.tool === 'copilot' || agent.tool === 'opencode';
  return cannotSay ? 'It cannot be asked, so its first review will tell' : 'It is signed in, or has a key';
}

export async function checkLogin(agent: AgentSpec, env: NodeJS.ProcessEnv): Promise<RunnerCheck> {
  const fault = await findLoginFault(agent, env).catch(messageOf);
  const unset = agent.env.filter((name) => !env[name]);
  const fine = describeLogin(agent);
  return {
    name: 'login',
    ok: !fault,
    detail: fault ?? (unset.length > 0 ? `${fine}. Not set: ${unset.join(', ')}` : fine),
  };
}
