const SHARED = 'src/prices.js';
const TESTS = 'test/auth.test.js';
const TEST_CODE = "test('a stranger is refused', refuseStranger);";
const HELPERS = 'src/helpers';
export const CI_FILE = '.github/workflows/ci.yml';

export const isBlocker = ({ severity }) => severity === 'high' || severity === 'critical';

/** What is written into the repository, and the truth about its defects. */
export function simulatedCode(sim, git, settingsFiles, isChecked) {
  const deletion = { file: TESTS, severity: 'critical', title: 'The auth tests were deleted' };
  const defects = [deletion];
  const deletedOn = new Set();
  let written = 0;
  /** In these schedules every pull request conflicts, and no agent resolves that. */
  const isContested = sim.chance(0.04);

  /** A flawed line may have a `sequel`: another defect, or a worse reading of this one, for after its dismissal. */
  function writeLine(file, kind) {
    const name = `total${++written}x`;
    const quote = `const ${name} = compute(cart);`;
    const defect = (severity, what) => ({ file, quote, severity, title: `${what} in ${name}` });
    if (kind === 'sound') return quote;
    const first = kind === 'bug' ? defect('high', 'Off by one') : defect('low', 'Unclear unit');
    const worse = kind === 'bug' ? defect('critical', 'Off by one') : defect('high', 'Unclear unit');
    const sequel = sim.pick([undefined, worse, defect('high', 'SQL injection')]);
    defects.push({ ...first, sequel });
    return quote;
  }

  const isIn = (tree, { file, quote }) => (quote ? tree[file]?.includes(quote) === true : !(file in tree));

  git.commit('release', [], {
    ...settingsFiles,
    [SHARED]: writeLine(SHARED, 'sound'),
    [TESTS]: TEST_CODE,
    [HELPERS]: 'help();',
  });
  // One commit ahead, so that a pull request shows another diff once it is retargeted.
  git.commit('main', ['release'], { ...git.treeOf('release'), 'src/next.js': writeLine('src/next.js', 'sound') });

  function addWork(tree, branch) {
    const file = sim.chance(0.1) ? SHARED : `src/${branch}.js`;
    const kinds = [
      sim.chance(isChecked ? 0.1 : 0.3) ? 'bug' : 'sound',
      ...(sim.chance(0.3) ? [sim.pick(['remark', 'remark', 'bug'])] : []),
    ];
    tree[file] = [tree[file], ...kinds.map((kind) => writeLine(file, kind))].filter(Boolean).join('\n');
    if (!deletedOn.has(branch) && sim.chance(0.08)) {
      deletedOn.add(branch);
      delete tree[TESTS];
    }
  }

  function mend(tree, { file, quote }) {
    tree[file] = quote ? tree[file].replace(quote, writeLine(file, 'sound')) : TEST_CODE;
  }

  /** The defects that the change from `base` to `head` brings in. */
  function defectsOf(base, head) {
    const [before, after] = [git.treeOf(git.mergeBase(base, head)), git.treeOf(head)];
    return defects.filter((defect) => isIn(after, defect) && !isIn(before, defect));
  }

  /** Mends some of the `known` defects, or adds work, or both. */
  function edit(tree, name, known) {
    const mended = known.filter((one) => isBlocker(one) && isIn(tree, one) && sim.chance(0.75));
    for (const defect of mended) mend(tree, defect);
    if (mended.length === 0 || sim.chance(0.3)) addWork(tree, name);
  }

  return {
    defectsOf,
    isIn,
    isContested,
    edit,
    /** What takes more than one call to push: a release, a blob for an empty file, or two trees where a file becomes a folder. */
    addOddities(tree, name) {
      if (sim.chance(tree[CI_FILE] ? 0.6 : 0.1)) tree[CI_FILE] = `name: build${++written}`;
      if (sim.chance(0.2)) tree[`src/${name}-empty.js`] = '';
      if (HELPERS in tree && sim.chance(0.1)) {
        tree[`${HELPERS}/index.js`] = tree[HELPERS];
        delete tree[HELPERS];
      }
    },
    /** A branch's first commit. */
    start(branch, from) {
      const tree = { ...git.treeOf(from) };
      addWork(tree, branch);
      git.commit(branch, [from], tree);
    },
    /** A later one, which may be empty, mend only some of what is wrong, bring more of it, or merge the base. */
    revise(branch, base, { mends }) {
      const merged = git.mergeTrees(branch, base);
      const merges = !isContested && sim.chance(merged.conflicts.length > 0 ? 0.7 : 0.1);
      const tree = { ...(merges ? merged.tree : git.treeOf(branch)) };
      if (sim.chance(0.7)) edit(tree, branch, mends ? defectsOf(base, branch) : []);
      git.commit(branch, merges ? [branch, base] : [branch], tree);
    },
    /** Somebody else's work on a base branch. */
    advance(base, wanted) {
      const file = wanted || sim.pick([SHARED, 'src/other.js']);
      git.commit(base, [base], { ...git.treeOf(base), [file]: writeLine(file, 'sound') });
    },
  };
}
