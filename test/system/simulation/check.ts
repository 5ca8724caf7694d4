import { MINUTE } from '../../../shared/base/time.ts';
import { WORK_FILE } from './ci.ts';
import { SECRETS } from './secrets.ts';

export const CHECK_FILES = { '.jules-agent.toml': 'check = "npm test"' };

export const CHECK_EVERY = 8;

/** The seed says which schedules have a `check`, so that no other draws a number for it and remembered seeds stay as they are. */
export const hasCheck = (seed, cast) => seed % CHECK_EVERY === 0 && cast !== 'jules';

/** What the repository's `check` makes of a tree. It fails while that holds a fault, and now and then by chance. */
export function simulatedCheck(sim, { git, code, later }) {
  const counts = { checks: 0, checkFlakes: 0, checkClashes: 0, checkStops: 0, checkBaseFails: 0, checkRepairs: 0 };
  const faults = [];
  const works = [];
  const faultIn = (ref) =>
    faults.find(({ path, text, beside = path }) => git.treeOf(ref)[path] === text && beside in git.treeOf(ref));

  /** A new version of an agent's file may fail alone, or only beside another pull request's. */
  function drawFaults(pull, head, mergeBase) {
    const path = git.compare(mergeBase, head).files.find((file) => WORK_FILE.test(file.path))?.path;
    const text = git.treeOf(head)[path];
    if (!text || works.some((work) => work.text === text)) return;
    const other = works.findLast((work) => work.pull !== pull && work.pull.state !== 'closed');
    works.push({ pull, path, text });
    const kind = sim.choose({ none: 7, own: 1.5, clash: other ? 5 : 0 });
    if (kind !== 'none') faults.push({ path, text, beside: kind === 'clash' ? other.path : undefined });
  }

  function breakBase(base) {
    const [path, text] = ['src/untested.js', `throw new Error('check ${faults.length}');`];
    sim.trace('a colleague breaks the check on', base);
    faults.push({ path, text });
    git.commit(base, [base], { ...git.treeOf(base), [path]: text });
  }

  /** The base may move on before it is repaired, and may never be. */
  function notice(base, fault) {
    if (fault.isNoticed) return;
    fault.isNoticed = true;
    if (sim.chance(0.4)) later(sim.between(0, 6 * MINUTE), () => code.advance(base, 'src/other.js'));
    if (sim.chance(0.15)) return;
    later(sim.between(0, 12 * MINUTE), () => {
      if (faultIn(base) !== fault) return;
      sim.trace('a colleague repairs the check on', base);
      counts.checkRepairs++;
      code.advance(base, fault.path);
    });
  }

  function run(kind, commit, ending) {
    const secret = sim.chance(0.2) ? `\nIt used ${sim.pick(SECRETS)}` : '';
    const log = ending === 'passed' ? undefined : `The ${kind} run of ${commit} ${ending}.${secret}`;
    return { kind, code: commit, tests: commit, ending, seconds: 1, log };
  }

  function endingOn(commit, flakiness = 3) {
    const fault = faultIn(commit);
    const turn = sim.choose({ plain: 20, flake: fault ? 0 : flakiness, hung: 0.6, flooded: 0.2, not_set_up: 1.2 });
    if (turn === 'plain' && fault?.beside) counts.checkClashes++;
    if (turn === 'plain') return fault ? 'failed' : 'passed';
    counts[turn === 'flake' ? 'checkFlakes' : 'checkStops']++;
    return turn === 'flake' ? 'failed' : turn;
  }

  if (sim.chance(0.35)) later(sim.pick([0, sim.between(0, 8 * MINUTE)]), () => breakBase('main'));

  return {
    counts,
    /** As the runner does it: the base is run only to explain a failure, and a mixed tree only after a pass. */
    runsOf({ commit, base, check: { merge_base } }, pull) {
      counts.checks++;
      const isLastTouch = commit === pull.lastTouch;
      if (!isLastTouch) drawFaults(pull, commit, merge_base);
      const head = run('head', commit, endingOn(commit, isLastTouch ? 60 : undefined));
      if (head.ending === 'passed' && sim.chance(0.2))
        return [head, run(sim.pick(['new_tests', 'old_tests']), commit, sim.pick(['passed', 'failed', 'hung']))];
      if (head.ending !== 'failed') return [head];
      const fault = faultIn(merge_base);
      if (fault) notice(base, fault);
      if (fault) counts.checkBaseFails++;
      return [head, run('base', merge_base, endingOn(merge_base))];
    },
  };
}
