import { Text } from 'ink';
import { useMemo } from 'react';
import {
  isTask,
  keyOf,
  lesserOf,
  type Row,
  rowsOf,
  SECTIONS,
  STATUS_WORDS,
  stateOf,
} from '../../shared/api/inbox-sections.ts';
import type { InboxView } from '../../shared/api/inbox-view.ts';
import { ageOf, headingOf, labelOfItem, placeOfItem } from '../describe/inbox.ts';
import { brief, colorOf } from '../describe/work.ts';
import { hasColor } from '../terminal.ts';
import { clamp } from './panes.tsx';

const STATUS_WIDTH = Math.max(...Object.values(STATUS_WORDS).map(({ length }) => length));
const MOST_PLACE_WIDTH = 24;

/** Draws only the rows in view, however many tasks there are. */
export function TaskList({ inbox, selected, height }: { inbox: InboxView; selected?: Row; height: number }) {
  const { rows, placeWidth } = useMemo(() => {
    const filled = SECTIONS.map((name) => ({ name, items: rowsOf(inbox, name) })).filter(({ items }) => items.length);
    const widest = filled
      .flatMap(({ items }) => items)
      .reduce((most, item) => Math.max(most, placeOfItem(item).length), 0);
    return {
      rows: filled.flatMap(({ name, items }) => [headingOf(name, items.length, inbox), ...items]),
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
        <Text color={hasColor() ? (isTask(row) ? colorOf(row) : 'yellow') : undefined}>
          {stateOf(row).padEnd(STATUS_WIDTH)}
        </Text>
        {` ${brief(placeOfItem(row), placeWidth).padEnd(placeWidth)} ${labelOfItem(row)}`}
        <Text dimColor>{lesserOf(row) && ` · ${lesserOf(row)?.heading}`}</Text>
      </Text>
    ),
  );
}
