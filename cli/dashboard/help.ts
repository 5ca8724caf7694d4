export type View = 'list' | 'detail' | 'log' | 'settings' | 'filter' | 'help';

/** The keys that work in each view, whichever task is selected. */
export const VIEW_KEYS: Record<View, string> = {
  list: '↑↓ select  Enter open  / filter  s sync  l log  ? help  q quit',
  detail: '↑↓ scroll  Esc back  s sync  l log  ? help  q quit',
  log: '↑↓ scroll  Esc back  q quit',
  help: '↑↓ scroll  Esc back  q quit',
  settings: '↑↓ select  ←→ change  Esc close',
  filter: 'Enter keep the filter  Esc clear it',
};

export const HELP_TEXT = `The selected task                        Anywhere
  a  Approve its plan                      ↑ ↓    Select, or scroll
  f  Draft a reply with the backend        Enter  Open the task
  e  Send its agent a message              Esc    Go back, or clear the filter
  v  Have its head reviewed                /      Filter the list
  P  Pass its head yourself                s      Read agents and GitHub now
  m  Merge it                              r      Read the list again
  n  Start the next task of its run        l      The whole log
  t  Retry with a fresh session            ,      Change the backends
  R  Release what holds it                 q      Quit
  U  Revert its merge
  d  Delete it

The line under the log offers the keys that can work on the selected task.
a, P, m, R, U and d ask first. PgUp, PgDn, Home and End move further.`;
