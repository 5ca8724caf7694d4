/** What holds a merge, for the terminal and the page alike. A browser loads this, so it imports only types. */
import type { WaitView } from '../../shared/api/wait-view.ts';
import type { Wait } from '../../shared/waits/wait.ts';

const isHeld = (wait: { kind: string } | null): wait is Wait<'held'> => wait?.kind === 'held';

/** Each thing that a release would lift, and each label that it would not. The wait's own words leave some out. */
export function listHolds({ wait }: Pick<WaitView, 'wait'>): { text: string; url?: string }[] {
  if (!isHeld(wait)) return [];
  return [
    ...wait.remarks.map(({ by, url }) => ({ text: `The comment by ${by}`, url })),
    ...wait.files.map((file) => ({ text: `The change to hold_paths (${file})` })),
    ...(wait.loosened ?? []).map((text) => ({ text })),
    ...wait.labels.map((label) => ({ text: `Not the label ${label}, which holds until it is taken off` })),
  ];
}
