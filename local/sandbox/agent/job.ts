import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { dirname, join } from 'node:path';
import type { JobKind } from '../../../shared/agents/protocol.ts';
import type { Files } from '../git.ts';
import type { Repo } from '../github/repo.ts';
import { Stopped } from '../jules/session.ts';
import { type Report, writeReport } from '../report.ts';
import type { Greeting, Order } from './program.ts';

/** A lane's prompt begins with who the reviewer is. The `tool` lane's names no speciality. */
const laneOf = (prompt: string) => /^You are (?:the (\S+) reviewer|reviewing code)/m.exec(prompt)?.[1] ?? 'tool';

/** One run of the simulated agent's program, as its script sees it. */
export class Job {
  readonly kind: JobKind;
  readonly prompt: string;
  /** Undefined unless it is a review. */
  readonly lane: string | undefined;
  /** The clone. */
  readonly cwd: string;
  /** The commit that a review is asked about, and otherwise the clone's `HEAD`. */
  readonly commit: string;
  /** Undefined where no repository of the sandbox has that commit. */
  readonly repo: Repo | undefined;
  /** The program's. */
  readonly pid: number;
  readonly env: Record<string, string>;
  /** Resolves when the program has gone, whoever ended it. A script that waits for this hangs. */
  readonly ended: Promise<void>;
  exitCode?: number;
  readonly #socket: Socket;

  constructor(socket: Socket, { prompt, cwd, pid, env }: Greeting, commit: string, repo: Repo | undefined) {
    this.#socket = socket;
    this.kind = env.JULES_AGENT_JOB;
    this.prompt = prompt;
    this.lane = this.kind === 'review' ? laneOf(prompt) : undefined;
    this.cwd = cwd;
    this.commit = commit;
    this.repo = repo;
    this.pid = pid;
    this.env = env;
    this.ended = new Promise((resolve) => (socket.closed ? resolve() : socket.once('close', () => resolve())));
  }

  get running(): boolean {
    return this.#socket.writable;
  }

  read(path: string): string | undefined {
    const file = join(this.cwd, path);
    return existsSync(file) ? readFileSync(file, 'utf8') : undefined;
  }

  write(files: Files) {
    this.#requireRunning();
    for (const [path, content] of Object.entries(files)) {
      const file = join(this.cwd, path);
      rmSync(file, { recursive: true, force: true });
      if (content === null) continue;
      mkdirSync(dirname(file), { recursive: true });
      if (typeof content === 'string' || content instanceof Uint8Array) writeFileSync(file, content);
      else if ('symlink' in content) symlinkSync(content.symlink, file);
      else if ('executable' in content) writeFileSync(file, content.executable, { mode: 0o755 });
      else throw new Error('A submodule is no file to write. Run git in `job.cwd` to make one.');
    }
  }

  /** Prints a line on standard error. */
  progress(line: string) {
    this.#send({ stderr: `${line}\n` });
  }

  /** Prints on standard output, all of which is the agent's last words. */
  say(words: string) {
    this.#send({ stdout: `${words}\n` });
  }

  report(report?: Report) {
    this.say(writeReport(this, report));
  }

  /** 75 stands for a usage limit. A script that returns exits with 0. */
  exit(code: number) {
    this.#send({ exit: code });
    this.exitCode = code;
    this.#socket.end();
  }

  #send(order: Order) {
    this.#requireRunning();
    this.#socket.write(`${JSON.stringify(order)}\n`);
  }

  #requireRunning() {
    if (!this.running) throw new Stopped();
  }
}
