import type { ReactNode } from 'react';
import { placeOf } from '../../../../shared/base/text.ts';
import type { Finding } from '../../../../shared/review/findings/result.ts';
import { holdsLog } from '../../../../shared/review/format/check.ts';
import {
  describeEffect,
  describeOrigin,
  numberLines,
  otherAccounts,
} from '../../../../shared/review/format/wording.ts';
import { Prose } from '../parts/text.tsx';

const Paragraph = ({ label, text }: { label?: string; text?: string }) =>
  text && (
    <p>
      {label && <strong>{label}: </strong>}
      <Prose text={text} />
    </p>
  );

export const Answer = ({ text }: { text: string }) => (
  <blockquote>
    <Paragraph label="The author answered" text={text} />
  </blockquote>
);

export function FindingCard({ finding, children }: { finding: Finding; children?: ReactNode }) {
  const lines = numberLines(finding);
  return (
    <article className="finding stack">
      <div>
        <h3>
          <span className={`pill ${finding.blocks ? 'bad' : 'queued'}`}>{finding.severity}</span> {finding.title}
        </h3>
        <p className="facts">
          <code>{placeOf(finding)}</code>
          <span>{describeEffect(finding)}</span>
          <span>{describeOrigin(finding)}</span>
          <code>{finding.id}</code>
        </p>
      </div>
      {lines.length > 0 && (
        <pre>
          {lines.map(([number, text]) => (
            <span className="line" key={number}>
              <span className="line-number">{number}</span>
              <span>{text}</span>
            </span>
          ))}
        </pre>
      )}
      {holdsLog(finding) ? <pre className="output">{finding.detail}</pre> : <Paragraph text={finding.detail} />}
      <Paragraph label="Fix" text={finding.fix} />
      {otherAccounts(finding).map(({ heading, detail, fix }) => (
        <p className="muted" key={`${heading} ${detail} ${fix}`}>
          <Prose text={[heading, detail, fix].filter(Boolean).join('\n')} />
        </p>
      ))}
      {finding.answer && <Answer text={finding.answer} />}
      {children}
    </article>
  );
}
