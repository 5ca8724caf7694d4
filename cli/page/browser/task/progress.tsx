import { useRef } from 'react';
import type { RouteOutput } from '../../../../shared/api/routes.ts';
import { call } from '../data/api.ts';
import { useLive } from '../data/live.ts';

const ROUTE = 'GET /v1/repos/{owner}/{name}/tasks/{task}/logs';
const WORKING_POLL_MS = 1000;
const RESTING_POLL_MS = 15_000;
const MOST_LINES = 500;
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' });

interface Log {
  lines: RouteOutput<typeof ROUTE>['lines'];
  /** How many lines came before these. */
  dropped: number;
  cursor?: string;
}

async function readOn(known: Log, repo: string, task: string): Promise<Log> {
  const { lines, cursor, more } = await call(ROUTE, { repo, task }, { cursor: known.cursor });
  const all = [...known.lines, ...lines];
  const excess = Math.max(0, all.length - MOST_LINES);
  const log = { lines: all.slice(excess), dropped: known.dropped + excess, cursor };
  return more ? readOn(log, repo, task) : log;
}

/** What `logs --follow` prints. It is folded away while no agent is at work. */
export function Progress({ repo, id, isWorking }: { repo: string; id: string; isWorking: boolean }) {
  const known = useRef<Log>({ lines: [], dropped: 0 });
  async function read() {
    known.current = await readOn(known.current, repo, id);
    return known.current;
  }
  const { value: { lines, dropped } = known.current, error } = useLive(
    id,
    read,
    isWorking ? WORKING_POLL_MS : RESTING_POLL_MS,
  );
  if (lines.length === 0 && !error) return null;

  return (
    <details className="card padded" open={isWorking}>
      <summary>Progress</summary>
      {error && <p className="muted">{error}</p>}
      {dropped > 0 && (
        <p className="muted">
          These are the last {MOST_LINES} lines. <code>jules-agent logs</code> has them all.
        </p>
      )}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <pre className="log" role="log" aria-label="Progress" tabIndex={0}>
        <span>
          {lines.map(({ at, source, text }, place) => (
            <span className="line" key={dropped + place}>
              <span className="line-number">
                <time dateTime={at}>{CLOCK.format(new Date(at))}</time> {source}
              </span>
              <span className="prose">{text}</span>
            </span>
          ))}
        </span>
      </pre>
    </details>
  );
}
