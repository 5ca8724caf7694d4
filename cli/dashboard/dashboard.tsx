import { Box, Text, useApp, useInput } from 'ink';
import { useMemo, useRef, useState, useSyncExternalStore } from 'react';
import type { RunView } from '../../shared/api/views.ts';
import { count } from '../../shared/text.ts';
import { sync } from '../commands/sync.ts';
import type { Context } from '../context.ts';
import { refOf, whyLines } from '../describe.ts';
import { Cancelled, messageOf } from '../failures.ts';
import { TASK_KEYS } from './actions.ts';
import type { Dialog } from './dialog.ts';
import { useDetail, useRuns, useSize } from './live.ts';
import { clamp, Pager, QuestionPane, type Size, stepOf, TaskList, wrap } from './panes.tsx';
import { Settings } from './settings.tsx';

type View = 'list' | 'detail' | 'log' | 'settings';

const TASK_HELP = [...TASK_KEYS].map(([key, { label }]) => `${key} ${label}`).join(' ');
const HELP: Record<View, string> = {
  list: '↑↓ select  Enter detail  s sync  r refresh  l log  , settings  q quit',
  detail: '↑↓ scroll  Esc back  s sync  r refresh  l log  , settings  q quit',
  log: '↑↓ scroll  Esc back  q quit',
  settings: '↑↓ select  ←→ change  Esc close',
};
/** The title, the rule, two lines of help, and a spare line: Ink clears the screen for a frame that fills it. */
const FIXED_ROWS = 5;

export function Dashboard({ ctx, dialog }: { ctx: Context; dialog: Dialog }) {
  const { exit } = useApp();
  const { columns: width, rows } = useSize();
  const { log, question } = useSyncExternalStore(dialog.subscribe, dialog.read);
  const { runs, reload } = useRuns(ctx);
  const [view, setView] = useState<View>('list');
  const [busy, setBusy] = useState<string>();
  // A key can arrive before the handler of the latest frame is in place, so it cannot go by `busy`.
  const underWay = useRef<string>(undefined);
  const [selectedRef, select] = useState<string>();

  const tasks = useMemo(() => runs?.flatMap((run) => run.tasks) ?? [], [runs]);
  const indexOf = (ref?: string) =>
    Math.max(
      0,
      tasks.findIndex((task) => refOf(task) === ref),
    );
  const selected = tasks[indexOf(selectedRef)];
  // Once a task is selected it stays so, when a newer run arrives above it.
  if (selected && refOf(selected) !== selectedRef) select(refOf(selected));

  const logHeight = Math.max(2, Math.floor(rows / 5));
  const size = { width, height: Math.max(4, rows - logHeight - FIXED_ROWS) };

  /** One at a time, so that two actions never ask at once. */
  async function perform(label: string, action: () => Promise<void>): Promise<void> {
    if (underWay.current) return ctx.ui.note(`Still busy with: ${underWay.current}`);
    underWay.current = label;
    setBusy(label);
    await action().catch((error) => ctx.ui.note(`${error instanceof Cancelled ? '' : 'error: '}${messageOf(error)}`));
    underWay.current = undefined;
    setBusy(undefined);
    reload();
  }

  useInput((input, key) => {
    if (question || key.ctrl) return;
    if (key.escape) return setView('list');
    if (view === 'settings') return;
    const step = view === 'list' ? stepOf(key, size.height - 2) : 0;
    const action = TASK_KEYS.get(input);
    if (step !== 0) {
      select((ref) => {
        const task = tasks[clamp(indexOf(ref) + step, tasks.length - 1)];
        return task && refOf(task);
      });
    } else if (key.return) setView(view === 'list' && selected ? 'detail' : 'list');
    else if (input === 'q') exit();
    else if (input === ',') setView('settings');
    else if (input === 'l') setView(view === 'log' ? 'list' : 'log');
    else if (input === 'r') reload();
    else if (input === 's') void perform('sync', () => sync(ctx));
    else if (action && selected && view !== 'log') void perform(action.label, () => action.act(ctx, selected));
  });

  function mainPane() {
    if (question) return <QuestionPane key={question.id} question={question} {...size} />;
    if (view === 'settings') return <Settings values={ctx.values} />;
    if (view === 'log') return <Pager text={log.toReversed().join('\n')} {...size} />;
    if (!runs) return <Text>Reading…</Text>;
    if (view === 'detail' && selectedRef && selected) {
      return <Detail key={selectedRef} ctx={ctx} task={selectedRef} runs={runs} {...size} />;
    }
    return (
      <>
        <Box flexDirection="column" height={size.height - 2}>
          <TaskList runs={runs} selected={selected} height={size.height - 2} />
        </Box>
        <Text wrap="truncate" dimColor>
          {(selected && whyLines(selected)[0]) ?? ''}
        </Text>
        <Text wrap="truncate" dimColor>
          {(selected && whyLines(selected)[1]) ?? ''}
        </Text>
      </>
    );
  }

  const waiting = tasks.filter((task) => task.next_command).length;
  const recent = log.slice(-logHeight).flatMap((entry) => wrap(entry, width).slice(0, logHeight));
  return (
    <Box flexDirection="column" width={width}>
      <Text wrap="truncate" inverse>
        {` ${ctx.repo} · ${count(tasks.length, 'task')} · ${waiting} waiting for you${busy ? ` · ${busy}…` : ''} `}
      </Text>
      <Box flexDirection="column" height={size.height} overflow="hidden">
        {mainPane()}
      </Box>
      <Text dimColor>{'── Log '.padEnd(width, '─')}</Text>
      <Box height={logHeight}>
        <Text>{recent.slice(-logHeight).join('\n')}</Text>
      </Box>
      <Text wrap="truncate">{question || view === 'settings' || view === 'log' ? ' ' : TASK_HELP}</Text>
      <Text wrap="truncate">{question ? ' ' : HELP[view]}</Text>
    </Box>
  );
}

function Detail({ ctx, task, runs, ...size }: Size & { ctx: Context; task: string; runs: RunView[] }) {
  return <Pager text={useDetail(ctx, task, runs)} {...size} />;
}
