/** Puts a command inside `@anthropic-ai/sandbox-runtime`. */
import { createRequire } from 'node:module';
import type { Bounds } from './bounds.ts';
import { PROXIES, pick, type Variables } from './environment.ts';

export interface Confined {
  argv: string[];
  cwd: string;
  env: Variables;
  bounds: Bounds;
  /** With it, the command may also reach any public host. Each that it asks for is added to this file. */
  reachedFile?: string;
  /** Each host that the command is refused is added to this file. */
  refusedFile?: string;
}

/** The order holds keys, so it goes in a variable: other programs can read a process's arguments. */
export const ORDER_VARIABLE = 'JULES_AGENT_CONFINED';

/**
 * The library has one list of hosts for each process, and acts on that process's folder, environment and signals.
 * So each command gets a process of its own, which starts in `sockets`: an empty folder with a short path.
 */
export const inSandbox = (confined: Confined, userEnv: NodeJS.ProcessEnv, sockets: string) => ({
  argv: [process.execPath, createRequire(import.meta.url).resolve('#dist/program/sandbox-main.js')],
  cwd: sockets,
  env: {
    ...pick(userEnv, [PROXIES]),
    PATH: confined.env.PATH,
    HOME: confined.env.HOME,
    TMPDIR: sockets,
    CLAUDE_CODE_TMPDIR: confined.env.TMPDIR,
    [ORDER_VARIABLE]: JSON.stringify(confined),
  },
});

export const shellQuote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** The library lets every command write there, if the folder exists. */
const SHARED_TMP = ['/tmp/claude', '/private/tmp/claude'];

/** The bounds in the library's format, which Claude Code's own sandbox also takes. */
export const filesystemRules = ({ hidden, readable, writable, readOnly }: Bounds, ...alsoReadable: string[]) => ({
  denyRead: hidden,
  allowRead: [...readable, ...alsoReadable],
  allowWrite: writable,
  denyWrite: [...readOnly, ...SHARED_TMP],
});

export const withoutPort = (host: string): string => host.replace(/:\d+$/, '');
export const LOOPBACK = ['localhost', '127.0.0.1', '::1'];

/** A sandbox has a loopback of its own, for a test's servers. The machine's is reached only through the proxy. */
export const noProxyFor = (hosts: string[]): string =>
  LOOPBACK.filter((name) => !hosts.map(withoutPort).includes(name)).join(',');
