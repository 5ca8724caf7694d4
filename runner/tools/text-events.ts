/** Follows a tool whose answer is plain text among its events. */
import { z } from 'zod';
import { LIMITS } from '../../shared/base/limits.ts';
import type { EventReader, Seen } from './job.ts';
import { describeRefusal, type Refusal } from './turned-away.ts';

/* A field of another type counts as absent, so that the rest of its event is still read. */
export const text = z.string().optional().catch(undefined);
export const number = z.number().optional().catch(undefined);
export const optional = <Shape extends z.ZodRawShape>(shape: Shape) => z.object(shape).optional().catch(undefined);

/** What one event means. */
export interface Meaning {
  /** The model has begun to answer. */
  begins?: true;
  says?: string;
  /** A tool call, as a line of progress. Text from before it is no part of the answer. */
  looks?: string;
  /** What one request to the model cost. */
  costs?: number;
  ends?: 'well' | Partial<Refusal>;
  /** The vendor turned it away, and it means to try again. */
  retries?: Refusal & { isHopeless: boolean };
}

interface Dialect {
  name: string;
  /** The cure for a bad login. */
  signIn: string;
  meaningOf(event: unknown): Meaning | undefined;
  meaningOfLog?(line: string): Meaning | undefined;
  /** What its exit code and standard error add to its events. */
  explainExit?(code: number | undefined, stderr: string): Partial<Refusal> | undefined;
  decode?(words: string): string;
}

export function readTextEvents(dialect: Dialect): EventReader {
  const { name, signIn, meaningOf, meaningOfLog, explainExit, decode = String } = dialect;
  let said = '';
  let endedWell = false;
  let failure: Partial<Refusal> | undefined;
  const seen: Seen = {
    get words() {
      return decode(said);
    },
  };

  function take({ begins, says = '', looks, costs, ends, retries }: Meaning = {}): string[] {
    said = looks ? '' : (said + says).slice(0, LIMITS.reportChars + 1);
    if (begins || says || looks) [seen.worked, seen.retrying, endedWell] = [true, undefined, false];
    // One wrong figure spoils the sum.
    if (costs !== undefined) seen.costUsd = (seen.costUsd ?? 0) + (costs >= 0 ? costs : Number.NaN);
    if (ends === 'well') endedWell = true;
    else failure ??= ends;
    if (!retries) return looks ? [looks] : [];

    const outcome = describeRefusal(name, retries, signIn);
    // A tool tries again only after an error that may pass.
    const blocked =
      outcome.outcome === 'blocked' ? outcome : describeRefusal(name, { ...retries, cause: 'outage' }, '');
    seen.retrying = { outcome: blocked, isHopeless: retries.isHopeless };
    return [`Trying the model again (${retries.message})`];
  }

  return {
    seen,
    readEvent: (event) => take(meaningOf(event)),
    readLog: (line) => take(meaningOfLog?.(line)),
    conclude({ code }, printed) {
      const explained = code === 0 ? undefined : explainExit?.(code, printed?.stderr ?? '');
      if (!failure && !explained) return endedWell && code === 0 ? { outcome: 'done', words: decode(said) } : undefined;
      const message = explained?.message ?? failure?.message ?? 'It failed.';
      return describeRefusal(name, { ...failure, ...explained, message }, signIn);
    },
  };
}

/** A tool call as a line of progress. The tools name their arguments in these ways. */
export const Arguments = optional({ file_path: text, filePath: text, path: text, dir_path: text, pattern: text });

export function describeCall(tool = 'Tool', given: z.infer<typeof Arguments>, clone: string): string {
  const subject = given?.pattern ?? Object.values(given ?? {}).find(Boolean) ?? '';
  return `${tool} ${subject.replace(`${clone}/`, '')}`;
}
