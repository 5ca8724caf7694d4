import type { ReactNode } from 'react';
import type { StoryView } from '../../../../shared/api/story-view.ts';
import { shortSha } from '../../../../shared/base/text.ts';
import { OutLink, Prose, Sentences } from '../parts/text.tsx';
import { At } from '../parts/time.tsx';
import { RunsAndNotices } from './runs.tsx';

type Props = { receipt: NonNullable<StoryView['receipt']>; sessions: StoryView['sessions']; children: ReactNode };

export const Receipt = ({ receipt, sessions, children }: Props) => (
  <section className="card padded stack marked merged">
    <h2>Receipt</h2>
    <dl>
      <dt>Merged</dt>
      <dd>
        {receipt.head_sha && <code>{shortSha(receipt.head_sha)}</code>} <At time={receipt.merged_at} />
      </dd>
      <dt>Passed by</dt>
      <dd>{receipt.passed_by ?? 'Nothing passed it'}</dd>
      <RunsAndNotices check={receipt.check} notices={receipt.notices} />
      <dt>Sessions</dt>
      <dd>
        {sessions.coding} for coding, {sessions.review} for reviews
      </dd>
      <dt>Overrides</dt>
      <dd>{receipt.overrides.length > 0 ? <Sentences items={receipt.overrides} /> : 'None'}</dd>
      {receipt.revert_url && (
        <>
          <dt>Revert</dt>
          <dd>
            <OutLink url={receipt.revert_url}>{receipt.revert_url}</OutLink>
          </dd>
        </>
      )}
    </dl>
    {receipt.method_note && <p>{receipt.method_note}</p>}
    {receipt.ci_note && (
      <p>
        <Prose text={receipt.ci_note} />
      </p>
    )}
    {children}
  </section>
);
