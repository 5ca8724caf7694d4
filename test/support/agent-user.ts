import { stringify } from 'smol-toml';
import { defaultJobScript } from '../../local/sandbox/agent/agent.ts';

/** Gives a user the simulated agent under each of these names, and one lane. `more` is further settings, and `table` more of each agent's. */
export function defineAgents(user, names, more = {}, table = {}) {
  const { agent } = user.sandbox;
  agent.script = defaultJobScript;
  const agents = Object.fromEntries(names.map((name) => [name, { ...agent.settings.agents.simulated, ...table }]));
  const settings = { review_lanes: ['correctness'], sandbox: false, ...more, agents };
  user.writeHome('.jules-agent.toml', user.settings + stringify(settings));
  return { agent, jobs: () => agent.jobs.filter(({ repo }) => repo === user.repo) };
}
