import { lookup } from 'node:dns/promises';
import { BlockList, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { withoutPort } from './sandbox.ts';

/** Loopback, private, link-local and the like. The two single addresses are clouds' metadata services. */
export const PRIVATE_RANGES = [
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

export const isPrivate = (address: string): boolean =>
  PRIVATE.check(address, familyOf(address)) ||
  Object.values(networkInterfaces()).some((own) => own?.some((one) => one.address === address));

/** None where only the user's proxy can resolve the name. */
export async function addressesOf(host: string): Promise<string[]> {
  const found = await lookup(host.replace(/^\[|\]$/g, ''), { all: true }).catch(() => []);
  return found.map(({ address }) => address);
}

/** The library lets a name lead to a private address only if that address is allowed too. */
export async function privateAddressesOf(host: string): Promise<string[]> {
  const name = withoutPort(host);
  const addresses = name.startsWith('*') ? [] : (await addressesOf(name)).filter(isPrivate);
  return addresses.map((address) => (isIPv6(address) ? `[${address}]` : address) + host.slice(name.length));
}
