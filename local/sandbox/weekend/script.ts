import { setTimeout as sleep } from 'node:timers/promises';
import { firstLine } from '../../../shared/base/text.ts';
import { MINUTE, SECOND } from '../../../shared/base/time.ts';
import { noteOf } from '../agent/agent.ts';
import type { Job } from '../agent/job.ts';
import type { Repo } from '../github/repo.ts';
import type { Sandbox } from '../index.ts';
import { API } from './api.ts';
import { MOBILE } from './mobile.ts';
import { SHOP } from './shop.ts';
import type { Story } from './story.ts';

/** What the playground's agent and CI do, during the weekend and after it. */

export const PROJECTS = [SHOP, API, MOBILE];
const STORIES = PROJECTS.flatMap(({ runs }) => runs.flatMap(({ stories }) => stories));

export interface Clock {
  /** Whether the weekend is still being made. */
  readonly isPast: boolean;
  /** Stands for this many minutes of the agent's work. */
  work(minutes: number): Promise<void>;
}

/** Work in progress stays so for this long. */
const LONG_WORK_MS = 20 * MINUTE;
const TURN_MS = 4 * SECOND;
/** The usage limit lifts this long after the playground starts. */
const LIMITED_MS = 10 * MINUTE;
const USUAL_STEPS = ['Read the code around the change', 'Make the change', 'Run the tests and submit'];

export function scriptWeekend({ agent, github }: Sandbox, clock: Clock): void {
  agent.script = (job) => {
    if (job.kind === 'review') return review(job, clock);
    const story = STORIES.find(({ title }) => job.prompt.startsWith(title)) ?? improvise(job);
    return job.kind === 'plan' ? plan(job, story) : implement(job, story, clock);
  };
  github.unknownMergeableReads = 0;
  for (const repo of github.repos.values())
    repo.ci = (sha) => {
      const output = draftsAt(repo, sha).find(({ draft }) => draft.redCi)?.draft.redCi;
      return { conclusion: output ? 'failure' : 'success', output };
    };
}

/** The drafts that a commit holds and the default branch does not. */
const draftsAt = (repo: Repo, commit: string) =>
  STORIES.flatMap((story) => {
    const code = repo.read(commit, story.file);
    if (code === repo.read(repo.defaultBranch, story.file)) return [];
    return story.drafts.filter((draft) => code?.startsWith(draft.code)).map((draft) => ({ story, draft }));
  });

/** A request that is no part of the weekend becomes a note, since nothing here can write code. */
function improvise(job: Job): Story {
  const title = firstLine(job.prompt);
  const code = `# ${title}\n\nA real agent would write the code. The simulated one leaves this note.\n`;
  return { title, file: noteOf(job), drafts: [{ code }], reaches: 'merged' };
}

/** What a session's later job is told, after the brief that every job gets. */
const messageOf = ({ prompt }: Job) => prompt.split('\n## Now\n\n').slice(1).at(-1);

function plan(job: Job, { steps = USUAL_STEPS }: Story): void {
  const asked = messageOf(job);
  const all = asked ? [`As you ask: ${firstLine(asked)}`, ...steps] : steps;
  job.say(all.map((step, at) => `${at + 1}. ${step}`).join('\n'));
}

function fail(job: Job, why: string, code = 1): void {
  job.progress(why);
  job.exit(code);
}

/** Shows signs of life until the job is stopped or its time is up. */
async function workSlowly(job: Job, { file }: Story): Promise<void> {
  const lines = [`Editing ${file}`, '$ npm test', '1 test fails', 'Reading the test that fails'];
  for (let turn = 0; turn < LONG_WORK_MS / TURN_MS; turn++) {
    job.progress(lines[turn % lines.length] ?? '');
    await sleep(TURN_MS, null, { ref: false });
  }
}

async function implement(job: Job, story: Story, clock: Clock): Promise<void> {
  const { file, drafts } = story;
  const message = messageOf(job);
  const code = job.read(file) ?? '';
  const latest = drafts.findIndex((draft) => code.startsWith(draft.code));
  if (story.limited && performance.now() < LIMITED_MS) return fail(job, 'You have reached your usage limit.', 75);
  if (story.failure && clock.isPast) return fail(job, story.failure);
  job.progress('Reading the code around the change');
  if (story.reaches === 'in_progress' && !message) await workSlowly(job, story);
  await clock.work(latest < 0 ? 14 : 7);
  if (story.question && !message) return job.say(story.question);

  // A retry after the weekend gets it right at once.
  const next = latest < 0 && !clock.isPast ? drafts.at(-1) : drafts[latest + 1];
  const draft = next ?? { code: `${code}\n`, says: 'Done.' };
  job.progress(`Editing ${file}`);
  job.write({ [file]: draft.code });
  if (story.meanwhile && latest < 0)
    job.repo?.commit(job.repo.defaultBranch, story.meanwhile, { message: 'Say how to contribute' });
  if (latest < 0) return job.say(`The change is in ${file}.`);
  const findings = new Set(message?.match(/\bf-[0-9a-f]{8}\b/g) ?? ['']);
  job.say([...findings].map((id) => `${id && `${id}: `}${draft.says}`).join('\n\n'));
}

async function review(job: Job, clock: Clock): Promise<void> {
  const { lane = '', repo, commit } = job;
  const drafts = repo ? draftsAt(repo, commit) : [];
  if (clock.isPast && drafts.some(({ story }) => story.brokenLane === lane))
    return fail(job, 'The connection to the model was lost.');
  job.progress('Reading the change');
  await clock.work(2);

  const findings = drafts.flatMap(({ story: { file }, draft: { code, defects = [] } }) =>
    defects
      .filter(({ lanes }) => lane === 'follow-up' || lanes.includes(lane))
      .map(({ lanes, ...defect }) => {
        const line = code.split('\n').findIndex((text) => text.includes(defect.quote)) + 1;
        return { file, line, ...defect };
      }),
  );
  job.report({ findings });
}
