import { itemsOf, matchesFilter, SECTIONS } from '../../../../shared/api/inbox-sections.ts';
import type { InboxItem, InboxView } from '../../../../shared/api/inbox-view.ts';
import { count } from '../../../../shared/base/text.ts';
import { Heading } from '../parts/heading.tsx';
import { Empty } from '../parts/states.tsx';
import { FilterBar, type Filters } from './filter-bar.tsx';
import { useInboxKeys } from './keys.ts';
import { InboxSection } from './section.tsx';
import { Tiles } from './tiles.tsx';

export function InboxScreen({ inbox, filters }: { inbox: InboxView; filters: Filters }) {
  useInboxKeys();
  const { repo, q, days } = filters;
  const matches = (item: InboxItem) => (!repo || item.repo === repo) && (!q || matchesFilter(item, q));
  const sections = SECTIONS.map((name) => ({ name, items: inbox[name].filter(matches) }));
  const { length } = inbox.needs_you;

  return (
    <>
      <Heading
        title={length ? `${count(length, 'task')} ${length === 1 ? 'needs' : 'need'} you` : 'Nothing needs you'}
      />
      <Tiles inbox={inbox} days={days} />
      <FilterBar inbox={inbox} filters={filters} />
      {sections.map(
        ({ name, items }) =>
          items.length > 0 && <InboxSection key={`${name} ${repo} ${q}`} name={name} items={items} />,
      )}
      {sections.every(({ items }) => items.length === 0) &&
        (itemsOf(inbox).length > 0 ? (
          <Empty title="No task matches">
            <a href="#/">Clear the search and the filter</a>
          </Empty>
        ) : (
          <Empty title="No work yet">
            <a href="#/new">Make a request</a>, and follow it here to its merge.
          </Empty>
        ))}
    </>
  );
}
