import { printable } from '../../shared/text.ts';
import { Cancelled } from '../failures.ts';
import type { Question, Ui } from '../ui.ts';

const LOG_LINES = 500;

export interface OpenQuestion extends Question {
  id: number;
  initial?: string;
  choices?: Record<string, string>;
  usual?: string;
  answer(text: string): void;
  leave(): void;
}

export type Dialog = ReturnType<typeof createDialog>;

/** The `Ui` that commands get inside the dashboard: what they say goes to the log, and what they ask to the screen. */
export function createDialog() {
  let state: { log: string[]; question?: OpenQuestion } = { log: [] };
  let asked = 0;
  const listeners = new Set<() => void>();
  function update(change: Partial<typeof state>): void {
    state = { ...state, ...change };
    for (const listener of listeners) listener();
  }

  function log(text: string): void {
    const time = new Date().toTimeString().slice(0, 8);
    update({ log: [...state.log, `${time} ${printable(text)}`].slice(-LOG_LINES) });
  }

  const ask = (question: Question) =>
    new Promise<string>((answer, reject) => {
      update({ question: { ...question, id: ++asked, answer, leave: () => reject(new Cancelled()) } });
    }).finally(() => update({ question: undefined }));

  const ui: Ui = { interactive: true, say: log, note: log, ask, choose: ask };
  return {
    ui,
    read: () => state,
    subscribe(listener: () => void) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  };
}
