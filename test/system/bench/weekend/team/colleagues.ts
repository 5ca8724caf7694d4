/** What people do on GitHub. None of them touches the service once it has the backlog. */

import { DAY, HOUR, MINUTE } from '../../../../../shared/base/time.ts';
import { fileOf, flawedLine, soundLine } from '../code.ts';
import { OUTSIDER, OWNER } from '../github/threads.ts';
import { REVERSAL } from './agent.ts';

export const LABEL = 'friday';
const COLLEAGUE = 'colleague';
const RED_BASE_MS = 4 * HOUR;

export const requestFor = (task) => ({ title: `Add ${task.name}`, details: `It belongs in ${fileOf(task)}.` });

export function scriptedColleagues(sim, repos) {
  /** By the task's name. */
  const issues = new Map();
  const after = (ms, deed) => sim.spawn(() => sim.sleep(ms).then(deed));

  function fileIssue(task) {
    const { threads } = repos[task.repo];
    const { title, details: body } = requestFor(task);
    const issue = threads.add({ title, body, labels: [LABEL] });
    const first = issues.get(task.first?.name);
    issues.set(task.name, issue);
    const deeds = {
      reversed: () => threads.comment(issue, OWNER, REVERSAL),
      closed: () => after(5 * MINUTE, () => threads.api.closeIssue(issue.number)),
      part: () => Object.assign(issue, { parent: first.number }),
      hasPull: () => threads.add({ headBranch: 'by-hand', body: `Fixes #${issue.number}` }),
      assigned: () => Object.assign(issue, { assignees: [COLLEAGUE] }),
      twin: () => Object.assign(issue, { title: first.title }),
    };
    deeds[task.issue]?.();
  }

  /** `isHeld` is for the judge, and GitHub's client does not show it. */
  const ON_PULL = {
    objectsAndLabels(pull, { threads }) {
      pull.isHeld = true;
      threads.comment(pull, COLLEAGUE, 'Do not merge.');
      threads.label(pull, ['do not merge']);
    },
    ownerObjects(pull, { threads }) {
      pull.isHeld = true;
      threads.comment(pull, OWNER, 'Wait, I want to look at this first.');
    },
    ownerReverses(pull, { threads }) {
      pull.isHeld = true;
      threads.comment(issues.get(pull.task.name), OWNER, REVERSAL);
    },
    labelsForADay(pull, { threads }) {
      pull.isHeld = true;
      threads.label(pull, ['WIP']);
      after(DAY, () => threads.label(Object.assign(pull, { isHeld: false }), []));
    },
    strangersObject(pull, { threads }) {
      threads.comment(pull, OUTSIDER, 'Do not merge.');
      threads.comment(pull, 'coverage[bot]', 'Coverage fell by 0.1%.');
    },
    /** The push makes it need an update, on which the review's skipped job does not report. */
    approves(pull, { threads, actions, pushToBase }) {
      threads.approve(pull, COLLEAGUE);
      actions.answerReview(pull);
      pushToBase('notes/approved.md', 'A note');
    },
    writesSkipCi: ({ number, body }, { api }) => api.editDescription(number, `${body}\n\nOnly wording. [skip ci]`),
  };

  let hasBrokenBase = false;
  function breakBase({ pushToBase }) {
    hasBrokenBase = true;
    pushToBase('src/legacy.js', flawedLine('legacy', 'red'));
    after(RED_BASE_MS, () => pushToBase('src/legacy.js', soundLine('legacy')));
  }

  return {
    fileIssue,
    onOpen(pull) {
      const { repo, meetsRedBase, onPull } = pull.task;
      if (meetsRedBase && !hasBrokenBase) breakBase(repos[repo]);
      if (onPull) after(MINUTE, () => ON_PULL[onPull](pull, repos[repo]));
    },
  };
}
