/** Copilot CLI's command line and events, by docs.github.com/en/copilot/how-tos/copilot-cli/automate-copilot-cli. */
import { z } from 'zod';
import { excerpt } from '../program/output.ts';
import type { Blocked, EventReader, ReviewTool } from './job.ts';
import { Arguments, describeCall, type Meaning, number, optional, readTextEvents, text } from './text-events.ts';
import type { Refusal } from './turned-away.ts';

/** The prompt goes to standard input, which `-p` would ignore. It must start outside `checkout`, whose hooks it may trust. */
export const copilotArgs = (checkout: string, ...editingTools: string[]): string[] => [
  ...['-s', '--no-ask-user', editingTools.length > 0 ? '--allow-tool=write' : '--deny-tool=write', '--deny-tool=shell'],
  ...['--disable-builtin-mcps', `--available-tools=${['view', 'grep', 'rg', 'glob', ...editingTools]}`],
  ...['--add-dir', checkout, '--disallow-temp-dir', '--no-remote-export'],
];

export const COPILOT_EVENTS = ['--output-format', 'json'];

const Event = z.object({
  type: z.string(),
  exitCode: number,
  data: optional({
    ...{ content: text, toolName: text, arguments: Arguments },
    ...{ message: text, errorType: text, statusCode: number, failureKind: text },
  }),
});

const CAUSES = new Map<string | undefined, Blocked['cause']>([
  ['rate_limit', 'limit'],
  ['quota', 'limit'],
  ['authentication', 'machine'],
  ['authorization', 'machine'],
]);

/** What stops it before its first event, it only prints. */
function explainExit(_code: number | undefined, stderr: string): Refusal | undefined {
  const message = excerpt(stderr);
  if (/^Error: (No authentication|Authentication|Access denied|Copilot .* paused)/m.test(message))
    return { message, cause: 'machine' };
  if (/^Error: Failed to load models/m.test(message)) return { message, cause: 'outage' };
}

export function readCopilot(clone: string): EventReader {
  /** Its last error does not say that the model could not be reached, but the event of the call does. */
  let isCutOff = false;

  function meaningOf(printed: unknown): Meaning | undefined {
    const { type, data = {}, exitCode } = Event.safeParse(printed).data ?? {};
    if (type === 'model.call_start' || type === 'model.call_failure') isCutOff = data.failureKind === 'transport';
    if (type === 'assistant.reasoning_delta' || type === 'assistant.message_delta') return { begins: true };
    if (type === 'assistant.message') return { says: `${data.content ?? ''}\n` };
    if (type === 'tool.execution_start') return { looks: describeCall(data.toolName, data.arguments, clone) };
    if (type === 'result') return { ends: exitCode === 0 ? 'well' : {} };
    if (type !== 'session.error') return;
    const cause = CAUSES.get(data.errorType) ?? (isCutOff ? 'outage' : undefined);
    return { ends: { message: data.message, status: data.statusCode, cause } };
  }

  const signIn = 'Run `copilot login`, or set a valid COPILOT_GITHUB_TOKEN.';
  return readTextEvents({ name: 'copilot', signIn, meaningOf, explainExit });
}

export const COPILOT: ReviewTool = {
  variables: [/^COPILOT_(GITHUB_TOKEN|GH_HOST|HOME|MODEL|OFFLINE|PROVIDER_\w+)$/, /^GH_(HOST|CONFIG_DIR)$/],
  prepare: ({ clone }, _env, model) => ({
    args: [
      ...[...copilotArgs(clone), ...COPILOT_EVENTS, '--no-custom-instructions', '--no-auto-update'],
      ...(model ? ['--model', model] : []),
    ],
  }),
  read: readCopilot,
};
