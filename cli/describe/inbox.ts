import { describeSpan, SECTION_WORDS, SECTIONS, type Section, STATUS_WORDS } from '../../shared/api/inbox-sections.ts';
import type { InboxItem, InboxView } from '../../shared/api/inbox-view.ts';
import type { QuotaView } from '../../shared/api/quota-view.ts';
import { count, oneLine } from '../../shared/base/text.ts';
import { isoMinuteAfter } from '../../shared/base/time.ts';
import { agentOf, brief, indent, pauseLines } from './work.ts';

/** The inbox as printable text, for the command and the dashboard alike. */

export const ageOf = ({ since }: InboxItem): string => describeSpan(Date.now() - Date.parse(since));

export const placeOfItem = ({ repo, pull_request }: InboxItem): string =>
  oneLine(`${repo}${pull_request ? `#${pull_request.number}` : ''}`);

/** A one-task run needs no id to tell its tasks apart. */
export const labelOfItem = ({ id, run_size, title }: InboxItem): string =>
  `${run_size > 1 ? `${oneLine(id.split(':').at(-1) ?? '')} ` : ''}${brief(title, 200)}`;

export function headingOf(section: Section, size: number, { since }: InboxView): string {
  const window = section === 'merged' ? ` in the last ${describeSpan(Date.now() - Date.parse(since))}` : '';
  return `${SECTION_WORDS[section]}${window} (${size})`;
}

export const describeStart = ({ starts_at }: InboxItem) =>
  starts_at && `Starts in about ${describeSpan(Date.parse(starts_at) - Date.now())}.`;

export const describeQuota = ({ limit, used, reserved, left }: QuotaView): string =>
  limit === null
    ? `${count(used, 'session')} in the last 24 hours`
    : `${used} of ${limit} sessions used, ${reserved} reserved, ${left} left`;

function itemLines(item: InboxItem, section: Section): string[] {
  const line = `${ageOf(item).padStart(4)}  ${STATUS_WORDS[item.status]} · ${placeOfItem(item)} · ${labelOfItem(item)}`;
  if (section === 'merged') return [line];
  // The reason of a job that changed nothing quotes its words already.
  const isQuoted = item.asked && item.reason?.includes(`: ${oneLine(item.asked.text).slice(0, 200)}`);
  const below = [
    [describeStart(item), item.reason && brief(item.reason, 400)].filter(Boolean).join(' '),
    item.asked && !isQuoted && `${agentOf(item)} wrote: ${brief(item.asked.text, 200)}`,
    item.next_command && `Next: ${oneLine(item.next_command)}`,
  ];
  return [line, ...below.flatMap((text) => (text ? [indent(text, ' '.repeat(6))] : []))];
}

export function inboxText(inbox: InboxView): string {
  const { quota } = inbox;
  const sections = SECTIONS.flatMap((section) => {
    const items = inbox[section];
    if (items.length === 0) return section === 'needs_you' ? ['Nothing needs you.'] : [];
    return [headingOf(section, items.length, inbox), ...items.flatMap((item) => itemLines(item, section))].join('\n');
  });
  const nextFree = quota.limit !== null && quota.next_free_at;
  const comesBack = nextFree ? ` The next comes back at ${isoMinuteAfter(Date.parse(nextFree))}.` : '';
  return [
    ...inbox.pauses.map((pause) => pauseLines(pause).join('\n')),
    ...sections,
    ...(quota.uses_jules ? [`Quota: ${describeQuota(quota)}.${comesBack}`] : []),
  ].join('\n\n');
}
