import type { Agent } from '../agents/agent.ts';

/** Jules ends a pull request's description with a link to its session. */
export const sessionLinkedIn = (description: string) =>
  [...description.matchAll(/jules\.google\.com\/task\/(\d{1,64})/g)].at(-1)?.[1];

export interface ListedSession {
  id: string;
  createdAt?: number;
}

/** Jules as an agent, and what only Jules has. Reads are retried; writes never are. */
export interface Jules extends Agent {
  /** Proves that Jules answers and accepts the key. */
  ping(): Promise<void>;
  /** Those that are connected to Jules, as `owner/name` in lower case. */
  listRepos(): Promise<string[]>;
  /** The account's sessions, archived or not, that were made after `time` or do not say when. */
  listSessionsSince(time: number): Promise<ListedSession[]>;
}
