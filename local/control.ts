import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { z } from 'zod';
import manifest from '../package.json' with { type: 'json' };
import { Settings } from '../shared/settings.ts';
import { type Meeting, meet } from './meeting.ts';
import type { HostOptions } from './options.ts';
import { readBody, sendError, sendJson } from './serving.ts';
import type { Stack } from './stack.ts';

export interface Greeting extends Meeting {
  id: string;
  pid: number;
}

export interface Status {
  pid: number;
  version: string;
  background: boolean;
  active: boolean;
  webhook_url: string | null;
}

export type Listener = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

interface Controlled {
  socketPath: string;
  webhookUrl?: string;
  isActive(): Promise<boolean>;
  close(): Promise<void>;
}

// A CLI of another version may have settings that this one cannot read, and must still be told so.
const Caller = z.object({
  version: z.string(),
  settings: Settings.catch(Settings.parse({})),
  keys: z.record(z.string(), z.string()),
});
const LONGEST_LOOK_MS = 5000;

/** The host's own routes, under `/host`, and the rule by which a background host leaves. */
export function createControl(host: Controlled, stack: Stack, { settings, idleMs }: HostOptions) {
  const id = randomUUID();
  const { pid } = process;
  const { version } = manifest;
  const background = idleMs !== undefined;
  let openCalls = 0;
  let calls = 0;
  let lastCallAt = Date.now();
  let leaving = false;

  /** A call that comes while the table is read may start work that the read misses. */
  async function isBusy(): Promise<boolean> {
    const before = calls;
    return openCalls > 0 || (await host.isActive()) || calls !== before;
  }

  function leave(): void {
    leaving = true;
    host.close().catch((error) => stack.logError('The host did not close cleanly', error));
  }

  async function greet(input: unknown): Promise<Greeting> {
    const caller = Caller.parse(input);
    lastCallAt = Date.now();
    const meeting = await meet({ version, settings, keys: stack.keys, background }, caller, isBusy);
    if (meeting.outcome === 'use') stack.addKeys(caller.keys);
    if (meeting.outcome === 'restart') leaving = true;
    return { ...meeting, id, pid };
  }

  const actions: Record<string, (input: unknown) => Promise<object>> = {
    '/host/meet': greet,
    '/host/status': async (): Promise<Status> => {
      return { pid, version, background, active: await host.isActive(), webhook_url: host.webhookUrl ?? null };
    },
    '/host/stop': async () => {
      leaving = true;
      return { pid };
    },
  };

  async function leaveIfUnwanted(quietMs: number): Promise<void> {
    // With its socket gone the folder has been deleted, and nobody can ever call.
    if (!existsSync(host.socketPath) || (Date.now() - lastCallAt >= quietMs && !(await isBusy()))) leave();
  }
  const timer = background
    ? setInterval(
        () => leaveIfUnwanted(idleMs).catch((error) => stack.logError('Could not look for active work', error)),
        Math.min(idleMs, LONGEST_LOOK_MS),
      )
    : undefined;

  return {
    /** Answers the host's own routes, and passes the rest on. */
    around(api: Listener): Listener {
      return async (request, response) => {
        if (leaving || (request.headers['x-jules-agent-host'] ?? id) !== id) {
          await readBody(request);
          return sendError(response, 503, 'not_delivered', 'The embedded host is stopping or was replaced. Try again.');
        }
        const action = actions[request.url ?? ''];
        if (action) {
          const reply = await action(JSON.parse(String(await readBody(request)) || '{}'));
          sendJson(response, 200, reply);
          if (leaving) leave();
          return;
        }
        calls++;
        openCalls++;
        await api(request, response).finally(() => {
          openCalls--;
          lastCallAt = Date.now();
        });
      };
    },
    close() {
      leaving = true;
      clearInterval(timer);
    },
  };
}
