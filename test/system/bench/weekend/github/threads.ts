import { iso } from '../../../../../shared/base/time.ts';

/** The token is a person's, so the service writes under the owner's name. */
export const OWNER = 'operator';
export const OUTSIDER = 'passer-by';

/** Issues and pull requests, which share their numbers, and what is said on them. */
export function simulatedThreads(repo, emit) {
  const threads = [];
  const at = (number) => threads[number - 1];
  let lastId = 0;

  function add(about) {
    const thread = { number: threads.length + 1, state: 'open', body: '', labels: [], comments: [], reviews: [] };
    threads.push(Object.assign(thread, { createdAt: iso() }, about));
    return thread;
  }

  function say(list, author, body, more) {
    const id = ++lastId;
    list.push({ id, url: `https://github.com/${repo}/c/${id}`, author, body, createdAt: iso(), ...more });
    return list.at(-1);
  }

  const openAmong = (wanted) => threads.filter((thread) => thread.state === 'open' && wanted(thread));

  const api = {
    self: () => OWNER,
    hasWriteAccess: (login) => login !== OUTSIDER,
    issue(number) {
      const { title, body, labels, assignees = [], state, createdAt } = at(number);
      const openSubIssues = openAmong(({ parent }) => parent === number).length;
      return { title, body, labels, assignees, openSubIssues, createdAt, author: OWNER, open: state === 'open' };
    },
    labelledIssues: (label) =>
      openAmong(({ labels }) => labels.includes(label)).map(({ number, title }) => ({ number, title })),
    openPulls: () => openAmong(({ headBranch }) => headBranch).map(({ number, body }) => ({ number, body })),
    openLinkedPulls: () => [],
    openBlockers: () => [],
    closeIssue: (number) => void Object.assign(at(number), { state: 'closed' }),
    editDescription: (number, body) => void Object.assign(at(number), { body }),
    comments: (number) => structuredClone(at(number).comments),
    createComment: (number, body) => say(at(number).comments, OWNER, body),
    editComment(id, body) {
      threads.flatMap(({ comments }) => comments).find((comment) => comment.id === id).body = body;
    },
    reviews: (number) => structuredClone(at(number).reviews),
    changeRequests: () => [],
    inlineComments: () => [],
    createInlineComments: () => undefined,
  };

  return {
    api,
    at,
    add,
    comment({ number, comments }, author, body) {
      say(comments, author, body);
      emit({ kind: 'remark', number });
    },
    label(pull, labels) {
      pull.labels = labels;
      emit({ kind: 'pull', number: pull.number });
    },
    approve({ number, reviews }, author) {
      say(reviews, author, '', { state: 'APPROVED' });
      emit({ kind: 'pull', number });
    },
  };
}
