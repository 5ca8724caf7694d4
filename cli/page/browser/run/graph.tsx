import type { RunView } from '../../../../shared/api/views.ts';
import { taskAddress } from '../data/address.ts';
import { isDone, StartsAt, Status, toneOf } from '../parts/status.tsx';
import { BOX, layOut } from './layout.ts';

export function Graph({ run: { repo, id, tasks } }: { run: RunView }) {
  const { boxes, arrows, width, height } = layOut(tasks);
  return (
    <div className="card padded graph">
      <div style={{ width, height }}>
        <svg width={width} height={height} aria-hidden="true">
          <marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="5" markerHeight="5">
            <path d="M0 0 8 4 0 8z" />
          </marker>
          {arrows.map(({ from, to, path }) => (
            <path key={`${from.id} ${to.id}`} className={`arrow ${isDone(from) ? '' : 'open'}`} d={path} />
          ))}
        </svg>
        <ol aria-label="Tasks">
          {boxes.map(({ task, needs, x, y }) => (
            <li key={task.id} style={{ left: x, top: y, ...BOX }}>
              <a className={`card marked ${toneOf(task)}`} href={taskAddress({ repo, id: `${id}:${task.id}` })}>
                <span className="facts">
                  <Status task={task} /> {task.starts_at ? <StartsAt task={task} /> : task.id}
                </span>
                <strong className="clamped">{task.title}</strong>
                {needs.length > 0 && <span className="needs">After {needs.map((need) => need.id).join(', ')}</span>}
              </a>
            </li>
          ))}
        </ol>
      </div>
    </div>
  );
}
