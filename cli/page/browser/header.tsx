import { rowsOf } from '../../../shared/api/inbox-sections.ts';
import type { InboxView } from '../../../shared/api/inbox-view.ts';
import { PauseButton } from './pause.tsx';

export function Header({ screen, inbox, notice }: { screen: string; inbox?: InboxView; notice?: string }) {
  const waiting = inbox ? rowsOf(inbox, 'needs_you').length : 0;
  const current = (name: string) => (screen === name ? 'page' : undefined);
  return (
    <header className="top">
      {notice && <p className="launch-notice">{notice}</p>}
      <div className="bar">
        <a className="brand" href="#/" aria-label="jules-agent">
          <img src="icon.svg" alt="" width={24} height={24} />
          <span>jules-agent</span>
        </a>
        <nav aria-label="Screens">
          <a href="#/" aria-current={current('')}>
            Inbox {waiting > 0 && <span className="pill needs_you">{waiting}</span>}
          </a>
          <a href="#/quota" aria-current={current('quota')}>
            {inbox?.quota.uses_jules ? 'Quota' : 'Budget'}
          </a>
          <a href="#/stats" aria-current={current('stats')}>
            Stats
          </a>
        </nav>
        {inbox && <PauseButton repo={null} pauses={inbox.pauses} />}
        <a className="button primary" href="#/new" aria-label="New request">
          New<span className="wide-only">&nbsp;request</span>
        </a>
      </div>
    </header>
  );
}
