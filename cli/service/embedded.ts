import type { Greeting } from '../../local/control.ts';
import manifest from '../../package.json' with { type: 'json' };
import type { Config } from '../config/load.ts';
import type { Listeners } from './client.ts';
import { askHost, seeLog, sendToHost } from './socket.ts';
import { ApiError, type Transport } from './transport.ts';

/** Callers with different keys can each replace the other's idle host. */
const MOST_STARTS = 5;

export async function connectEmbedded(config: Config, listeners: Listeners): Promise<Transport> {
  let host: Promise<string> | undefined = Promise.resolve(await findHost(config, listeners));
  return {
    async send(request) {
      host ??= findHost(config, listeners);
      try {
        // A host that has replaced the one we met turns the call away, since it may hold other keys.
        const headers = { ...request.headers, 'x-jules-agent-host': await host };
        const answer = await sendToHost(config.home, { ...request, headers });
        if (answer.status === 503) host = undefined;
        return answer;
      } catch (error) {
        host = undefined;
        throw error;
      }
    },
    explain: (_, { status }) =>
      new ApiError(status, 'host_failed', `The embedded host answered ${status}. ${seeLog(config.home)}`),
  };
}

/** Gives the id of a host that suits this caller, starting one if need be. */
async function findHost(config: Config, { onNotice }: Listeners): Promise<string> {
  const { home, settings, keys } = config;
  for (let starts = 0; starts <= MOST_STARTS; starts++) {
    const host = await askHost<Greeting>(home, 'meet', { version: manifest.version, settings, keys });
    const differences = host?.differences.join(', ');
    if (host?.outcome === 'use') {
      if (differences)
        onNotice(`The running host keeps its own ${differences}. \`jules-agent serve --stop\` lets yours apply.`);
      return host.id;
    }
    if (host?.outcome === 'refuse') {
      throw new ApiError(
        409,
        'host_differs',
        `The embedded host (pid ${host.pid}) is in use with a different ${differences}. Use the same, or run ` +
          '`jules-agent serve --stop` and try again: its work resumes with yours. JULES_AGENT_HOME gives you a separate host.',
      );
    }
    if (host) onNotice(`Restarting the embedded host for a different ${differences}.`);
    const { spawnHost } = await import('./spawn.ts');
    const pid = await spawnHost(config);
    if (pid)
      onNotice(`Started the embedded host in the background (pid ${pid}). \`jules-agent serve --stop\` ends it.`);
  }
  throw new ApiError(0, 'host_failed', `The embedded host keeps stopping. ${seeLog(home)}`);
}
