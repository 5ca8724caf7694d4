import { agreePlan } from '../../local/sandbox/scripts.ts';
import { STATUS_NAME } from '../../shared/github/github.ts';
import { SUMMARY_MARKER } from '../../shared/review/format/comment.ts';
import { connect } from '../../shared/services/services.ts';
import { REPO, testWorld, until } from './test-world.ts';

export const BUG = 'const total = price * 0;';
export const FIXED = 'const total = price * count;';

/** Blocks on each line of a changed file that holds `BUG`, and says when an earlier one is gone. */
export async function findBugs(session) {
  await agreePlan(session);
  const { repo, commit } = session;
  const findings = [...repo.at(commit).tree.keys()].flatMap((file) => {
    const line = repo.read(commit, file).split('\n').indexOf(BUG) + 1;
    return line ? [{ file, line, severity: 'high', title: `The total in ${file} is always zero`, quote: BUG }] : [];
  });
  session.report({ findings });
}

/** A coding session that opens a pull request with `files`, then does each of `fixes` on being told something. */
export const coder =
  (files, ...fixes) =>
  async (session) => {
    await agreePlan(session, ['Make the change']);
    session.openPull(files);
    for (const fix of fixes) {
      session.complete();
      await session.nextMessage();
      await fix(session);
    }
  };

/** Text as GitHub renders it, without our escapes. */
const plain = (body = '') => body.replace(/[\\\u200b]/g, '');

/** The queue's delays are in real seconds. This notes each, and brings the hint back soon, to judge by the world's clock. */
function hurryHints(delays) {
  const hurried = new WeakSet();
  return (name, _event, { runtime }, real) => {
    const services = connect(runtime);
    if (name === 'events' && !hurried.has(services)) {
      const { enqueue } = services;
      hurried.add(services);
      services.enqueue = async (hint, seconds) => {
        delays.push(seconds);
        // By then the world may have closed.
        setTimeout(() => enqueue(hint).catch(() => {}), 250);
      };
    }
    return real();
  };
}

/** A world with signed webhooks and triggers on, as a team that works from GitHub has it. */
export async function teamWorld({ app = false, triggers = {}, policy = {}, ...options } = {}) {
  const delays = [];
  const world = await testWorld({
    webhooks: true,
    invoke: hurryHints(delays),
    settings: {
      // Tasks here wait for people, and each fall-back poll costs time.
      poll_seconds: 4,
      triggers: { repositories: [REPO], policy: { review_lanes: ['correctness'], ...policy }, ...triggers },
    },
    ...options,
  });
  const { repo, sandbox, jules } = world;
  if (app) {
    await world.stopHost();
    world.keys = { ...world.keys, github_token: undefined, ...sandbox.github.appKeys() };
    await world.startHost();
  }
  const self = app ? 'jules-agent[bot]' : 'operator';
  const ours = (number) => repo.comments(number).filter(({ author }) => author === self);
  const team = {
    webhooks: sandbox.github.webhooks,
    code: coder({ 'cart.js': `${FIXED}\n` }),
    review: findBugs,

    summaries: (number) => ours(number).filter(({ body }) => body.startsWith(SUMMARY_MARKER)),
    answers: (number) =>
      ours(number)
        .filter(({ body }) => !body.startsWith(SUMMARY_MARKER))
        .map(({ body }) => plain(body).replace(/^.*\n/, '')),

    /** `pending`, `success` or `failure`, from the check run or the commit status. */
    gate(sha) {
      const run = repo.checks(sha).find(({ name }) => name === STATUS_NAME);
      const status = repo.statuses(sha).find(({ context }) => context === STATUS_NAME);
      return app ? run && (run.conclusion ?? 'pending') : status?.state;
    },

    eventually: (ask) =>
      until(ask, () => `${ask}\n${JSON.stringify(repo.allComments, null, 1)}\n${world.logs.slice(-15).join('\n')}`),

    /** Waits for the summary to hold this text, and returns all of it. */
    shows: (number, text) =>
      team.eventually(() => {
        const body = plain(team.summaries(number)[0]?.body);
        return body.includes(text) && body;
      }),

    /** Comments a moment after all that went before, as a person would, and returns our answer. */
    async say(number, text) {
      const before = team.answers(number).length;
      world.skip(2000);
      repo.comment(number, `/jules-agent ${text}`);
      return team.eventually(() => team.answers(number)[before]);
    },

    /** Waits until every event so far has been through the queue, whose batches follow one another. */
    async drained() {
      await team.webhooks.settled();
      const { number } = repo.openIssue({ title: 'Spare' });
      await team.say(number, 'help');
      await team.say(number, 'help');
    },

    /** Labels a new issue, and returns its number and its task's id. */
    async labelIssue(title = 'The total is wrong') {
      const { number } = repo.openIssue({ title, body: 'It ignores the count.' });
      repo.label(number, 'jules-agent');
      const runId = await team.eventually(() => /Started (\w+)/.exec(team.answers(number).join())?.[1]);
      return { issue: number, id: `${runId}:TASK-001` };
    },
  };
  jules.wakeMs = 0;
  jules.script = (session) => (session.lane ? team.review : team.code)(session);
  return Object.assign(team, { world, repo, sandbox, delays });
}

export const VERBS = ['review', 'approve', 'send', 'pass', 'dismiss', 'merge', 'retry', 'cancel'];
