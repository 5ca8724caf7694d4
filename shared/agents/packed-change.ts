import { gunzipSync, gzipSync } from 'node:zlib';
import { LIMITS, parseOptionsFor } from '../base/limits.ts';
import { Change } from './protocol.ts';

/** Base64 makes three bytes four, and each path adds a little. */
const MOST_JSON_BYTES = 2 * LIMITS.changeBytes;

export const packChange = (change: Change): string => gzipSync(JSON.stringify(change)).toString('base64');

export const packedBytes = (packed: string): number => Buffer.byteLength(packed, 'base64');

/** Throws if it is no `Change`, or unpacks to more than one may hold. */
export function unpackChange(packed: string): Change {
  const json = gunzipSync(Buffer.from(packed, 'base64'), { maxOutputLength: MOST_JSON_BYTES }).toString();
  return Change.parse(JSON.parse(json), parseOptionsFor(json));
}
