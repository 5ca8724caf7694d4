import type { RoundView } from '../../../../shared/api/story-view.ts';
import type { LaneSummary } from '../../../../shared/review/findings/result.ts';
import { checkOf } from '../../../../shared/review/format/check.ts';
import { laneNote, outcomeOf, readerOf } from '../../../../shared/review/format/wording.ts';
import { OutLink, Sentences } from '../parts/text.tsx';
import { RunsAndNotices } from './runs.tsx';

const CI_TONES: Record<string, string> = { success: 'merged', failure: 'bad', stalled: 'needs_you' };
const inWords = (state: string) => state.toLowerCase().replaceAll('_', ' ');

function Lane({ lane }: { lane: LaneSummary }) {
  const outcome = outcomeOf(lane);
  const reader = readerOf(lane);
  const remark = outcome === 'COMPLETED' ? lane.carried_from && 'carried' : inWords(outcome);
  return (
    <span className={`pill ${outcome === 'COMPLETED' ? 'queued' : 'needs_you'}`} title={laneNote(lane)}>
      <OutLink url={lane.session_url}>{lane.name}</OutLink>
      {reader && ` (${reader})`}
      {remark && `: ${remark}`}
    </span>
  );
}

/** The review's lanes, its runs of the check, and the commit's CI. */
export function Checks({ round: { result, ci } }: { round: RoundView }) {
  const lanes = result?.lanes ?? [];
  const remarks = lanes.flatMap(({ name, reason }) => (reason ? [`${name}: ${reason}`] : []));
  return (
    <dl>
      {lanes.length > 0 && (
        <>
          <dt>Lanes</dt>
          <dd className="checks">
            {lanes.map((lane) => (
              <Lane key={lane.name} lane={lane} />
            ))}
          </dd>
        </>
      )}
      {remarks.length > 0 && (
        <dd className="muted">
          <Sentences items={remarks} />
        </dd>
      )}
      <RunsAndNotices check={checkOf(result)} notices={result?.notices} findings={result?.findings} />
      <dt>CI</dt>
      <dd className="checks muted">
        {!ci?.length && (ci ? 'No checks reported' : 'Not read')}
        {ci?.map(({ name, state, url }) => (
          <span key={`${name} ${url}`} className={`pill ${CI_TONES[state] ?? 'queued'}`}>
            <OutLink url={url}>{name}</OutLink>: {inWords(state)}
          </span>
        ))}
      </dd>
    </dl>
  );
}
