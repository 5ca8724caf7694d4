import type { Finding } from '../../../../shared/review/findings/result.ts';
import { type Check, listRuns } from '../../../../shared/review/format/check.ts';
import { Sentences } from '../parts/text.tsx';

type Props = { check?: Check | null; notices?: string[]; findings?: Finding[] };

/** Rows of a `<dl>`: the check's runs, and the notices. A log that one of `findings` holds is left to it. */
export const RunsAndNotices = ({ check, notices = [], findings }: Props) => (
  <>
    {check && (
      <>
        <dt>Check</dt>
        <dd className="runs">
          <code className="prose">{check.command}</code>
          {listRuns(check, findings).map(({ text, asExpected, log }) => (
            <div key={text} className={`marked ${asExpected ? 'merged' : 'needs_you'}`}>
              <p>{text}</p>
              {log && (
                <details>
                  <summary>The end of its log</summary>
                  <pre className="output">{log}</pre>
                </details>
              )}
            </div>
          ))}
        </dd>
      </>
    )}
    {notices.length > 0 && (
      <>
        <dt>Notices</dt>
        <dd>
          <Sentences items={notices} />
        </dd>
      </>
    )}
  </>
);
