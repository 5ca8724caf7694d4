import { Text } from 'ink';
import { useMemo } from 'react';
import { keyOf, SECTIONS, STATUS_WORDS } from '../../shared/api/inbox-sections.ts';
import type { InboxItem, InboxView } from '../../shared/api/inbox-view.ts';
import { ageOf, headingOf, labelOfItem, placeOfItem } from '../describe/inbox.ts';
import { brief, colorOf } from '../describe/work.ts';
import { hasColor } from '../terminal.ts';
import { clamp } from './panes.tsx';

const STATUS_WIDTH = Math.max(...Object.values(STATUS_WORDS).map(({ length }) => length));
const MOST_PLACE_WIDTH = 24;

/** Draws only the rows in view, however many tasks there are. */
export function TaskList({ inbox, selected, height }: { inbox: InboxView; selected?: InboxItem; height: number }) {
  const { rows, placeWidth } = useMemo(() => {
    const filled = SECTIONS.filter((section) => inbox[section].length > 0);
    const widest = filled
      .flatMap((section) => inbox[section])
      .reduce((most, item) => Math.max(most, placeOfItem(item).length), 0);
    return {
      rows: filled.flatMap((section) => [headingOf(section, inbox[section].length, inbox), ...inbox[section]]),
      placeWidth: Math.min(widest, MOST_PLACE_WIDTH),
    };
  }, [inbox]);
  const top = clamp((selected ? rows.indexOf(selected) : 0) - Math.floor(height / 2), rows.length - height);
  return rows.slice(top, top + height).map((row) =>
    typeof row === 'string' ? (
      <Text key={row} wrap="truncate" bold>
        {row}
      </Text>
    ) : (
      <Text key={keyOf(row)} wrap="truncate" bold={row === selected}>
        {`${row === selected ? '›' : ' '} ${ageOf(row).padStart(3)} `}
        <Text color={hasColor() ? colorOf(row) : undefined}>{STATUS_WORDS[row.status].padEnd(STATUS_WIDTH)}</Text>
        {` ${brief(placeOfItem(row), placeWidth).padEnd(placeWidth)} ${labelOfItem(row)}`}
      </Text>
    ),
  );
}
