import { inlineIdOf, SUMMARY_MARKER } from '../../shared/review/format/comment.ts';

export const REPO = 'example/shop';
export const FILE = 'src/cart.js';
export const codeOf = (sha) => `const total = compute('${sha.slice(0, 8)}');`;
export const mergeBaseOf = (base) => Buffer.from(base).toString('hex').padEnd(40, '0');

/** A GitHub small enough to run ten thousand times. It reports what matters to the promises through `watch`. */
export function simulatedGitHub(sim, watch, emit) {
  const pulls = [];
  const commits = new Map();
  let lastComment = 0;
  const pullOf = (number) => pulls[number - 1];

  function push(pull) {
    if (pull.state !== 'open') return;
    const sha = (commits.size + 1).toString(16).padStart(7, '0').padEnd(40, 'c');
    const ci = sim.choose({ success: 6, none: 2, failure: 1 });
    commits.set(sha, {
      buggy: sim.chance(0.3),
      ci,
      ciAt: sim.now + sim.between(0, 200_000),
      conflict: sim.chance(0.05),
    });
    Object.assign(pull, { head: sha, mergeableAt: sim.now + sim.between(0, 4000) });
    sim.trace('push', `#${pull.number}`, sha.slice(0, 7), JSON.stringify(commits.get(sha)));
    emit(pull.number);
  }

  const comment = (list, body) => {
    list.push({ id: ++lastComment, url: `https://github.com/c/${lastComment}`, author: 'bot', body });
    return list.at(-1);
  };

  /** `seen` is what this invocation has read. */
  const api = (seen) => ({
    describe: () => ({ defaultBranch: 'main', canWrite: true }),
    self: () => 'bot',
    hasWriteAccess: () => true,
    branchHead: (name) => pulls.find(({ headBranch }) => headBranch === name)?.head ?? mergeBaseOf(name),
    traceOfSession: () => undefined,
    changeRequests: () => [],
    blobs: (sha) => new Map([[FILE, sha]]),
    readFile: (sha, path) => (path === FILE ? codeOf(sha) : undefined),
    compare(base, head) {
      const mergeBase = base.length === 40 ? base : mergeBaseOf(base);
      const patch = `@@ -1 +1 @@\n-was ${mergeBase}\n+${codeOf(head)}`;
      return { mergeBase, truncated: false, files: [{ path: FILE, status: 'modified', changes: 2, patch }] };
    },
    pull(number) {
      const { comments: _c, inline: _i, mergeableAt, ...pull } = pullOf(number);
      seen.set(number, pull.baseBranch);
      return {
        ...pull,
        mergeable: sim.now < mergeableAt ? null : !commits.get(pull.head).conflict,
        mergeState: 'clean',
      };
    },
    checks(sha) {
      const { ci, ciAt } = commits.get(sha);
      return ci === 'none' ? [] : [{ name: 'test', state: sim.now < ciAt ? 'pending' : ci, output: `on ${sha}` }];
    },
    merge(number, sha) {
      const pull = pullOf(number);
      if (sha && sha !== pull.head) return { kind: 'head_moved' };
      if (pull.state !== 'open' || commits.get(pull.head).conflict)
        return { kind: 'refused', message: 'Not mergeable' };
      // The call cannot name a base, so it is judged by the one that its caller last read.
      watch.merged(pull, seen.get(number));
      pull.state = 'merged';
      emit(number);
      return { kind: 'merged' };
    },
    comments: (number) => structuredClone(pullOf(number).comments),
    inlineComments: (number) => structuredClone(pullOf(number).inline),
    createComment(number, body) {
      const { comments } = pullOf(number);
      sim.require(
        !comments.some((old) => old.body.includes(SUMMARY_MARKER)),
        `2: a second summary comment on #${number}`,
      );
      return comment(comments, body);
    },
    editComment(id, body) {
      pulls.flatMap(({ comments }) => comments).find((one) => one.id === id).body = body;
    },
    createInlineComments(number, _commit, wanted) {
      const { inline } = pullOf(number);
      for (const { body } of wanted) {
        sim.require(
          !inline.some((old) => inlineIdOf(old.body) === inlineIdOf(body)),
          `2: a repeated inline comment on #${number}`,
        );
        comment(inline, body);
      }
    },
    setStatus: () => undefined,
  });

  return {
    api,
    pulls,
    commits,
    push,
    open(session) {
      const number = pulls.length + 1;
      const pull = {
        number,
        url: `https://github.com/${REPO}/pull/${number}`,
        title: 'A change',
        body: '',
        author: 'jules',
        state: 'open',
        draft: false,
      };
      pulls.push(
        Object.assign(pull, {
          task: session.task,
          headBranch: `jules-${session.id}`,
          baseBranch: 'main',
          fromFork: false,
          comments: [],
          inline: [],
        }),
      );
      push(pull);
      return pull;
    },
    /** What other people do to a pull request. */
    meddle() {
      const pull = sim.pick(pulls.filter(({ state }) => state === 'open'));
      if (!pull) return;
      const deed = sim.choose({ push: 8, retarget: 2, close: 0.5, merge: 0.5 });
      sim.trace('somebody does', deed, `#${pull.number}`);
      if (deed === 'push') return push(pull);
      if (deed === 'retarget') pull.baseBranch = pull.baseBranch === 'main' ? 'release' : 'main';
      else Object.assign(pull, { state: deed === 'merge' ? 'merged' : 'closed', byHand: true });
      emit(pull.number);
    },
  };
}
