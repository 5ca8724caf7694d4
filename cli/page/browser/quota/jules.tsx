import { itemsOf, keyOf } from '../../../../shared/api/inbox-sections.ts';
import type { InboxView } from '../../../../shared/api/inbox-view.ts';
import { count } from '../../../../shared/base/text.ts';
import { taskAddress } from '../data/address.ts';
import { Heading } from '../parts/heading.tsx';
import { Problem } from '../parts/states.tsx';
import { Prose } from '../parts/text.tsx';
import { At } from '../parts/time.tsx';
import { QuotaChart } from './chart.tsx';

export function JulesQuota({ inbox }: { inbox: InboxView }) {
  const { limit, used, reserved, left, next_free_at, session_times, warning, tasks } = inbox.quota;
  return (
    <>
      <Heading title={limit === null ? `${count(used, 'session')} used` : `${left} of ${count(limit, 'session')} left`}>
        <span className="legend working">{used} used at Jules in the last 24 hours</span>
        <span className="legend needs_you">{reserved} reserved for work that has begun</span>
        {next_free_at && (
          <span>
            The next comes back <At time={next_free_at} />
          </span>
        )}
      </Heading>
      {warning && <Problem title="The count may be low" text={warning} />}
      <div className="stack">
        {limit === null ? (
          <p>
            <Prose text="No daily limit is set. With `jules_plan` or `daily_sessions`, work waits until it fits." />
          </p>
        ) : (
          <div className="gauge" aria-hidden="true">
            <span className="working" style={{ flexGrow: used }} />
            <span className="needs_you" style={{ flexGrow: reserved }} />
            <span style={{ flexGrow: left ?? 0 }} />
          </div>
        )}
        <QuotaChart times={session_times} />
        {tasks.length > 0 && <TaskTable inbox={inbox} />}
      </div>
    </>
  );
}

function TaskTable({ inbox }: { inbox: InboxView }) {
  const titles = new Map(itemsOf(inbox).map((item) => [keyOf(item), item.title]));
  return (
    <table className="card">
      <thead>
        <tr>
          <th>Task</th>
          <th>Used</th>
          <th>Reserved</th>
        </tr>
      </thead>
      <tbody>
        {inbox.quota.tasks.map((task) => (
          <tr key={keyOf(task)}>
            <td>
              <div className="facts">
                <a className="task" href={taskAddress(task)}>
                  {titles.get(keyOf(task)) ?? task.id}
                </a>
                <span>{task.repo}</span>
                {task.starts_at && (
                  <span>
                    Starts about <At time={task.starts_at} />
                  </span>
                )}
              </div>
            </td>
            <td>{task.sessions}</td>
            <td>{task.reserved}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
