import { readAllStats } from '../../shared/api/stats-sums.ts';
import type { StatsView } from '../../shared/api/stats-view.ts';
import { caveatsOf, FIGURES, headlineOf, longestWaits } from '../../shared/api/stats-words.ts';
import { count, oneLine } from '../../shared/base/text.ts';
import { isoMinute } from '../../shared/base/time.ts';
import type { ServiceContext } from '../context.ts';
import { report } from '../terminal.ts';

/** Covers every repository, unless the command line names one. */
export async function stats(ctx: ServiceContext): Promise<void> {
  const { since, repo } = ctx.flags;
  const view = await readAllStats((cursor) => ctx.call('GET /v1/stats', {}, { since, repo, cursor }));
  report(ctx, view, statsText(view));
}

/** The first column is aligned left, and the others right. */
function tableText(rows: string[][]): string {
  const widthOf = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const pad = (cell: string, column: number) => (column ? cell.padStart(widthOf(column)) : cell.padEnd(widthOf(0)));
  return rows.map((row) => row.map(pad).join('  ')).join('\n');
}

function statsText(view: StatsView): string {
  const since = isoMinute(Date.parse(view.since));
  if (view.tasks === 0) return `No task has run since ${since}.`;
  const columns = view.agents.length > 1 ? [{ ...view, agent: 'All' }, ...view.agents] : view.agents;
  const figures = [
    ['', ...columns.map(({ agent }) => oneLine(agent))],
    ...FIGURES.map(([name, show]) => [name, ...columns.map(show)]),
  ];
  const waits = longestWaits(view).map(({ name, needs_person, time, tasks }) => [
    `  ${name}${needs_person ? ' (needs you)' : ''}`,
    time,
    count(tasks, 'task'),
  ]);
  return [
    `${headlineOf(view)} since ${since}.`,
    tableText(figures),
    waits.length > 0 && `The waits that cost most time:\n${tableText(waits)}`,
    caveatsOf(view).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
