import { Box, Text, useInput } from 'ink';
import TextInput from 'ink-text-input';
import { useReducer, useState } from 'react';
import { oneLine, printable } from '../../shared/text.ts';
import { BACKENDS, GENERAL_BACKENDS } from '../backends/names.ts';
import type { Flags } from '../flags.ts';
import { clamp, stepOf } from './panes.tsx';

const NAMES = ['tool', 'tool_bin', 'plan_tool', 'approve_tool', 'feedback_tool', 'review_tool'] as const;

/** Changes `values` in place, which is how the next action comes to use them. */
export function Settings({ values }: { values: Flags }) {
  const [at, setAt] = useState(0);
  const [, redraw] = useReducer((times: number) => times + 1, 0);
  const current = NAMES[at] ?? 'tool';
  function change(value: string | undefined): void {
    Object.assign(values, { [current]: value || undefined });
    redraw();
  }

  useInput((input, key) => {
    setAt((row) => clamp(row + stepOf(key, NAMES.length), NAMES.length - 1));
    const turn = Number(key.rightArrow || key.return || input === ' ') - Number(key.leftArrow);
    if (turn === 0 || current === 'tool_bin') return;
    const choices = [undefined, ...(current === 'review_tool' ? BACKENDS : GENERAL_BACKENDS)];
    change(choices.at((choices.indexOf(values[current]) + turn) % choices.length));
  });

  return (
    <>
      <Text bold>Settings, until you quit. They are never saved.</Text>
      {NAMES.map((name) => (
        <Box key={name}>
          <Text>{`${name === current ? '›' : ' '} ${name.replace('_', '-').padEnd(15)}`}</Text>
          {name === 'tool_bin' && name === current ? (
            <TextInput value={printable(values.tool_bin ?? '')} onChange={change} placeholder="type a path" />
          ) : (
            <Text>{oneLine(values[name] ?? '(not set)')}</Text>
          )}
        </Box>
      ))}
    </>
  );
}
