import { MINUTE, SECOND } from '../../../shared/base/time.ts';
import { watchChanges } from './changes.ts';

/** The credential is a personal token, so its owner's comments and ours come from one account. */
export const SELF = 'bot';
const WRITERS = ['ada', 'grace', SELF];
const [OUTSIDER, BOT] = ['passer-by', 'coverage[bot]'];
const HOLD_LABELS = ['do-not-merge', 'DO NOT MERGE', 'status: WIP', 'hold'];
const HELD_PATH = /^src\/(prices|.*1)\.js$/;
const UNHEEDED = 'Unheeded words';

/** The file on the bases that sets `hold_paths`, in the schedules that have one. */
export const drawRules = (sim) =>
  sim.chance(0.2) ? { 'jules-agent.toml': 'hold_paths = ["src/prices.js", "src/*1.js"]' } : {};

/** What colleagues, outsiders and bots put on pull requests and issues, and which of it holds a merge. */
export function simulatedTeam(sim, { git, later, hint, sessions }, rules) {
  const counts = { holdLabels: 0, remarks: 0, unheeded: 0, approvals: 0, holdReleases: 0, releasedMerges: 0 };
  const changes = watchChanges(git);
  const releases = [];
  let lastId = 0;

  /** Adds to one of the lists of a pull request or an issue. GitHub's times have whole seconds. */
  function post(thread, list, said) {
    const createdAt = new Date(sim.now - (sim.now % SECOND)).toISOString();
    thread[list].push({ id: ++lastId, url: `https://github.com/c/${lastId}`, createdAt, ...said });
    thread.activity++;
    return thread[list].at(-1);
  }

  const announce = ({ number }, kind) => hint({ kind, number }, 2);

  function takeAway(thread, list, one) {
    sim.trace('somebody takes away', one.id);
    thread[list] = thread[list].filter((other) => other !== one);
    thread.activity++;
    announce(thread, list === 'labels' ? 'pull' : 'remark');
  }

  function approve(pull, author) {
    if (author === SELF) return;
    sim.trace(author, 'approves', `#${pull.number}`);
    post(pull, 'reviews', { author, body: '', state: 'APPROVED' });
    counts.approvals++;
    announce(pull, 'pull');
  }

  function say(thread, list = 'comments') {
    const author = sim.pick([...WRITERS, OUTSIDER, BOT]);
    const isRemark = WRITERS.includes(author);
    const body = `${isRemark ? 'Wait for the migration' : UNHEEDED} (${lastId + 1}).`;
    sim.trace(author, 'says on', `#${thread.number}`, body);
    counts[isRemark ? 'remarks' : 'unheeded']++;
    announce(thread, list === 'comments' ? 'remark' : 'pull');
    return post(thread, list, { author, body, isRemark, ...(list === 'reviews' && { state: 'COMMENTED' }) });
  }

  /** Most who object change their minds a while later. */
  function signal(pull) {
    if (pull?.state !== 'open') return;
    const soon = (deed) => sim.chance(0.75) && later(sim.between(0, 8 * MINUTE), deed);
    const deed = sim.choose({ label: 3, comment: 4, review: 2, approval: 1, onIssue: pull.issue ? 6 : 0 });
    if (deed === 'approval') return approve(pull, sim.pick([...WRITERS, OUTSIDER]));
    if (deed === 'label') {
      const label = post(pull, 'labels', { name: sim.pick([...HOLD_LABELS, 'threshold']) });
      sim.trace('somebody labels', `#${pull.number}`, label.name, label.id);
      if (HOLD_LABELS.includes(label.name)) counts.holdLabels++;
      announce(pull, 'pull');
      return soon(() => takeAway(pull, 'labels', label));
    }
    const thread = deed === 'onIssue' ? pull.issue : pull;
    const said = say(thread, deed === 'review' ? 'reviews' : 'comments');
    if (!said.isRemark) return;
    if (deed !== 'review' && sim.chance(0.3)) soon(() => takeAway(thread, 'comments', said));
    else soon(() => approve(pull, sim.chance(0.7) ? said.author : sim.pick(WRITERS)));
  }

  /** What the author's prompt holds is part of the request. */
  const isInRequest = ({ task }, { body }) =>
    sessions.some((session) => session.task === task && session.request.prompt.includes(body));

  /** All that stands on the pull request, released or not. */
  function signalsOn(pull, baseHead) {
    const isAnswered = ({ id, author }) =>
      pull.reviews.some((review) => review.state === 'APPROVED' && review.author === author && review.id > id);
    const onIssue = (pull.issue?.comments ?? []).filter((said) => !isInRequest(pull, said));
    const remarks = [...pull.comments, ...pull.reviews, ...onIssue.map((said) => ({ ...said, isOnIssue: true }))];
    const guarded = 'jules-agent.toml' in rules ? git.compare(baseHead, pull.head).files : [];
    return [
      ...pull.labels.filter(({ name }) => HOLD_LABELS.includes(name)),
      ...remarks.filter((said) => said.isRemark && !isAnswered(said)),
      ...(guarded.some(({ path }) => HELD_PATH.test(path)) ? [{ id: 0, name: 'hold_paths' }] : []),
    ];
  }

  function isReleased(pull, baseHead, { id, author, isRemark }) {
    const covers = ({ remarks, heads }) =>
      isRemark
        ? remarks().some((one) => one.id >= id && (one.by ?? author) === author)
        : id === 0 && heads().some((head) => head === pull.head || changes.areSame(baseHead, head, pull.head));
    return releases.some((release) => release.task === pull.task && covers(release));
  }

  const holdsOn = (pull, baseHead) => signalsOn(pull, baseHead).filter((one) => !isReleased(pull, baseHead, one));

  return {
    counts,
    post,
    say,
    signal,
    signalsOn,
    holdsOn,
    lastId: () => lastId,
    hasWriteAccess: (login) => login !== OUTSIDER,

    /**
     * Wraps a person's `release`, which may take effect at any moment of its call. With `named`, it is for the hold that
     * they were shown. Otherwise it is for whatever there is until the call ends.
     */
    async releasing(pull, named, call) {
      const [firstHead, end] = [Math.max(0, pull.heads.length - 1), {}];
      const release = {
        task: pull.task,
        remarks: () => named?.remarks ?? [{ id: end.id ?? Infinity }],
        heads: () => (named ? named.heads : pull.heads.slice(firstHead, end.heads)),
      };
      releases.push(release);
      const status = await call();
      Object.assign(end, { id: lastId, heads: pull.heads.length });
      if (!status || status >= 500) return;
      if (status === 200) counts.holdReleases++;
      else releases.splice(releases.indexOf(release), 1);
    },

    /** A call cannot name what it expects, so it is judged by what stood at its caller's last read. */
    mayMerge(pull, { baseHead, lastId, lastIdOnIssue = lastId }) {
      const hold = holdsOn(pull, baseHead).find(({ id, isOnIssue }) => id <= (isOnIssue ? lastIdOnIssue : lastId));
      const what = hold?.name ?? `${hold?.author}'s remark${hold?.isOnIssue ? ' on its issue' : ''}`;
      sim.require(!hold, `holds: #${pull.number} was merged in spite of ${what}`);
      if (signalsOn(pull, baseHead).some((one) => isReleased(pull, baseHead, one))) counts.releasedMerges++;
    },

    prompted: (text) =>
      sim.require(!text.includes(UNHEEDED), "outsiders: an outsider's or a bot's words reached a prompt"),
  };
}
