import type { RoundView } from '../../../../shared/api/story-view.ts';
import { count, shortSha } from '../../../../shared/base/text.ts';
import { Diff } from '../parts/diff.tsx';

export function Changes({ changes: { from, lines, diff } }: { changes: NonNullable<RoundView['changes']> }) {
  const since = `What changed since ${shortSha(from)}`;
  if (!diff) return <p className="muted">{`${since}: ${lines === null ? 'too much to show' : 'nothing'}.`}</p>;
  return (
    <details>
      <summary>{lines === null ? since : `${since}: ${count(lines, 'line')}`}</summary>
      <p className="muted">A row's first mark is this round's change. Its second is the pull request's.</p>
      <Diff text={diff} />
    </details>
  );
}
