import { ServiceError } from '../../../shared/base/errors.ts';
import { REPO } from './github.ts';
import { assignmentOf, doubtfulMessage, reportMessages, wordsBeforeBreakdown } from './reviewer.ts';

const EDIT =
  'diff --git a/src/prices.js b/src/prices.js\n--- a/src/prices.js\n+++ b/src/prices.js\n@@ -1 +1 @@\n-a\n+b\n';
const WORKING = ['QUEUED', 'PLANNING', 'IN_PROGRESS'];
/** A new session or message shows in the lists within this time, which is inside the product's settling time. */
const LISTING_LAG_MS = 40_000;

/** A Jules whose sessions take every turn that the real one has been seen to take. */
export function simulatedJules(sim, world) {
  const { git, watch, github, breakdowns, isStormy } = world;
  const sessions = [];
  const byId = (id) => sessions[Number(id) - 1];
  const lag = () => sim.now + (sim.chance(0.3) ? sim.between(0, LISTING_LAG_MS) : 0);
  const never = () => new Promise(() => {});

  function log(session, kind, text, more = {}) {
    const time = new Date(sim.now).toISOString().replace('Z', '000000Z');
    session.activities.push({
      id: `${session.id}-${session.activities.length}`,
      time,
      kind,
      text,
      patches: [],
      ...more,
    });
  }

  async function work(session) {
    session.state = 'IN_PROGRESS';
    await sim.sleep(sim.between(1000, 90_000));
    if (session.archived) await never();
  }

  /** Resolves with the next message or approval. The old state stands for a while after it has arrived. */
  async function rest(session, state) {
    session.state = state;
    session.brokeDown ||= state === 'FAILED';
    if (session.inbox.length === 0) await new Promise((resolve) => Object.assign(session, { nudge: resolve }));
    if (session.inbox[0] !== 'approval') await sim.sleep(sim.between(0, 50_000));
    const news = session.inbox.shift();
    await work(session);
    return news;
  }

  async function agreePlan(session, title) {
    for (let round = 0; ; round++) {
      const planId = `plan-${session.id}-${round}`;
      log(session, 'plan', title, {
        planId,
        steps: [{ title: round === 0 ? title : 'Read the code', description: '' }],
      });
      session.planId = planId;
      if ((await rest(session, 'AWAITING_PLAN_APPROVAL')) === 'approval') return;
    }
  }

  async function ask(session) {
    log(session, 'agent_message', 'Which of the two do you mean?');
    await rest(session, sim.pick(['AWAITING_USER_FEEDBACK', 'COMPLETED']));
  }

  async function code(session) {
    await work(session);
    if (session.request.requirePlanApproval) await agreePlan(session, 'Make the change');
    for (;;) {
      const turn = sim.choose({ deliver: 12, ask: 2, nothing: 1, fail: breakdowns.weight(0.7), stall: 0.4 });
      sim.trace('session', session.id, turn);
      if (turn === 'stall') await never();
      if (turn === 'ask') {
        await ask(session);
        continue;
      }
      if (turn === 'deliver' && session.pull) github.push(session.pull, { mends: true });
      if (turn === 'deliver') session.pull ??= github.open(session);
      log(session, turn === 'fail' ? 'failed' : 'progress', turn);
      await rest(session, turn === 'fail' ? 'FAILED' : 'COMPLETED');
    }
  }

  async function review(session) {
    await work(session);
    if (sim.chance(0.5)) await agreePlan(session, sim.pick(['Read the code', 'Complete pre-commit steps']));
    if (sim.chance(0.1)) await ask(session);
    let turn = sim.choose({
      report: 20,
      doubt: 3,
      refuse: 1,
      fail: breakdowns.weight(1),
      stall: 0.5,
      edit: 1,
      cutShort: 1,
    });
    if (turn === 'stall') await never();
    if (turn === 'edit' || (turn === 'fail' && sim.chance(0.2))) session.patches = [{ diff: EDIT }];
    const lastWords = turn === 'fail' && wordsBeforeBreakdown(sim, world, session);
    if (lastWords) {
      log(session, 'agent_message', lastWords.text);
      watch.said(session, lastWords);
    }
    const report = reportMessages(sim, world, session);
    const answers = {
      report,
      edit: report,
      doubt: [doubtfulMessage(sim, session)],
      refuse: [{ text: 'Sorry, I cannot fulfill your request.' }],
      fail: [{ text: 'It broke.' }],
      cutShort: [{ text: '```json\n{"findings": [' }],
    };
    for (;;) {
      for (const [index, message] of answers[turn].entries()) {
        if (index > 0) await work(session);
        sim.trace('lane', session.id, turn, JSON.stringify(message.text));
        log(session, turn === 'fail' ? 'failed' : 'agent_message', message.text);
        watch.said(session, message);
        // A push at this moment cancels a review that has findings and no verdict.
        if (message.raised?.length > 0 && isStormy() && sim.chance(0.2)) github.push(session.reviewed);
      }
      session.finished = true;
      if (turn === 'report') watch.reported(session);
      // The review goes on through this, and its verdict is carried.
      if (isStormy() && sim.chance(0.15)) github.pushNothing(session.reviewed);
      await rest(session, turn === 'fail' ? 'FAILED' : 'COMPLETED');
      if (turn === 'doubt' && sim.chance(0.7)) turn = 'report';
    }
  }

  function deliver(session, news) {
    session.inbox.push(news);
    session.nudge?.();
  }

  const refuseNowAndThen = () => {
    if (isStormy() && sim.chance(0.08)) throw new ServiceError('quota', 'Jules has no room.');
  };
  const stateOf = ({ archived, state }) => (archived && state !== 'COMPLETED' && state !== 'FAILED' ? 'PAUSED' : state);

  const api = {
    requireReady: () => undefined,
    createSession(request) {
      refuseNowAndThen();
      const id = String(sessions.length + 1);
      const lane = /^Review \(([\w-]+)\)/.exec(request.title)?.[1];
      const session = {
        id,
        agent: 'jules',
        request,
        lane,
        checkout: git.branches.get(request.branch),
        state: 'QUEUED',
        activities: [],
        patches: [],
        inbox: [],
        messages: [],
        listedAt: lag(),
      };
      const pull = github.pulls.find(({ headBranch }) => headBranch === request.branch);
      sim.require(!lane || (!request.automationMode && request.requirePlanApproval), '5: a review session may push');
      if (lane) Object.assign(session, assignmentOf(pull, request.prompt));
      else session.task = world.backlog.taskOf(request.prompt);
      watch.created(session, world.sessions);
      world.sessions.push(session);
      sessions.push(session);
      sim.spawn(() => (lane ? review : code)(session));
      return { id };
    },
    findSession: (marker) =>
      sessions.find(({ request, listedAt }) => listedAt <= sim.now && request.title.includes(marker)),
    getSession(id) {
      const session = byId(id);
      const pullRequest = session.pull && { url: session.pull.url, title: 'A change', description: '' };
      return {
        id,
        repo: REPO,
        state: stateOf(session),
        archived: Boolean(session.archived),
        patches: session.patches,
        pullRequest,
      };
    },
    listActivities: (id, after = '') => byId(id).activities.filter(({ time }) => time > after),
    sendMessage(id, text) {
      refuseNowAndThen();
      watch.messaged(byId(id), text);
      log(byId(id), 'user_message', text);
      deliver(byId(id), 'message');
    },
    approvePlan(id) {
      const session = byId(id);
      if (session.state !== 'AWAITING_PLAN_APPROVAL') return;
      sim.require(session.approved !== session.planId, `2: ${session.planId} was approved twice`);
      session.approved = session.planId;
      log(session, 'plan_approved', 'Approved', { planId: session.planId });
      deliver(session, 'approval');
    },
    archive(id) {
      byId(id).archived = true;
    },
  };

  return { api, sessions, isWorking: (session) => WORKING.includes(stateOf(session)), stateOf };
}
