/** How a command talks to a person: in a terminal, or inside the dashboard. It makes all text printable. */
export interface Ui {
  /** Whether anyone is there to answer. The questions throw `Cancelled` when they are left unanswered. */
  interactive: boolean;
  /** A result. */
  say(text: string): void;
  /** Progress, a warning or a hint. */
  note(text: string): void;
  ask(question: Question & { initial?: string; multiline?: boolean }): Promise<string>;
  /** Each choice is a letter, with what it does. Enter alone takes `usual`. */
  choose(question: Question & { choices: Record<string, string>; usual?: string }): Promise<string>;
}

export interface Question {
  message: string;
  /** What the person needs to read before answering. */
  about?: string;
}

export const listChoices = (choices: Record<string, string>): string =>
  Object.entries(choices)
    .map(([letter, meaning]) => `[${letter}] ${meaning}`)
    .join('  ');

export const confirm = async (ui: Ui, question: Question): Promise<boolean> =>
  (await ui.choose({ ...question, choices: { y: 'yes', n: 'no' }, usual: 'n' })) === 'y';
