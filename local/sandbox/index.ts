import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startAgent } from './agent/agent.ts';
import { handleFetch } from './github/fetching.ts';
import { GitHub } from './github/github.ts';
import { type Exchange, type Fault, type Network, serve } from './http.ts';
import { Jules } from './jules/jules.ts';
import { handleJules } from './jules/routes.ts';
import { keepRecord } from './record.ts';

export { LOGINS } from './github/model.ts';
export type { Repo } from './github/repo.ts';

export type Sandbox = Awaited<ReturnType<typeof startSandbox>>;

/**
 * Starts a simulated agent, Jules and GitHub on loopback, over real git repositories in a temporary folder.
 *
 * @example
 * const sandbox = await startSandbox();
 * const repo = sandbox.github.createRepo('example/shop', { 'cart.js': 'export const total = 0;\n' });
 * sandbox.agent.script = async (job) => {
 *   if (job.lane) return job.report({ findings: [] });
 *   job.write({ 'cart.js': 'export const total = 1;\n' });
 * };
 * sandbox.fault({ method: 'POST', path: /\/pulls$/, lose: true });
 * // Run the product with `agent.settings`, `github_api_url` = githubUrl and `keys`, then:
 * repo.read('main', 'cart.js');
 * await sandbox.close();
 */
export async function startSandbox(options: { latencyMs?: number } = {}) {
  const dir = await mkdtemp(join(tmpdir(), 'jules-agent-sandbox-'));
  const requests: Exchange[] = [];
  const fetches: Exchange[] = [];
  const errors: unknown[] = [];
  const network: Network = {
    faults: new Set(),
    latencyMs: options.latencyMs ?? 0,
    report: (error) => errors.push(error),
    record(exchange) {
      if (exchange.service === 'git') fetches.push({ ...exchange, reply: undefined });
      else requests.push(exchange);
      if (exchange.service === 'github') keepRecord(exchange);
    },
  };
  const gitServer = await serve('git', network, (request, bytes) => handleFetch(github, request, bytes));
  const github: GitHub = new GitHub(dir, gitServer.url);
  const agent = await startAgent(dir, github, network.report);
  const jules = new Jules(github, network.report);
  const githubServer = await serve('github', network, (request) => github.handle(request));
  const julesServer = await serve('jules', network, (request) => handleJules(jules, request));

  return {
    julesUrl: `${julesServer.url}/v1alpha`,
    githubUrl: githubServer.url,
    keys: { jules_api_key: jules.key, github_token: github.tokens.personal },
    agent,
    jules,
    github,
    /** The calls to Jules's and GitHub's APIs. */
    requests,
    /** What git asked of a `clone_url`. */
    fetches,

    /** Returns a function that removes the fault. Where several match, the oldest applies. */
    fault(fault: Fault): () => void {
      const active = { ...fault, times: fault.times ?? 1 };
      network.faults.add(active);
      return () => void network.faults.delete(active);
    },

    /** Throws the first error of a script or hook, which would otherwise show only as a failed session or a 500. */
    async close() {
      jules.closed = true;
      github.webhooks.hold();
      agent.close();
      gitServer.close();
      githubServer.close();
      julesServer.close();
      await rm(dir, { recursive: true, force: true });
      if (errors.length > 0) throw errors[0];
    },
  };
}
