import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { newSession } from '../../support/jobs.ts';
import { binOf } from './install.ts';
import { newRig } from './rig.ts';

export const DONE = { text: 'Done.' };

/** A rig whose tool is an agent of the runner. The data folder is in the user's home, as it is by default. */
export async function newAgentRig(name, settings = {}) {
  const rig = await newRig(name === 'command' ? 'codex' : name);
  const data = join(rig.home, '.local/share/jules-agent');
  const session = newSession(data, { ...settings, env: { ...rig.env, ...settings.env } });
  session.machine.hidden.push(rig.cwd);
  const program = name === 'command' ? { command: ['sh'] } : { program: binOf(name) };
  const agent = { name, tool: name, env: [], allowed_hosts: [], ...program };
  const run = (job = {}) => session.run(agent, job);
  return {
    ...{ ...rig, ...session, data, agent, run },
    /** Has the agent's shell run `script`, and returns what that printed. */
    async shell(script, job = {}) {
      const framed = `{ ${script}\n} >"$TMPDIR/printed" 2>&1; true`;
      rig.model.play(rig.tool.shell(framed), DONE);
      const { result } = await run({ brief: name === 'command' ? framed : 'Go.', ...job });
      if (result.outcome !== 'done') throw new Error(result.reason);
      return readFileSync(join(session.place.tmp, 'printed'), 'utf8');
    },
  };
}
