import type { InboxItem } from '../../../../shared/api/inbox-view.ts';
import { runAddress } from '../data/address.ts';
import { OutLink } from './text.tsx';

export const TaskLinks = ({
  item: { repo, run_id, run_size, pull_request, session_url, wait },
}: {
  item: InboxItem;
}) => (
  <>
    {run_size > 1 && <a href={runAddress(repo, run_id)}>Plan of {run_size} tasks</a>}
    {pull_request && <OutLink url={pull_request.url}>Pull request #{pull_request.number}</OutLink>}
    {wait?.kind === 'reverting' && <OutLink url={String(wait.url)}>Its revert</OutLink>}
    {session_url && <OutLink url={session_url}>Session</OutLink>}
  </>
);
