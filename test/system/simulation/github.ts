import { MINUTE } from '../../../shared/base/time.ts';
import { inlineIdOf, SUMMARY_MARKER } from '../../../shared/review/format/comment.ts';
import { WORK_FILE } from './ci.ts';
import { simulatedGitData } from './git-data.ts';
import { isClosingComment, simulatedLanding } from './landing.ts';
import { simulatedMergeQueue } from './merge-queue.ts';
import { simulatedReverts } from './reverts.ts';
import { SELF } from './team.ts';

export const REPO = 'example/shop';

const otherBase = (base) => (base === 'main' ? 'release' : 'main');

/** A GitHub small enough to run ten thousand times. It reports what matters to the promises through `watch`. */
export function simulatedGitHub(sim, world) {
  const { git, code, watch, ci, greenBase, team } = world;
  const emit = (number) => world.hint({ kind: 'pull', number }, 3);
  const pulls = [];
  const pullOf = (number) => pulls[number - 1];
  const threadOf = (number) => pullOf(number) ?? world.backlog.issueOf(number);
  const conflicts = ({ head, baseBranch }) => git.mergeTrees(head, baseBranch).conflicts.length > 0;

  function announceHead(pull) {
    const head = git.branches.get(pull.headBranch);
    pull.heads = [...(pull.heads ?? []), head];
    Object.assign(pull, { head, mergeableAt: sim.now + sim.between(0, 4000) });
    const defects = code.defectsOf(pull.baseBranch, head).map(({ title }) => title);
    sim.trace('push', `#${pull.number}`, head.slice(0, 7), JSON.stringify({ defects }));
    ci.testPull(pull);
    emit(pull.number);
  }

  function push(pull, { mends = false } = {}) {
    if (pull.state !== 'open') return;
    code.revise(pull.headBranch, pull.baseBranch, { mends });
    announceHead(pull);
  }

  function pushNothing(pull) {
    if (pull.state !== 'open') return;
    git.commit(pull.headBranch, [pull.headBranch], git.treeOf(pull.headBranch));
    announceHead(pull);
  }

  function pushAsPerson(pull) {
    if (pull.state !== 'open') return;
    push(pull);
    pull.authors.set(pull.head, 'person');
  }

  /** A person takes the last commit off the branch, and may push another in its place. Says whether there was one to take. */
  function rewind(pull) {
    const [parent] = git.parentsOf(pull.headBranch);
    if (pull.state !== 'open' || !pull.heads.includes(parent)) return false;
    sim.trace('somebody rewinds', `#${pull.number}`);
    git.branches.set(pull.headBranch, parent);
    pull.wasRewound = true;
    (sim.chance(0.6) ? announceHead : pushAsPerson)(pull);
    return true;
  }

  function newPull(opened) {
    const number = pulls.length + 1;
    const url = `https://github.com/${REPO}/pull/${number}`;
    const pull = { ...opened, number, url, title: 'A change', body: '', state: 'open', fromFork: false };
    pulls.push(Object.assign(pull, { comments: [], inline: [], reviews: [], labels: [], activity: 0 }));
    return pull;
  }

  function addPull({ task, replaces }, opened) {
    const issue = world.backlog.byTitle(task);
    const pull = newPull({ ...opened, task, issue, replaces, openedAsDraft: opened.draft, authors: new Map() });
    if (sim.chance(0.15)) world.later(sim.between(0, 3 * MINUTE), () => team.signal(pull));
    announceHead(pull);
    // The base moves while a pull request is open, and may write to the very file that it adds.
    const deed = code.isContested ? 'conflict' : sim.choose({ nothing: 5, pushToBase: 3, conflict: 1.5 });
    const added = git.compare(pull.baseBranch, pull.head).files.find(({ path }) => WORK_FILE.test(path));
    if (deed !== 'nothing') code.advance(pull.baseBranch, deed === 'conflict' && added?.path);
    return pull;
  }

  function land(pull) {
    const { head, baseBranch } = pull;
    pull.mergeCommit = git.commit(baseBranch, [baseBranch, head], git.mergeTrees(head, baseBranch).tree);
    pull.state = 'merged';
  }

  function restartCi(pull) {
    ci.testPull(pull, { again: true });
    emit(pull.number);
  }

  const landing = simulatedLanding(sim, world, { pullOf, conflicts, announceHead, restartCi });
  const queue = simulatedMergeQueue(sim, world, { pullOf, conflicts, land, emit });
  const reverts = simulatedReverts(sim, world, { pulls, newPull, land, show });

  function show(pull) {
    const { number, url, title, body, author, state, draft, head, headBranch, baseBranch, mergeCommit } = pull;
    return {
      ...{ number, url, title, body, author, state, draft, head, headBranch, baseBranch, mergeCommit },
      fromFork: false,
      labels: pull.labels.map(({ name }) => name),
      activity: String(pull.activity),
      mergeable: sim.now < pull.mergeableAt ? null : !conflicts(pull),
      mergeState: landing.isHeldBack(pull) ? 'behind' : 'clean',
    };
  }

  /** A call cannot name a base, so it is judged by the one that its caller last read. */
  function judge(pull, reads, caller) {
    sim.require(!pull.reverts, `reverts: #${pull.number} was merged by us`);
    const seen = {
      ...reads.pulls.get(pull.number),
      checkedAt: reads.checks.get(pull.head) ?? sim.now,
      lastIdOnIssue: reads.comments.get(pull.issue?.number),
    };
    const restsOnReview = watch.mayMerge(pull, { ...seen, automatic: caller.automatic });
    if (restsOnReview) world.proof?.mayMerge(pull, seen, caller, queue.exists);
    if (!caller.automatic) return;
    greenBase.mayMerge(pull, seen, caller, queue.exists);
    team.mayMerge(pull, seen);
  }

  const comment = (thread, list, body) => team.post(thread, list, { author: SELF, body });
  const copyOf = (list) => list.map((one) => ({ ...one }));

  /** One invocation's client. `reads` is how things stood when it last read each of them. */
  const api = (caller, reads = { pulls: new Map(), checks: new Map(), comments: new Map() }) => ({
    ...landing.api,
    ...ci.api,
    ...reverts.api,
    ...world.backlog.api(caller),
    ...queue.api((pull) => judge(pull, reads, caller), caller),
    ...simulatedGitData(sim, world, { pulls, addPull, announceHead, rewind }, caller),
    describe: () => ({
      name: REPO,
      cloneUrl: `https://github.com/${REPO}.git`,
      defaultBranch: 'main',
      canWrite: true,
      mergeMethods: ['merge', 'squash', 'rebase'],
    }),
    self: () => SELF,
    hasWriteAccess: team.hasWriteAccess,
    resolveCommit: (sha) => sha,
    traceOfSession: () => undefined,
    changeRequests: () => [],

    blobs: git.blobs,
    readFile: (sha, path) => git.treeOf(sha)[path],
    readBlob: (sha) => Buffer.from(git.objects.get(sha)),
    parentOf: (sha) => git.parentsOf(sha)[0],
    listFolder(sha, folders = []) {
      const prefix = folders.map((name) => `${name}/`).join('');
      const inside = Object.entries(git.treeOf(sha)).filter(([path]) => path.startsWith(prefix));
      return new Map(
        inside.map(([path, text]) => [path.slice(prefix.length).split('/')[0], prefix && git.store(text)]),
      );
    },
    compare(base, head) {
      if (base === reads.last?.base) reads.last.baseHead = git.branches.get(base);
      return git.compare(base, head);
    },
    pull(number) {
      const { baseBranch: base } = pullOf(number);
      reads.last = { base, baseHead: git.branches.get(base), at: sim.now, lastId: team.lastId() };
      reads.pulls.set(number, reads.last);
      return show(pullOf(number));
    },
    checks(sha) {
      reads.checks.set(sha, sim.now);
      greenBase.read(sha);
      return ci.api.checks(sha);
    },
    explainFailure({ id }) {
      const run = ci.runs[id - 1];
      greenBase.explained(run, reads.pulls.get(run.pull.number), caller);
      return { annotations: '', logs: [] };
    },
    merge(number, sha) {
      const pull = pullOf(number);
      if (sha && sha !== pull.head) return { kind: 'head_moved' };
      if (pull.state !== 'open' || conflicts(pull)) return { kind: 'refused', message: 'Not mergeable' };
      if (pull.draft || landing.isHeldBack(pull)) return { kind: 'refused', message: 'A draft, or not up to date' };
      sim.require(!queue.exists || !caller.automatic, `merge queue: #${number} was merged past it`);
      judge(pull, reads, caller);
      watch.counts.merges++;
      land(pull);
      greenBase.merged(pull, reads.pulls.get(number), caller);
      emit(number);
      return { kind: 'merged' };
    },
    comments(number) {
      reads.comments.set(number, team.lastId());
      return copyOf(threadOf(number).comments);
    },
    reviews: (number) => copyOf(pullOf(number).reviews),
    inlineComments: (number) => copyOf(pullOf(number).inline),
    editDescription: (number, body) => void Object.assign(pullOf(number), { body }),
    createComment(number, body) {
      const { comments } = threadOf(number);
      const isSameKind = isClosingComment({ body }) ? isClosingComment : (old) => old.body.includes(SUMMARY_MARKER);
      sim.require(!comments.some(isSameKind), `2: a second summary or closing comment on #${number}`);
      return { ...comment(threadOf(number), 'comments', body) };
    },
    editComment(id, body) {
      pulls.flatMap(({ comments }) => comments).find((one) => one.id === id).body = body;
    },
    createInlineComments(number, commit, wanted) {
      const { inline } = pullOf(number);
      comment(pullOf(number), 'reviews', `${wanted.length} findings in ${commit.slice(0, 7)}.`).state = 'COMMENTED';
      for (const { body } of wanted) {
        sim.require(
          !inline.some((old) => inlineIdOf(old.body) === inlineIdOf(body)),
          `2: a repeated inline comment on #${number}`,
        );
        comment(pullOf(number), 'inline', body);
      }
    },
    setStatus: () => undefined,
  });

  return {
    api,
    counts: [reverts.counts, queue.counts],
    revertOf: reverts.revertOf,
    pulls,
    push,
    pushNothing,
    pushAsPerson,
    rewind,
    /** As Jules does it. */
    open(session) {
      const { id, checkout, request } = session;
      code.start(`jules-${id}`, checkout);
      const baseBranch = sim.chance(0.95) ? request.branch : otherBase(request.branch);
      return addPull(session, { headBranch: `jules-${id}`, baseBranch, author: 'jules', draft: sim.chance(0.15) });
    },
    /** What other people do to a pull request. */
    meddle() {
      const pull = sim.pick(pulls.filter(({ state, reverts }) => state === 'open' && !reverts));
      if (!pull) return;
      const deed = sim.choose({ push: 8, retarget: 2, pushToBase: 3, close: 0.5, merge: 0.5, draft: 0.5 });
      sim.trace('somebody does', deed, `#${pull.number}`);
      if (deed === 'push') return pushAsPerson(pull);
      if (deed === 'pushToBase') return code.advance(pull.baseBranch);
      if (deed === 'retarget') pull.baseBranch = otherBase(pull.baseBranch);
      else if (deed === 'draft') Object.assign(pull, { draft: true, converted: true });
      else Object.assign(pull, { state: 'closed', byHand: true });
      if (deed === 'merge') land(pull);
      emit(pull.number);
    },
  };
}
