/** Reads the events that a backend prints. Only its own last event says that it succeeded, and never its exit code. */
import { z } from 'zod';
import { splitLines } from '../../runner/program/output.ts';
import { readClaude } from '../../runner/tools/claude-events.ts';
import { readCodex } from '../../runner/tools/codex-events.ts';
import { readCopilot } from '../../runner/tools/copilot.ts';
import { readGemini } from '../../runner/tools/gemini.ts';
import type { EventReader } from '../../runner/tools/job.ts';
import { readOpencode } from '../../runner/tools/opencode.ts';
import { readTextEvents, text } from '../../runner/tools/text-events.ts';
import { EVENT_BYTES } from '../../runner/tools/turn.ts';
import { parseJson } from '../../shared/base/json.ts';
import { type Fields, isFields } from '../../shared/review/findings/reports/objections.ts';
import type { GeneralBackend } from './names.ts';

interface Events {
  /** The types of event that show it is the tool that speaks, and not a wrapper with a bare answer. */
  types: RegExp;
  read(checkout: string): EventReader;
  /** What it means when the tool exits cleanly without its last event. */
  unfinished?: string;
  /** Makes a last event of the one document that a wrapper may have the tool print instead. */
  fromEnvelope?(document: Fields): Fields | undefined;
}

const ClineResult = z.object({ type: z.literal('run_result'), finishReason: text, text });

const readCline = () =>
  readTextEvents({
    name: 'cline',
    signIn: 'Run `cline auth`.',
    meaningOf(event) {
      const result = ClineResult.safeParse(event).data;
      return (
        result && { says: result.text, ends: result.finishReason === 'completed' ? 'well' : { message: result.text } }
      );
    },
  });

const EVENTS: Record<GeneralBackend, Events> = {
  codex: { types: /^(thread|turn|item)\./, read: readCodex },
  claude: {
    types: /^(system|assistant|result)$/,
    read: readClaude,
    fromEnvelope: (document) =>
      document.is_error || document.structured_output || (typeof document.result === 'string' && !document.findings)
        ? { type: 'result', is_error: false, ...document }
        : undefined,
  },
  gemini: {
    types: /^(init|message|result)$/,
    unfinished: 'gave no result, as when it finds the prompt too long for its model',
    read: readGemini,
  },
  opencode: { types: /^(step_start|step_finish|text|error)$/, read: readOpencode },
  copilot: { types: /^(session|assistant)\.|^result$/, read: readCopilot },
  cline: { types: /^(agent_event|run_result)$/, read: readCline },
};

/** Follows one call's standard output. */
export function followEvents(name: GeneralBackend, checkout: string) {
  const { types, read, fromEnvelope, unfinished = 'ended before it had finished' } = EVENTS[name];
  const reader = read(checkout);
  let speaks = false;
  function take(event: unknown) {
    speaks ||= isFields(event) && types.test(String(event.type));
    reader.readEvent(event);
  }
  const lines = splitLines(EVENT_BYTES, (line) => line.startsWith('{') && take(parseJson(line)), '{');

  return {
    add(chunk: Buffer): boolean {
      lines.add(chunk);
      return speaks;
    },
    findError(stdout: string, code?: number): string | undefined {
      lines.end();
      const documents = speaks ? [] : [parseJson(stdout)].flat().filter(isFields);
      for (const document of documents) take(fromEnvelope?.(document) ?? document);
      const outcome = speaks ? reader.conclude({ code }) : undefined;
      if (outcome) return outcome.outcome === 'done' ? undefined : outcome.reason;
      if (speaks && code === 0) return `${name} ${unfinished}.`;
    },
    /** Empty if it printed no events. */
    answer(): { words?: string; aside?: string } {
      const outcome = reader.conclude({ code: 0 });
      return outcome?.outcome === 'done' ? { words: outcome.words, aside: reader.seen.aside } : {};
    },
  };
}
