import type { KeyboardEvent } from 'react';
import type { InboxView } from '../../../../shared/api/inbox-view.ts';
import { count } from '../../../../shared/base/text.ts';
import { addressOf, replaceAddress } from '../data/address.ts';
import { reposOf, USUAL_WINDOW, WINDOWS } from '../data/inbox.ts';
import { RepoSelect } from '../parts/repo-select.tsx';
import { PauseButton } from '../pause.tsx';
import { focusRow } from './keys.ts';

export type Filters = { q: string; repo: string; days: number };

function goToFirstRow(event: KeyboardEvent) {
  if (event.key !== 'Enter' || event.nativeEvent.isComposing) return;
  event.preventDefault();
  focusRow(document.querySelector('.row'));
}

export function FilterBar({ inbox, filters }: { inbox: InboxView; filters: Filters }) {
  function change(changed: Partial<Filters>) {
    const { q, repo, days } = { ...filters, ...changed };
    replaceAddress(addressOf('', { q, repo, days: days === USUAL_WINDOW ? '' : String(days) }));
  }

  return (
    <search className="filters">
      <input
        id="search"
        type="search"
        aria-label="Search"
        aria-keyshortcuts="/"
        placeholder="Search titles, reasons and numbers"
        value={filters.q}
        onChange={({ target }) => change({ q: target.value })}
        onKeyDown={goToFirstRow}
      />
      <RepoSelect repo={filters.repo} repos={reposOf(inbox)} onChange={(repo) => change({ repo })} />
      <select aria-label="Merged since" value={filters.days} onChange={({ target }) => change({ days: +target.value })}>
        {WINDOWS.map((days) => (
          <option key={days} value={days}>
            Merged in {count(days, 'day')}
          </option>
        ))}
      </select>
      {filters.repo && <PauseButton repo={filters.repo} pauses={inbox.pauses} />}
    </search>
  );
}
