import { readAllStats, USUAL_STATS_DAYS } from '../../../../shared/api/stats-sums.ts';
import type { StatsView } from '../../../../shared/api/stats-view.ts';
import { caveatsOf, FIGURES, headlineOf, longestWaits } from '../../../../shared/api/stats-words.ts';
import { count } from '../../../../shared/base/text.ts';
import { DAY, iso } from '../../../../shared/base/time.ts';
import { addressOf, replaceAddress } from '../data/address.ts';
import { call } from '../data/api.ts';
import { useLive } from '../data/live.ts';
import { Heading } from '../parts/heading.tsx';
import { RepoSelect } from '../parts/repo-select.tsx';
import { Empty, Loading, Problem } from '../parts/states.tsx';

const WINDOWS = [1, 3, 7, USUAL_STATS_DAYS, 90];
/** Every task of the window is read, so this is done far less often than the inbox. */
const POLL_MS = 60_000;

type Props = { query: URLSearchParams; repos: string[]; shownError?: string };

export function StatsScreen({ query, repos, shownError }: Props) {
  const repo = query.get('repo') ?? '';
  const days = WINDOWS.find((choice) => String(choice) === query.get('days')) ?? USUAL_STATS_DAYS;
  const key = `${days} ${repo}`;
  async function read() {
    const input = { since: iso(Date.now() - days * DAY), repo: repo || undefined };
    return { key, stats: await readAllStats((cursor) => call('GET /v1/stats', {}, { ...input, cursor })) };
  }
  const { value, error } = useLive(key, read, POLL_MS);
  // The figures of the last choice must not stand under the new one.
  const stats = value?.key === key ? value.stats : undefined;
  const choose = (repo: string, days: number) =>
    replaceAddress(addressOf('stats', { repo, days: days === USUAL_STATS_DAYS ? '' : String(days) }));

  return (
    <>
      {error && error !== shownError && <Problem title="The figures could not be read" text={error} />}
      <Heading title={stats ? headlineOf(stats) : 'Stats'} />
      <div className="filters">
        <RepoSelect repo={repo} repos={repos} onChange={(chosen) => choose(chosen, days)} />
        <select aria-label="Period" value={days} onChange={({ target }) => choose(repo, +target.value)}>
          {WINDOWS.map((choice) => (
            <option key={choice} value={choice}>
              Last {count(choice, 'day')}
            </option>
          ))}
        </select>
      </div>
      {stats ? <Stats stats={stats} /> : !error && <Loading />}
    </>
  );
}

function Stats({ stats }: { stats: StatsView }) {
  if (stats.tasks === 0)
    return <Empty title="No task has run in this period">Choose a longer one, or start a new request.</Empty>;
  return (
    <div className="stack">
      <div className="tiles figures">
        {FIGURES.map(([name, show]) => (
          <p className="tile" key={name}>
            <b>{show(stats)}</b> <span>{name}</span>
          </p>
        ))}
      </div>
      {caveatsOf(stats).map((caveat) => (
        <p className="facts" key={caveat}>
          {caveat}
        </p>
      ))}
      <div className="pair tables">
        <Agents agents={stats.agents} />
        <Waits waits={longestWaits(stats)} />
      </div>
    </div>
  );
}

function Agents({ agents }: Pick<StatsView, 'agents'>) {
  return (
    <div className="stack">
      <h2>By agent</h2>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <section className="card sideways" aria-label="By agent" tabIndex={0}>
        <table>
          <thead>
            <tr>
              <th>Agent</th>
              {agents.map(({ agent }) => (
                <th key={agent}>{agent}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {FIGURES.map(([name, show]) => (
              <tr key={name}>
                <th scope="row">{name}</th>
                {agents.map((figures) => (
                  <td key={figures.agent}>{show(figures)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </section>
    </div>
  );
}

function Waits({ waits }: { waits: ReturnType<typeof longestWaits> }) {
  const [longest] = waits;
  return (
    <div className="stack">
      <h2>The waits that cost most time</h2>
      {longest ? (
        <table className="card" aria-label="Waits">
          <thead>
            <tr>
              <th>Wait</th>
              <th>Tasks</th>
              <th>Time</th>
            </tr>
          </thead>
          <tbody>
            {waits.map(({ kind, name, needs_person, tasks, time, seconds }) => (
              <tr key={kind} className={needs_person ? 'needs_you' : 'working'}>
                <td>
                  {name} {needs_person && <span className="pill">Needs you</span>}
                  <div className="share" style={{ width: `${(100 * seconds) / longest.seconds}%` }} />
                </td>
                <td>{tasks}</td>
                <td>{time}</td>
              </tr>
            ))}
          </tbody>
        </table>
      ) : (
        <p className="muted">No task has had to wait.</p>
      )}
    </div>
  );
}
