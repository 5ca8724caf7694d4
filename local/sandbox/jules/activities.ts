import { randomBytes } from 'node:crypto';

export const hexId = () => randomBytes(16).toString('hex');

export interface Activity {
  id: string;
  nanos: bigint;
  originator: 'agent' | 'user';
  /** The key that gives the kind, and any artifacts, as on the wire. */
  fields: object;
}

const MILLI = 1_000_000n;

/** Later than `last`, and by turns a whole millisecond, a whole microsecond or neither. */
export function nextTime(last: bigint, turn: number): bigint {
  const now = BigInt(Date.now()) * MILLI;
  const unit = 1000n ** BigInt(turn % 3);
  return ((now > last ? now : last) / unit + 1n) * unit;
}

/** With 0, 3, 6 or 9 decimals, so that neither string order nor `Date` compares two times exactly. */
export function formatTime(nanos: bigint): string {
  const decimals = nanos
    .toString()
    .slice(-9)
    .replace(/(000)+$/, '');
  return `${new Date(Number(nanos / MILLI)).toISOString().slice(0, 19)}${decimals && `.${decimals}`}Z`;
}

export function parseTime(time: string): bigint | undefined {
  const [, seconds, decimals = ''] = /^([\dT:-]{19})(?:\.(\d{1,9}))?Z$/.exec(time) ?? [];
  const ms = Date.parse(`${seconds}Z`);
  return Number.isNaN(ms) ? undefined : BigInt(ms) * MILLI + BigInt(decimals.padEnd(9, '0'));
}
