import { Decisions } from './actions/decisions.tsx';
import { useAddress } from './data/address.ts';
import { readLaunch } from './data/api.ts';
import { reposOf, USUAL_WINDOW, useInbox, WINDOWS } from './data/inbox.ts';
import { useLive } from './data/live.ts';
import { useFocusOn } from './data/place.ts';
import { Header } from './header.tsx';
import { InboxScreen } from './inbox/screen.tsx';
import { NewRequest } from './new-request.tsx';
import { Empty, Loading, Problem } from './parts/states.tsx';
import { PauseBanners } from './pause.tsx';
import { QuotaScreen } from './quota/screen.tsx';
import { RunScreen } from './run/screen.tsx';
import { StatsScreen } from './stats/screen.tsx';
import { TaskScreen } from './task/screen.tsx';

export function App() {
  const { screen, query } = useAddress();
  const days = WINDOWS.find((choice) => String(choice) === query.get('days')) ?? USUAL_WINDOW;
  const { value: inbox, error } = useInbox(days);
  const { value: launch } = useLive('launch', readLaunch, 60_000);
  const [repo, id] = [query.get('repo') ?? '', query.get('id') ?? ''];
  const main = useFocusOn(id ? `${screen} ${repo} ${id}` : screen);
  const waiting = !error && <Loading />;

  function drawScreen() {
    switch (screen) {
      case '':
        return inbox ? <InboxScreen inbox={inbox} filters={{ repo, q: query.get('q') ?? '', days }} /> : waiting;
      case 'task':
        return <TaskScreen key={`${repo} ${id}`} repo={repo} id={id} shownError={error} />;
      case 'run':
        return <RunScreen key={`${repo} ${id}`} repo={repo} id={id} shownError={error} />;
      case 'quota':
        return inbox ? <QuotaScreen inbox={inbox} /> : waiting;
      case 'stats':
        return <StatsScreen query={query} repos={reposOf(inbox)} shownError={error} />;
      case 'new':
        return launch ? <NewRequest policy={launch.policy} repos={reposOf(inbox)} /> : waiting;
      default:
        return (
          <Empty title="There is no such screen">
            <a href="#/">Go to the inbox</a>
          </Empty>
        );
    }
  }

  return (
    <Decisions>
      <Header screen={screen} inbox={inbox} notice={launch?.notice} />
      <main ref={main} tabIndex={-1}>
        {error && <Problem title={inbox ? 'What you see may be out of date' : 'Nothing has been read'} text={error} />}
        <PauseBanners pauses={inbox?.pauses ?? []} />
        {drawScreen()}
      </main>
    </Decisions>
  );
}
