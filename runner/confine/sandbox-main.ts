/** The process that holds one command's sandbox and its proxy. `sandbox.ts` starts it. */
import { spawn } from 'node:child_process';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { BlockList, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { fileURLToPath } from 'node:url';
// The package's index would also load its schemas, which takes as long as all the rest.
import { SandboxManager } from '@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-manager.js';
import { MARK } from '../program/run.ts';
import { hostsOf } from './bounds.ts';
import { type Confined, filesystemRules, noProxyFor, ORDER_VARIABLE, shellQuote, withoutPort } from './sandbox.ts';

/** Loopback, private, link-local and the like. The two single addresses are clouds' metadata services. */
const PRIVATE_RANGES = [
  ...['0.0.0.0/8', '10.0.0.0/8', '100.64.0.0/10', '127.0.0.0/8', '169.254.0.0/16', '172.16.0.0/12', '192.168.0.0/16'],
  ...[
    '168.63.129.16/32',
    '192.0.0.192/32',
    '224.0.0.0/3',
    '::/96',
    '64:ff9b::/32',
    'fc00::/7',
    'fe80::/10',
    'ff00::/8',
  ],
];

const familyOf = (address: string) => (isIPv6(address) ? 'ipv6' : 'ipv4');

const PRIVATE = new BlockList();
for (const [address = '', bits] of PRIVATE_RANGES.map((range) => range.split('/')))
  PRIVATE.addSubnet(address, Number(bits), familyOf(address));

const isPrivate = (address: string): boolean =>
  PRIVATE.check(address, familyOf(address)) ||
  Object.values(networkInterfaces()).some((own) => own?.some((one) => one.address === address));

/** None where only the user's proxy can resolve the name. */
async function addressesOf(host: string): Promise<string[]> {
  const found = await lookup(host.replace(/^\[|\]$/g, ''), { all: true }).catch(() => []);
  return found.map(({ address }) => address);
}

/** The library lets a name lead to a private address only if that address is allowed too. */
async function privateAddressesOf(host: string): Promise<string[]> {
  const name = withoutPort(host);
  const addresses = name.startsWith('*') ? [] : (await addressesOf(name)).filter(isPrivate);
  return addresses.map((address) => (isIPv6(address) ? `[${address}]` : address) + host.slice(name.length));
}

const MOST_HOSTS = 200;
const { argv, cwd, env, bounds, reachedFile, refusedFile }: Confined = JSON.parse(process.env[ORDER_VARIABLE] ?? '');
delete process.env[ORDER_VARIABLE];

const isPublic = async (host: string) =>
  !/(^|\.)localhost\.?$/i.test(host) && !(await addressesOf(host)).some(isPrivate);

const noted = new Set<string>();
/** The library asks about each host that is not on its list. */
async function admitHost({ host }: { host: string }): Promise<boolean> {
  const isAdmitted = reachedFile !== undefined && (await isPublic(host));
  const file = isAdmitted ? reachedFile : refusedFile;
  if (file && !noted.has(host) && noted.size < MOST_HOSTS) {
    appendFileSync(file, `${host}\n`);
    noted.add(host);
  }
  return isAdmitted;
}

/** Gives the command real pipes on Linux, where `/dev/stderr` cannot open Node's sockets. None stays open, as the sandbox ends every process. */
const withPipes = (command: string) =>
  process.platform === 'linux' ? `set -o pipefail; { { ${command}\n} 2>&1 >&3 3>&- | cat >&2; } 3>&1 | cat` : command;

const config = {
  network: {
    allowedDomains: [...hostsOf(bounds), ...(await Promise.all(bounds.allowedHosts.map(privateAddressesOf))).flat()],
    deniedDomains: [],
    deniedResolvedAddresses: PRIVATE_RANGES,
    allowLocalBinding: true,
  },
  // The build puts the library's own programs in `vendor`, and they run inside.
  filesystem: filesystemRules(bounds, process.cwd(), fileURLToPath(new URL('vendor', import.meta.url))),
  // The library runs ripgrep only on this process's folder, which is empty, so it need not be installed.
  ripgrep: { command: 'true' },
};

try {
  await SandboxManager.initialize(config, admitHost);
  const noProxy = noProxyFor(bounds.allowedHosts);
  const start = `cd ${shellQuote(cwd)} && exec ${argv.map(shellQuote).join(' ')}`;
  const wrapped = await SandboxManager.wrapWithSandbox(`export NO_PROXY=${noProxy} no_proxy=${noProxy}; ${start}`);
  // This shell is outside the sandbox, and its home is the job's.
  const child = spawn('bash', ['--norc', '-c', withPipes(wrapped)], {
    env: { ...env, [MARK]: process.env[MARK] },
    stdio: 'inherit',
  });
  const [code] = await once(child, 'exit');
  process.exit(code ?? 1);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
}
