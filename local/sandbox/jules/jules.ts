import { randomBytes } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { GitHub } from '../github/github.ts';
import type { Repo } from '../github/repo.ts';
import { defaultScript, type Script } from '../scripts.ts';
import { Session, Stopped } from './session.ts';

export class Jules {
  readonly github: GitHub;
  /** Oldest first. */
  readonly sessions: Session[] = [];
  /** Assign another to rotate it. */
  key = `sandbox-${randomBytes(12).toString('hex')}`;
  /** Runs once for each new session. When it returns, a session that is still working completes. */
  script: Script = defaultScript;
  /** How many sessions may hold a slot at once. */
  cap = Number.POSITIVE_INFINITY;
  /** Whether a session that waits for a person holds a slot. Users' reports differ. */
  waitingHoldsSlot = false;
  /** The most slots ever held at once. */
  peakWorking = 0;
  /** For how many reads a new session shows `QUEUED` and its activities 404, even if its script is ahead. */
  youngReads = 0;
  /** After a message, a `COMPLETED` session reads so once more. It wakes after that read or after this long; zero wakes it at once. */
  wakeMs = 2000;
  /** An account setting. Unless it is on, a session acts on the inline comments of the person who started it. */
  reactiveMode = false;
  /** An account setting: a session acts on a red check of its pull request. */
  ciFixer = false;
  /** What a session does when one of those wakes it. */
  reaction: Script = (session) => session.push({ 'unasked.md': `Reaction ${session.activities.length}.\n` });
  /** Whether each later push to a pull request ends with an empty commit. */
  emptyCommits = true;
  closed = false;
  readonly #report: (error: unknown) => void;

  constructor(github: GitHub, report: (error: unknown) => void) {
    this.github = github;
    this.#report = report;
  }

  holdsSlot(session: Session): boolean {
    return session.working || (this.waitingHoldsSlot && session.state.startsWith('AWAITING'));
  }

  get working(): number {
    return this.sessions.filter((session) => this.holdsSlot(session)).length;
  }

  noteLoad() {
    this.peakWorking = Math.max(this.peakWorking, this.working);
  }

  start(repo: Repo, request: Session['request']): Session {
    const session = new Session(this, repo, request);
    this.sessions.push(session);
    this.noteLoad();
    this.#run(session, this.script).catch((error) => error instanceof Stopped || this.#report(error));
    return session;
  }

  /** Wakes a session with no call to the API. A message that arrives meanwhile hands it back to its script. */
  async react(session: Session) {
    if (session.archived || session.state !== 'COMPLETED' || this.closed) return;
    const messages = session.messages.length;
    session.progress('Looking at the pull request');
    try {
      await setImmediate();
      await this.reaction(session);
      if (session.messages.length === messages) session.complete();
    } catch (error) {
      if (!(error instanceof Stopped)) this.#report(error);
    }
  }

  async #run(session: Session, script: Script) {
    await setImmediate();
    if (!session.commit) {
      const log = `fatal: Remote branch ${session.branch} not found in upstream origin`;
      return session.fail(`Jules encountered an error when cloning the repo.\n\`\`\`${log}\n\`\`\``);
    }
    try {
      await script(session);
    } catch (error) {
      if (error instanceof Stopped) return;
      this.#report(error);
      session.fail(`Jules encountered an error when working on the task. The sandbox's script threw ${error}`);
    }
    if (session.working) session.complete();
    // A message wakes a session that has failed, often only to fail again.
    while (session.state === 'FAILED') {
      await session.nextMessage();
      session.fail(session.failure);
    }
  }
}
