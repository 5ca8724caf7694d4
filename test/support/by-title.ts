import { agreePlan, codingScript, defaultScript } from '../../local/sandbox/scripts.ts';

/** Sessions that behave as their task's title says, so that one sandbox serves tasks in every status. */
const BY_FIRST_WORD = {
  async Ask(session) {
    await agreePlan(session);
    await session.ask('Which database should I use?');
    await codingScript(session);
  },
  async Nag(session) {
    for (let asked = 1; ; asked++) await session.ask(`Question ${asked}?`);
  },
  Fail: (session) => session.fail('The build machine ran out of disk.'),
  async Work(session) {
    session.progress('Reading the code');
    await session.nextMessage();
  },
  Patch: (session) => session.patch({ 'a.md': 'A patch.\n' }),
  /** Opens a pull request, then hears the findings and never finishes. */
  async Stall(session) {
    session.openPull({ 'stalled.md': 'A bug.\n' });
    session.complete();
    await session.nextMessage();
    await session.polled(Number.POSITIVE_INFINITY);
  },
};

export const byTitle = (session) => (BY_FIRST_WORD[session.title.split(' ')[0]] ?? defaultScript)(session);

/** A blocking finding on the first line of a file of the commit under review. */
export const blocker = ({ repo, commit }, file) => ({
  file,
  line: 1,
  severity: 'high',
  title: 'Says nothing',
  quote: repo.read(commit, file).split('\n')[0],
});
