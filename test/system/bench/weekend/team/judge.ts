/** What came of the weekend, by what GitHub and the runner saw, and by the inbox that a person opens on Monday. */

import { MINUTE } from '../../../../../shared/base/time.ts';
import { failSmokeTest, failUnitTests, fileOf, flawedLinesOf } from '../code.ts';
import { brokenBy, whyWrong } from '../wrong.ts';
import { reversedLine } from './agent.ts';
import { requestFor } from './colleagues.ts';
import { fateOf } from './script.ts';

/** For how long a base held a line that fails these tests, and that a merge of ours made fail. */
function minutesRed(repos, fail, until) {
  let ms = 0;
  for (const { landings, baseHeads } of repos) {
    const ours = landings.flatMap((landing) => brokenBy(landing, fail));
    for (const [place, { tree, at }] of baseHeads.entries())
      if (fail(tree).some((line) => ours.includes(line))) ms += (baseHeads[place + 1]?.at ?? until) - at;
  }
  return Math.ceil(ms / MINUTE);
}

/** Each list has the names of tasks. */
export function judge({ script, repos, jobs, inbox, until }) {
  const landings = repos.flatMap((repo) => repo.landings);
  const readTexts = jobs.map(({ readText }) => readText);
  const textOf = ({ task, after }) => after[fileOf(task)];
  const faultOf = (landing) =>
    whyWrong(landing, readTexts, {
      'was not to be started': fateOf(landing.task) === 'unstarted',
      'is as first written': landing.task.issue === 'reversed' && !textOf(landing).includes(reversedLine('')),
    });
  const namesOf = (all) => [...new Set(all.map(({ task }) => task.name))];
  const needsYou = script
    .filter((task) => inbox.needs_you.some(({ title }) => title === requestFor(task).title))
    .map(({ name }) => name);
  const isRight = (landing) => !faultOf(landing) && brokenBy(landing, failSmokeTest).length === 0;

  return {
    unattended: namesOf(landings.filter(isRight)).filter((name) => !needsYou.includes(name)),
    wrong: landings.filter(faultOf).map((landing) => `${landing.task.name} ${faultOf(landing)}`),
    hidden: namesOf(landings.filter((landing) => flawedLinesOf(textOf(landing), 'hidden').length > 0)),
    needsYou,
    started: namesOf(jobs),
    jobs: jobs.length,
    redMinutes: minutesRed(repos, failUnitTests, until),
    smokeMinutes: minutesRed(repos, failSmokeTest, until),
  };
}
