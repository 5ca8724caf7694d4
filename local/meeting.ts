import { isDeepStrictEqual } from 'node:util';
import type { Keys } from '../shared/keys.ts';
import { Settings } from '../shared/settings.ts';

/** What a host runs with, and what a CLI expects of it. */
interface Profile {
  version: string;
  settings: Settings;
  keys: Keys;
}

/** `differences` holds names, never values. */
export interface Meeting {
  outcome: 'use' | 'restart' | 'refuse';
  differences: string[];
}

interface HostProfile extends Profile {
  /** Whether a CLI started it, and so may replace it. */
  background: boolean;
}

const ENDPOINTS = ['base_url', 'github_api_url', 'model_base_url', 'jev_base_url'];

type Values = Record<string, unknown>;
const differing = (a: Values, b: Values): string[] =>
  Object.keys({ ...a, ...b }).filter((name) => !isDeepStrictEqual(a[name], b[name]));
const hasNone = (keys: Keys): boolean => Object.keys(keys).length === 0;

/** Decides whether a caller can use the host as it is. `isBusy` reads the table, so it is asked last. */
export async function meet(host: HostProfile, caller: Profile, isBusy: () => Promise<boolean>): Promise<Meeting> {
  // A caller with no keys takes the host's, and with them every setting that it has left at its default.
  const stated = hasNone(caller.keys) ? differing(caller.settings, Settings.parse({})) : undefined;
  const settings = differing(host.settings, caller.settings).filter((name) => stated?.includes(name) ?? true);
  const keys = differing(host.keys, caller.keys);
  const conflicts = [
    ...(host.version === caller.version ? [] : ['version']),
    ...settings.filter((name) => ENDPOINTS.includes(name)),
    ...keys.filter((name) => name in host.keys && name in caller.keys),
  ];
  if (conflicts.length === 0 && settings.length === 0) return { outcome: 'use', differences: [] };

  // A host with no keys cannot move its work on, so replacing it interrupts nothing.
  const replaceable = host.background && (hasNone(host.keys) || !(await isBusy()));
  if (conflicts.length > 0) return { outcome: replaceable ? 'restart' : 'refuse', differences: conflicts };

  const wouldLoseKeys = keys.some((name) => !(name in caller.keys));
  return { outcome: replaceable && !wouldLoseKeys ? 'restart' : 'use', differences: settings };
}
