import { closeSync, openSync } from 'node:fs';
import { devNull } from 'node:os';
import { execa } from 'execa';
import { onExit } from 'signal-exit';
import { signalGroup } from '../../runner/program/signal-group.ts';
import { type FailureKind, ServiceError } from '../../shared/base/errors.ts';
import { KEY_VARIABLES, redact } from '../../shared/base/keys.ts';
import { LIMITS } from '../../shared/base/limits.ts';
import { cut, oneLine, printable } from '../../shared/base/text.ts';

const DEFAULT_TIMEOUT_SECONDS = 900;
const SHOWN_CHARS = 2000;

export interface RunOptions {
  cwd: string;
  timeoutSeconds?: number;
  onDebug?: (line: string) => void;
}

/** A way to fail whose cause the tool makes known. */
export interface KnownFailure {
  matches(ran: Ran, exitCode?: number): boolean;
  problem: string;
  next: string;
}

interface Launch extends RunOptions {
  env: NodeJS.ProcessEnv;
  /** Standard input is a file, because Node's pipes are sockets, which cline does not read. */
  inputFile?: string;
  knownFailures?: KnownFailure[];
}

export interface Ran {
  command: string;
  stdout: string;
  stderr: string;
}

const { anthropic_api_key, openai_api_key, google_api_key, ...OUR_VARIABLES } = KEY_VARIABLES;
const WITHHELD = [...Object.values(OUR_VARIABLES), 'GH_TOKEN', 'GITHUB_WEBHOOK_SECRET'];

/** A backend reads text that strangers wrote, so it gets the model keys and none that reach Jules or GitHub. */
export const withoutOurKeys = (): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !WITHHELD.includes(name)));

/** Both ends of a program's output: a tool prints its banner first and its error last. */
function excerpt(output: string): string {
  const variables = [...WITHHELD, anthropic_api_key, openai_api_key, google_api_key, 'COPILOT_GITHUB_TOKEN'];
  const keys = Object.fromEntries(variables.map((name) => [name.toLowerCase(), process.env[name]?.trim()]));
  const text = redact(printable(output), keys).trim();
  if (text.length <= SHOWN_CHARS) return text || '(nothing)';
  return `${cut(text, SHOWN_CHARS / 2)} …${text.slice(-SHOWN_CHARS / 2)}`;
}

export const failed = (failure: FailureKind, problem: string, { command, stdout, stderr }: Ran, next: string) =>
  new ServiceError(
    failure,
    [problem, `Command: ${command}`, `stdout: ${excerpt(stdout)}`, `stderr: ${excerpt(stderr)}`, next].join('\n'),
  );

/** Runs a program to a clean exit, or throws. Nothing that it started outlives it, or the CLI. */
export async function run(
  [program, ...args]: [string, ...string[]],
  { inputFile = devNull, env, knownFailures = [], ...options }: Launch,
): Promise<Ran> {
  const { cwd, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS, onDebug } = options;
  const command = [program, ...args.map((arg) => cut(arg, 120))].map(oneLine).join(' ');
  onDebug?.(`Running ${command}`);

  const input = openSync(inputFile, 'r');
  // `detached` makes a process group that can be ended whole, but which the terminal's Ctrl-C no longer reaches.
  const child = execa(program, args, {
    cwd,
    env,
    // execa hands on any descriptor, though its types list only the first few.
    stdin: input as 3,
    extendEnv: false,
    detached: true,
    reject: false,
    timeout: Math.ceil(timeoutSeconds * 1000),
    killSignal: 'SIGKILL',
    maxBuffer: { stdout: LIMITS.reportChars },
  });
  closeSync(input);
  child.once('exit', () => signalGroup(child.pid, 'SIGKILL'));
  const result = await child.finally(onExit(() => signalGroup(child.pid, 'SIGKILL')));
  const ran = { command, stdout: result.stdout ?? '', stderr: result.stderr ?? '' };
  onDebug?.(`${program} ended after ${Math.round(result.durationMs)} ms: ${excerpt(ran.stdout)}`);

  const ended = (failure: FailureKind, problem: string, next: string) =>
    failed(failure, `${oneLine(program)} ${problem}.`, ran, next);
  if (child.pid === undefined) {
    const problem = result.code === 'ENOENT' ? 'was not found' : `could not be started (${result.code})`;
    throw ended('not_found', problem, 'Install it, give its path with --tool-bin, or choose another with --tool.');
  }
  if (result.timedOut) {
    throw ended('unavailable', `did not finish in ${timeoutSeconds} s`, 'Try again, or raise tool_timeout_seconds.');
  }
  if (result.isMaxBuffer) throw ended('too_large', 'printed more than an answer may hold', 'Try another --tool.');
  const known = knownFailures.find(({ matches }) => matches(ran, result.exitCode));
  if (known) throw ended('rejected', known.problem, known.next);
  if (result.exitCode !== 0) {
    const problem = result.signal ? `was ended by ${result.signal}` : `exited with code ${result.exitCode}`;
    throw ended('unavailable', problem, 'Check that it is signed in and up to date, then try again.');
  }
  return ran;
}
