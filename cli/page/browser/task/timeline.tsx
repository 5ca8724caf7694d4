import { STATUS_WORDS } from '../../../../shared/api/inbox-sections.ts';
import { allPages } from '../../../../shared/api/pages.ts';
import type { TimelineEntry } from '../../../../shared/task/record/timeline.ts';
import { call } from '../data/api.ts';
import { useLive } from '../data/live.ts';
import { Prose } from '../parts/text.tsx';
import { At } from '../parts/time.tsx';

async function readTimeline(repo: string, task: string): Promise<TimelineEntry[]> {
  const route = 'GET /v1/repos/{owner}/{name}/tasks/{task}/timeline';
  return (await allPages((cursor) => call(route, { repo, task }, { cursor }))).flatMap((page) => page.timeline);
}

export function Timeline({ repo, id }: { repo: string; id: string }) {
  const { value: entries = [], error } = useLive(id, () => readTimeline(repo, id));
  return (
    <section className="card padded stack">
      <h2>Timeline</h2>
      {error && <p className="muted">{error}</p>}
      <ol className="timeline">
        {entries.map(({ at, by, status, text }, place) => (
          <li key={place}>
            <p className="facts">
              <strong>{STATUS_WORDS[status]}</strong>
              <At time={at} />
              {by !== 'jules-agent' && <span>{by}</span>}
            </p>
            <Prose text={text} />
          </li>
        ))}
      </ol>
    </section>
  );
}
