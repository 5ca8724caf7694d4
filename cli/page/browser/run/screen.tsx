import { count, cut, firstLine } from '../../../../shared/base/text.ts';
import { addressOf } from '../data/address.ts';
import { call } from '../data/api.ts';
import { useLive } from '../data/live.ts';
import { Heading } from '../parts/heading.tsx';
import { Loading, Problem } from '../parts/states.tsx';
import { isDone } from '../parts/status.tsx';
import { Prose } from '../parts/text.tsx';
import { Ago } from '../parts/time.tsx';
import { Graph } from './graph.tsx';

export function RunScreen({ repo, id, shownError }: { repo: string; id: string; shownError?: string }) {
  const read = () => call('GET /v1/repos/{owner}/{name}/runs/{run}', { repo, run: id }, {});
  const { value: run, error } = useLive(`${repo} ${id}`, read);
  const problem = error && error !== shownError && <Problem title="The run could not be read" text={error} />;
  if (!run) return error ? problem : <Loading />;

  const title = cut(firstLine(run.original_task), 120);
  const done = run.tasks.filter(isDone).length;
  return (
    <>
      {problem}
      <Heading
        title={title}
        above={
          <>
            <a href={addressOf('', { repo })}>{repo}</a>
            <span>{run.id}</span>
          </>
        }
      >
        <span>
          {done} of {count(run.tasks.length, 'task')} done
        </span>
        <span>
          Started <Ago time={run.created_at} /> by {run.owner}
        </span>
      </Heading>
      <div className="stack">
        <Graph run={run} />
        <p className="muted">
          A task starts once the tasks that it depends on have merged, and have passed the base's CI.
        </p>
        {title !== run.original_task && (
          <section className="card padded stack">
            <h2>Request</h2>
            <Prose text={run.original_task} />
          </section>
        )}
      </div>
    </>
  );
}
