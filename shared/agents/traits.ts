import { JULES } from '../settings/agents.ts';

/** How the kinds of agent differ. Rules ask for a trait, and never for a name. */
export interface Traits {
  /** The slots that its sessions take. Those of `jules` also come out of its daily quota. */
  pool: 'jules' | 'runner';
  /** It pushes and opens pull requests by itself, and may do so unasked. For any other, the service does. */
  writesToGitHub: boolean;
  /** It can start from any commit, and not only from a branch's head. */
  readsAnyCommit: boolean;
  /** Its jobs have a deadline of their own, so a long silence is only a wait. */
  keepsOwnTime: boolean;
  /** A call that is made again with the same marker takes effect once. */
  repeatsSafely: boolean;
  /** After a breakdown, a message gives it a new run on the work that it had done. Any other often fails again. */
  recoversInPlace: boolean;
  /** It only converses, and cannot be made to give a report with no words around it. */
  wrapsReports: boolean;
  /** It is somebody else's service, which may stop answering for good. */
  mayBeGone: boolean;
  sessionUrl(id: string): string | undefined;
}

const OF_JULES: Traits = {
  pool: 'jules',
  writesToGitHub: true,
  readsAnyCommit: false,
  keepsOwnTime: false,
  repeatsSafely: false,
  recoversInPlace: false,
  wrapsReports: true,
  mayBeGone: true,
  sessionUrl: (id) => `https://jules.google.com/session/${id}`,
};

const ON_A_RUNNER: Traits = {
  pool: 'runner',
  writesToGitHub: false,
  readsAnyCommit: true,
  keepsOwnTime: true,
  repeatsSafely: true,
  recoversInPlace: true,
  wrapsReports: false,
  mayBeGone: false,
  sessionUrl: () => undefined,
};

export const traitsOf = (agent: string): Traits => (agent === JULES ? OF_JULES : ON_A_RUNNER);
