import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { GitHub } from './github/github.ts';
import { type Exchange, type Fault, type Network, serve } from './http.ts';
import { Jules } from './jules/jules.ts';
import { handleJules } from './jules/routes.ts';
import { keepRecord } from './record.ts';

export { LOGINS } from './github/model.ts';
export type { Repo } from './github/repo.ts';

export type Sandbox = Awaited<ReturnType<typeof startSandbox>>;

/**
 * Starts a simulated Jules and GitHub on loopback, over real git repositories in a temporary folder.
 *
 * @example
 * const sandbox = await startSandbox();
 * const repo = sandbox.github.createRepo('example/shop', { 'cart.js': 'export const total = 0;\n' });
 * sandbox.jules.script = async (session) => {
 *   if (session.lane) return session.report({ findings: [] });
 *   session.openPull({ 'cart.js': 'export const total = 1;\n' });
 * };
 * sandbox.fault({ method: 'POST', path: /\/sessions$/, lose: true });
 * // Run the product with `base_url` = julesUrl, `github_api_url` = githubUrl and `keys`, then:
 * repo.read('main', 'cart.js');
 * await sandbox.close();
 */
export async function startSandbox(options: { latencyMs?: number } = {}) {
  const dir = await mkdtemp(join(tmpdir(), 'jules-agent-sandbox-'));
  const requests: Exchange[] = [];
  const errors: unknown[] = [];
  const network: Network = {
    faults: new Set(),
    latencyMs: options.latencyMs ?? 0,
    report: (error) => errors.push(error),
    record(exchange) {
      requests.push(exchange);
      if (exchange.service === 'github') keepRecord(exchange);
    },
  };
  const github = new GitHub(dir);
  const jules = new Jules(github, network.report);
  const githubServer = await serve('github', network, (request) => github.handle(request));
  const julesServer = await serve('jules', network, (request) => handleJules(jules, request));

  return {
    julesUrl: `${julesServer.url}/v1alpha`,
    githubUrl: githubServer.url,
    keys: { jules_api_key: jules.key, github_token: github.tokens.personal },
    jules,
    github,
    requests,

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
      githubServer.close();
      julesServer.close();
      await rm(dir, { recursive: true, force: true });
      if (errors.length > 0) throw errors[0];
    },
  };
}
