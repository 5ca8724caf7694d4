import type { InboxItem } from '../../../../shared/api/inbox-view.ts';
import type { RoundView } from '../../../../shared/api/story-view.ts';
import type { TaskDetail } from '../../../../shared/api/views.ts';
import type { ActionName } from '../../../../shared/base/actions.ts';
import { hasEnded, hasSucceeded } from '../../../../shared/task/record/status.ts';
import { ActionButtons, actionsOf } from '../actions/buttons.tsx';
import { Diff } from '../parts/diff.tsx';
import { StartsAt, toneOf } from '../parts/status.tsx';
import { Prose } from '../parts/text.tsx';
import { Answer } from './finding.tsx';

type Props = { task: InboxItem; detail: TaskDetail; latest?: RoundView };

/** Where a task stands, and what can be done about it. */
export function NextSteps({ task, detail: { plan, question, held_change, red_ci }, latest }: Props) {
  const isCurrent = task.next_command && latest?.head_sha === task.pull_request?.head_sha;
  const blockers = (isCurrent && latest?.result?.findings.filter(({ blocks }) => blocks)) || [];
  const isOver = hasEnded(task.status) || hasSucceeded(task.status);
  const asked = [plan, question, task.asked].find((one) => one && one.id === task.asked?.id)?.text;
  const also: ActionName[] = task.status === 'merged' ? ['revert', 'release'] : ['send', 'cancel'];
  return (
    <section className={`card padded stack marked ${toneOf(task)}`}>
      <h2>{task.next_command ? 'This needs you' : isOver ? 'This has ended' : 'Nothing is needed from you'}</h2>
      {task.reason && (
        <p>
          <Prose text={task.reason} />
        </p>
      )}
      <StartsAt task={task} />
      {blockers.map(({ id, severity, title }) => (
        <p key={id}>
          <span className="pill bad">{severity}</span> <strong>{title}</strong>
        </p>
      ))}
      {asked && (
        <blockquote>
          <Prose text={asked} />
        </blockquote>
      )}
      {held_change && <Diff text={held_change.diff} />}
      {red_ci?.checks.map(({ name, output }) => (
        <details key={name} open>
          <summary>The log of {name}</summary>
          <pre className="output">{output || 'It printed nothing.'}</pre>
        </details>
      ))}
      {red_ci?.answer && <Answer text={red_ci.answer} />}
      <ActionButtons item={task} actions={actionsOf(task, also).filter(({ action }) => action !== 'show')} />
    </section>
  );
}
