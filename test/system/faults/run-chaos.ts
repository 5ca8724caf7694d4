import { parseArgs } from 'node:util';
import { INTENT_TIMEOUT_MS } from '../../../shared/worker/intent.ts';
import { chaos, MOMENTS } from './chaos.ts';

const { values } = parseArgs({
  options: {
    tasks: { type: 'string', default: '200' },
    kills: { type: 'string', default: '20' },
    'runner-kills': { type: 'string' },
  },
});
const kinds = Object.values(MOMENTS);
const tasks = Number(values.tasks);
const runnerKills = Math.ceil(Number(values['runner-kills'] ?? Number(values.kills) / 2));
const moments = Array.from({ length: Number(values.kills) }, (_, at) => kinds[at % kinds.length]);

const { figures, broken, errors } = await chaos({
  tasks,
  atOnce: Math.ceil(tasks / 10),
  moments,
  runnerKills,
  patienceMs: 5 * INTENT_TIMEOUT_MS,
  onProgress: ({ kills, runnerKills, merged }) =>
    console.log(`Kills: ${kills} of the host and ${runnerKills} of its runner, with ${merged} merged.`),
});
if (figures.kills < moments.length || figures.runnerKills < runnerKills)
  broken.push('The tasks ended before the last kill.');

console.log(`
${figures.merged} of ${tasks} tasks merged across ${figures.kills} kills of the host and ${figures.runnerKills} of its runner, in ${Math.round(process.uptime())} s, against a simulated agent, Jules and GitHub.
Made: ${figures.sessions} Jules sessions, ${figures.messages} messages to them, ${figures.comments} comments.
Jobs: ${figures.jobsNeeded}, and ${figures.jobs - figures.jobsNeeded} runs that a kill cut short.
Lane sessions that were replaced because their approval never left: ${figures.unapproved}.
Killed between an intent and its call, or twice in one job, and so needed a person: ${figures.retry} retry, ${figures.review} review, ${figures.send} send.
API calls that got a 5xx and were repeated: ${figures.failedCalls}. Errors in the host's log: ${errors.length}.
Broken promises: ${broken.length}`);
for (const line of [...broken, ...errors.slice(0, 5)]) console.log(`  ${line}`);
process.exitCode = broken.length > 0 ? 1 : 0;
