import { ServiceError } from '../../../../../shared/base/errors.ts';
import { DAY, MINUTE, SECOND } from '../../../../../shared/base/time.ts';
import { fileOf, flawedLine, flawedLinesOf, reportOn, soundLine, titleOf } from '../code.ts';
import { DAILY_SESSIONS } from './script.ts';

const RED_LINE = flawedLine('rounded', 'red');
const AUTHOR = 'google-labs-jules[bot]';

/** A Jules that follows the script, mends only what a message names, and refuses a session past the day's quota. */
export function scriptedJules(sim, script, repoOf) {
  const sessions = [];
  const byId = (id) => sessions[Number(id) - 1];
  const since = (time) => sessions.filter(({ createdAt }) => createdAt > time);
  const sessionsLeft = () => DAILY_SESSIONS - since(sim.now - DAY).length;

  function log({ id, activities }, kind, text) {
    const time = new Date(sim.now).toISOString().replace('Z', '000000Z');
    activities.push({ id: `${id}-${activities.length}`, time, kind, text, patches: [] });
  }

  const textOf = ({ head, task }) => repoOf(task).api.readFile(head, fileOf(task));

  function write(pull, text, { mergesBase = false } = {}) {
    const { git, push } = repoOf(pull.task);
    const tree = mergesBase ? git.mergeTrees(pull.head, 'main').tree : git.treeOf(pull.head);
    push(pull, mergesBase ? [pull.head, 'main'] : [pull.head], { ...tree, [fileOf(pull.task)]: text }, AUTHOR);
  }

  function firstDraft({ name, defect, red }, old) {
    const lines = [old, soundLine(name), defect && flawedLine('discount'), red && RED_LINE];
    return lines.filter(Boolean).join('\n');
  }

  function answer({ task, pull }, message, round) {
    const repo = repoOf(task);
    const fix = task.neverFixed ? 'flawed' : task.fixes[round];
    let text = textOf(pull);
    for (const line of flawedLinesOf(text).filter((one) => fix !== 'empty' && message.includes(titleOf(one))))
      text = text.replace(line, (fix === 'flawed' ? flawedLine : soundLine)(['shipping', 'tax', 'tip'][round]));
    if (message.includes('unit-tests')) text = text.replace(RED_LINE, soundLine('rounded'));
    const mergesBase = task.resolves && repo.conflicts(pull) && /conflict/i.test(message);
    write(pull, mergesBase ? `${repo.api.readFile('main', fileOf(task))}\n${text}` : text, { mergesBase });
  }

  async function code(session) {
    const { id, task, inbox } = session;
    const repo = repoOf(task);
    const checkout = repo.git.branches.get('main');
    await sim.sleep(task.codingMs);
    const [headBranch, tree] = [`jules-${id}`, repo.git.treeOf(checkout)];
    repo.git.commit(headBranch, [checkout], { ...tree, [fileOf(task)]: firstDraft(task, tree[fileOf(task)]) });
    session.pull = repo.open(session, { headBranch, author: AUTHOR, draft: task.draft });
    for (let round = 0; ; round++) {
      log(session, 'progress', 'Pushed');
      session.state = 'COMPLETED';
      if (task.emptyCommits) {
        await sim.sleep(sim.between(10 * SECOND, 15 * MINUTE));
        write(session.pull, textOf(session.pull));
      }
      if (inbox.length === 0) await new Promise((resolve) => Object.assign(session, { nudge: resolve }));
      session.state = 'IN_PROGRESS';
      await sim.sleep(task.fixMs);
      answer(session, inbox.shift(), round);
    }
  }

  async function review(session) {
    const { task, lane, request } = session;
    [, session.commit] = /"commit": "(\w+)"/.exec(request.prompt);
    session.text = repoOf(task).api.readFile(session.commit, fileOf(task));
    await sim.sleep(sim.between(4 * MINUTE, 12 * MINUTE));
    session.reported = !(lane === 'security' && task.refused);
    const words = session.reported ? reportOn(session, request.prompt) : 'Sorry, I cannot fulfill your request.';
    log(session, 'agent_message', words);
    session.state = 'COMPLETED';
  }

  const api = {
    requireReady: () => undefined,
    createSession(request) {
      if (sessionsLeft() <= 0) throw new ServiceError('quota', "Jules's daily quota is used up.");
      const id = String(sessions.length + 1);
      const lane = /^Review \(([\w-]+)\)/.exec(request.title)?.[1];
      const task = script.find(({ name }) => request.prompt.includes(name));
      sessions.push({ id, request, lane, task, createdAt: sim.now, state: 'IN_PROGRESS', activities: [], inbox: [] });
      sim.trace('session', id, task.name, lane ?? 'code');
      sim.spawn(() => (lane ? review : code)(byId(id)));
      return { id };
    },
    listSessionsSince: (time) => since(time).map(({ id, createdAt }) => ({ id, createdAt })),
    findSession: (marker) => sessions.find(({ request }) => request.title.includes(marker)),
    getSession(id) {
      const { task, state, archived = false, pull } = byId(id);
      const pullRequest = pull && { url: pull.url, title: task.name, description: '' };
      return { id, repo: task.repo, state, archived, patches: [], pullRequest };
    },
    listActivities: (id, after = '') => byId(id).activities.filter(({ time }) => time > after),
    sendMessage(id, text) {
      log(byId(id), 'user_message', text);
      byId(id).inbox.push(text);
      byId(id).nudge?.();
    },
    archive(id) {
      byId(id).archived = true;
    },
  };
  return { api, sessions, sessionsLeft, textOf, write };
}
