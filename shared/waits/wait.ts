/** A wait as a value, and what the table says of it. */
import { z } from 'zod';
import type { ActionName, Standing } from '../base/actions.ts';
import { cut } from '../base/text.ts';
import type { FactsOf, Row } from './row.ts';
import { TABLE } from './table.ts';

export type WaitKind = keyof typeof TABLE;
type Facts = { [Kind in WaitKind]: FactsOf<(typeof TABLE)[Kind]['facts']> };
export type Wait<Kinds extends WaitKind = WaitKind> = { [Kind in Kinds]: { kind: Kind } & Facts[Kind] }[Kinds];

const ROWS: { [Kind in WaitKind]: Row<Facts[Kind]> } = TABLE;
export const WAIT_KINDS = Object.keys(TABLE) as WaitKind[];

const shapeOf = (kind: WaitKind): z.ZodObject => z.object({ kind: z.literal(kind), ...TABLE[kind].facts });
export const Wait = z.discriminatedUnion(
  'kind',
  WAIT_KINDS.map(shapeOf) as [z.ZodObject],
) as z.ZodType as z.ZodType<Wait>;

const MOST_CHARS = 2000;
const MOST_LISTED = 50;

export const describeWait = <Kind extends WaitKind>(wait: Wait<Kind>) => cut(ROWS[wait.kind].words(wait), MOST_CHARS);
export const placeOfWait = ({ kind }: Wait) => ROWS[kind].place;
export const needsPerson = (wait?: Wait) => wait !== undefined && placeOfWait(wait) === 'needs_you';
export const mayRecover = (wait?: Wait) => wait !== undefined && ROWS[wait.kind].recovers === true;

/** Such a hold is released for the change, and not for one remark. */
export const holdsItsChange = ({ files, loosened = [] }: Wait<'held'>) => files.length + loosened.length > 0;

/** A wait that passes by itself never hides one that needs a person. */
export const foremost = (...waits: (Wait | undefined)[]) => waits.find(needsPerson) ?? waits.find(Boolean);

export function actionsFor({ kind }: Wait, standing: Standing): ActionName[] {
  const { actions } = ROWS[kind];
  return Array.isArray(actions) ? actions : actions(standing);
}

/** Facts come from outside, such as a thousand checks' names, and the item that holds them has a limited size. */
export function fitWait(wait: Wait): Wait {
  const fit = (_name: string, fact: unknown) =>
    Array.isArray(fact) ? fact.slice(0, MOST_LISTED) : typeof fact === 'string' ? cut(fact, MOST_CHARS) : fact;
  return Wait.parse(JSON.parse(JSON.stringify(wait, fit)));
}

/** The wait after a call has failed. `passing` is its kind if no person is needed. */
export const waitAfter = (
  failure: { reason: string; needsPerson?: boolean },
  passing: 'outage' | 'agent_limited' = 'outage',
): Wait => ({ kind: failure.needsPerson ? 'call_refused' : passing, detail: failure.reason });
