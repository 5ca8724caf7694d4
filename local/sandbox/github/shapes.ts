/** GitHub's objects, each with every field that its OpenAPI description requires. What is not simulated is zero or null. */
import { createHash } from 'node:crypto';
import type { Commit } from '../git.ts';
import {
  type Analysis,
  type CheckRun,
  type Comment,
  type Hook,
  type InlineComment,
  type Issue,
  LOGINS,
  type Pull,
  type Review,
  type Stamp,
  type Status,
} from './model.ts';
import type { Repo } from './repo.ts';

export const APP_ID = 4242;
export const INSTALLATION_ID = 77;
const API = 'https://api.github.com';
const FOUNDED = { created_at: '2026-01-01T00:00:00Z', updated_at: '2026-01-01T00:00:00Z' };

export const api = (repo: Repo, path = '') => `${API}/repos/${repo.name}${path}`;
export const web = (repo: Repo, path = '') => `https://github.com/${repo.name}${path}`;

const each = <T>(names: string, value: (name: string) => T, suffix = '') =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name + suffix, value(name)]));
export const urls = (base: string, names: string) => each(names, (name) => `${base}/${name}`, '_url');
export const all = <T>(value: T, names: string) => each(names, () => value);
const links = (href: string, names: string) => ({ _links: all({ href }, names) });
export const ids = (id: number) => ({ id, node_id: `N_${id}` });
export const idOf = (name: string) => createHash('sha1').update(name).digest().readUIntBE(0, 3);
export const stamped = ({ id, createdAt, updatedAt }: Stamp) => ({
  ...ids(id),
  created_at: createdAt,
  updated_at: updatedAt,
});

export function user(login: string) {
  const url = `${API}/users/${encodeURIComponent(login)}`;
  return {
    login,
    ...ids(idOf(login)),
    url,
    ...urls(
      url,
      'avatar html events followers following gists organizations received_events repos starred subscriptions',
    ),
    gravatar_id: '',
    // Copilot is an App whose login does not say so.
    type: login.endsWith('[bot]') || login === 'Copilot' ? 'Bot' : 'User',
    site_admin: false,
  };
}

export const profile = (login: string) => ({
  ...user(login),
  user_view_type: 'public',
  ...all(null, 'bio blog company email hireable location name'),
  ...all(0, 'followers following public_gists public_repos'),
  ...FOUNDED,
});

const GRANTS = {
  permissions: { actions: 'read', ...all('write', 'checks contents issues pull_requests statuses') },
  events: [],
  ...FOUNDED,
};

export function app(login = LOGINS.app) {
  const slug = login.replace('[bot]', '');
  const page = all(`https://github.com/apps/${slug}`, 'html_url external_url');
  const id = login === LOGINS.app ? APP_ID : idOf(login);
  return { ...ids(id), slug, name: slug, description: null, owner: user(LOGINS.operator), ...page, ...GRANTS };
}

export const installation = () => ({
  id: INSTALLATION_ID,
  app_id: APP_ID,
  app_slug: app().slug,
  target_id: idOf(LOGINS.operator),
  target_type: 'User',
  repository_selection: 'all',
  ...urls(`${API}/app/installations/${INSTALLATION_ID}`, 'access_tokens html repositories'),
  ...all(null, 'account single_file_name suspended_by suspended_at'),
  ...GRANTS,
});

const repositories = new WeakMap<Repo, ReturnType<typeof describe>>();

/** Built once and shared, because every pull request and event holds it. */
export function repository(repo: Repo): object {
  const known = repositories.get(repo);
  const built = known?.full_name === repo.name ? known : describe(repo, repo.name);
  repositories.set(repo, built);
  return built;
}

function describe(repo: Repo, fullName: string) {
  const [owner = '', name] = fullName.split('/');
  const fork = fullName !== repo.name;
  const url = `${API}/repos/${fullName}`;
  return {
    ...ids(fork ? idOf(fullName) : repo.id),
    name,
    full_name: fullName,
    owner: user(owner),
    default_branch: repo.defaultBranch,
    fork,
    url,
    html_url: `https://github.com/${fullName}`,
    ...urls(
      url,
      `archive assignees blobs branches collaborators comments commits compare contents contributors deployments
      downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
      languages merges milestones notifications pulls releases ssh stargazers statuses subscribers subscription svn
      tags teams trees`,
    ),
    clone_url: repo.cloneUrl.replace(repo.name, fullName),
    ...all(null, 'description homepage language license mirror_url'),
    ...all(false, 'private archived disabled has_discussions has_downloads has_pages has_projects has_wiki'),
    ...all(0, 'forks forks_count network_count open_issues open_issues_count size'),
    ...all(0, 'stargazers_count subscribers_count watchers watchers_count'),
    has_issues: true,
    pushed_at: FOUNDED.updated_at,
    ...FOUNDED,
  };
}

export function permissions(repo: Repo, login: string) {
  const role = repo.permissions[login] ?? 'read';
  return { admin: role === 'admin', push: /admin|maintain|write/.test(role), pull: true };
}

export const pointer = (repo: Repo, sha: string) => ({ sha, url: api(repo, `/commits/${sha}`) });

export function commit(repo: Repo, { sha, treeSha, parents, message, date }: Commit) {
  const { url } = pointer(repo, sha);
  const author = repo.authors.get(sha);
  const people = all({ name: 'Sandbox', email: 'git@sandbox.invalid', date }, 'author committer');
  return {
    sha,
    url,
    node_id: `C_${sha}`,
    ...urls(url, 'html comments'),
    commit: { url, message, ...people, comment_count: 0, tree: pointer(repo, treeSha) },
    ...all(author ? user(author) : null, 'author committer'),
    parents: parents.map((parent) => pointer(repo, parent.sha)),
  };
}

export function gitCommit(repo: Repo, { sha, treeSha, parents, message, date }: Commit) {
  const place = (id: string) => ({
    sha: id,
    url: api(repo, `/git/commits/${id}`),
    html_url: web(repo, `/commit/${id}`),
  });
  const name = repo.authors.get(sha) ?? 'Sandbox';
  // GitHub signs what an App writes, and not what a personal token does.
  const verified = name === LOGINS.app;
  return {
    ...place(sha),
    node_id: `C_${sha}`,
    message,
    ...all({ name, email: 'git@sandbox.invalid', date }, 'author committer'),
    tree: { sha: treeSha, url: api(repo, `/git/trees/${treeSha}`) },
    parents: parents.map((parent) => place(parent.sha)),
    verification: { verified, reason: verified ? 'valid' : 'unsigned', ...all(null, 'signature payload verified_at') },
  };
}

export const gitRef = (repo: Repo, name: string) => ({
  ref: `refs/heads/${name}`,
  node_id: `REF_${idOf(name)}`,
  url: api(repo, `/git/refs/heads/${encodeURI(name)}`),
  object: { type: 'commit', ...pointer(repo, repo.head(name)) },
});

export const branch = (repo: Repo, name: string) => ({
  name,
  commit: pointer(repo, repo.head(name)),
  protected: name in repo.protection || name in repo.rulesets,
});

export const label = (repo: Repo, name: string) => ({
  ...ids(idOf(name)),
  name,
  url: api(repo, `/labels/${encodeURIComponent(name)}`),
  description: '',
  color: 'ededed',
  default: false,
  ...all(null, 'archived_at archived_by'),
});

const written = (repo: Repo, item: Comment) => ({
  ...stamped(item),
  body: item.body,
  user: user(item.author),
  author_association: (repo.permissions[item.author] ?? 'none') === 'none' ? 'NONE' : 'COLLABORATOR',
});

const thread = (repo: Repo, item: Issue) => ({
  ...written(repo, item),
  number: item.number,
  title: item.title,
  body: item.body || null,
  state: item.state === 'open' ? 'open' : 'closed',
  closed_at: item.state === 'open' ? null : item.updatedAt,
  labels: item.labels.map((name) => label(repo, name)),
  comments: repo.comments(item.number).length,
  locked: false,
  assignee: item.assignees?.[0] ? user(item.assignees[0]) : null,
  assignees: (item.assignees ?? []).map(user),
  milestone: null,
});

function subIssuesSummary(repo: Repo, { subIssues = [] }: Issue) {
  const total = subIssues.length;
  const completed = subIssues.filter((number) => repo.issue(number).state !== 'open').length;
  return { total, completed, percent_completed: total && Math.floor((100 * completed) / total) };
}

export function issue(repo: Repo, item: Issue | Pull) {
  const url = api(repo, `/issues/${item.number}`);
  const page = 'url' in item ? item.url : web(repo, `/issues/${item.number}`);
  const pull_request = 'url' in item ? { url, html_url: page, ...urls(page, 'diff patch') } : undefined;
  const related = { repository_url: api(repo), ...urls(url, 'comments events labels') };
  const sub_issues_summary = pull_request ? undefined : subIssuesSummary(repo, item);
  return { ...thread(repo, item), url, html_url: page, ...related, pull_request, sub_issues_summary };
}

function side(repo: Repo, name: string, sha: string) {
  const [home = '', project] = repo.name.split('/');
  const [ref = '', owner = home] = name.split(':').reverse();
  const where = name.includes(':') ? describe(repo, `${owner}/${project}`) : repository(repo);
  return { label: `${owner}:${ref}`, ref, sha, user: user(owner), repo: where };
}

export function pull(repo: Repo, item: Pull) {
  const url = api(repo, `/pulls/${item.number}`);
  return {
    ...thread(repo, item),
    url,
    html_url: item.url,
    ...urls(url, 'comments commits diff issue patch review_comment review_comments statuses'),
    ...links(url, 'comments commits statuses html issue review_comments review_comment self'),
    head: side(repo, item.branch, item.head.sha),
    // After a merge, the base stays where it was before it.
    base: side(repo, item.base, (item.merge && repo.at(item.merge.sha).parents[0]?.sha) ?? repo.head(item.base)),
    draft: item.draft,
    merged: item.state === 'merged',
    merged_at: item.merge ? item.updatedAt : null,
    merged_by: item.merge ? user(item.merge.by) : null,
    merge_commit_sha: item.merge?.sha ?? null,
    mergeable: null,
    mergeable_state: 'unknown',
    auto_merge: null,
    maintainer_can_modify: false,
    ...all(0, 'additions deletions changed_files commits review_comments'),
  };
}

export const issueEvent = (repo: Repo, { id, createdAt, event, by, label: name }: Repo['issueEvents'][number]) => ({
  ...ids(id),
  url: api(repo, `/issues/events/${id}`),
  actor: user(by),
  event,
  ...(name && { label: { name, color: 'ededed' } }),
  created_at: createdAt,
  ...all(null, 'commit_id commit_url performed_via_github_app'),
});

export const comment = (repo: Repo, item: Comment) => ({
  ...written(repo, item),
  url: api(repo, `/issues/comments/${item.id}`),
  html_url: `${issue(repo, repo.issue(item.number)).html_url}#issuecomment-${item.id}`,
  issue_url: api(repo, `/issues/${item.number}`),
});

function onPull(repo: Repo, item: Review | InlineComment, anchor: string) {
  const html_url = web(repo, `/pull/${item.number}#${anchor}${item.id}`);
  const pull_request_url = api(repo, `/pulls/${item.number}`);
  const related = { html_url, pull_request_url, ...links(html_url, 'self html pull_request') };
  return { ...written(repo, item), commit_id: item.commit, ...related };
}

export const review = (repo: Repo, item: Review) => ({
  ...onPull(repo, item, 'pullrequestreview-'),
  state: item.state,
  submitted_at: item.createdAt,
});

export const inlineComment = (repo: Repo, item: InlineComment) => ({
  ...onPull(repo, item, 'discussion_r'),
  url: api(repo, `/pulls/comments/${item.id}`),
  pull_request_review_id: item.reviewId,
  original_commit_id: item.commit,
  path: item.path,
  side: 'RIGHT',
  diff_hunk: '',
  ...all(item.line, 'line original_line position original_position'),
});

export function checkRun(repo: Repo, run: CheckRun) {
  const url = api(repo, `/check-runs/${run.id}`);
  const { head_sha, name, status, conclusion = null } = run;
  const end = (ref: string, sha: string) => ({
    ref,
    sha,
    repo: { id: repo.id, url: api(repo), name: repo.name.split('/')[1] },
  });
  return {
    ...ids(run.id),
    ...{ url, head_sha, name, status, conclusion },
    ...all(null, 'details_url external_id'),
    html_url: web(repo, `/runs/${run.id}`),
    started_at: run.createdAt,
    completed_at: conclusion && run.updatedAt,
    output: {
      ...all(null, 'title summary text'),
      ...run.output,
      annotations_count: run.annotations?.length ?? 0,
      ...urls(url, 'annotations'),
    },
    check_suite: { id: run.workflow?.id ?? idOf(head_sha + run.author) },
    app: app(run.author),
    // GitHub leaves out a fork's pull requests.
    pull_requests: repo.pulls
      .filter((open) => open.state === 'open' && open.head.sha === head_sha && !open.branch.includes(':'))
      .map(({ id, number, branch, base }) => ({
        id,
        number,
        url: api(repo, `/pulls/${number}`),
        head: end(branch, head_sha),
        base: end(base, repo.head(base)),
      })),
  };
}

export function status(repo: Repo, item: Status) {
  const { context, state, description = null, target_url = null } = item;
  const url = api(repo, `/statuses/${item.sha}`);
  return {
    ...stamped(item),
    url,
    context,
    state,
    description,
    target_url,
    avatar_url: null,
    creator: user(item.author),
  };
}

export const analysis = (repo: Repo, { id, createdAt, ref, commit, category, error }: Analysis) => ({
  ...{ id, ref, category, error },
  url: api(repo, `/code-scanning/analyses/${id}`),
  commit_sha: commit,
  created_at: createdAt,
  analysis_key: '.github/workflows/codeql.yml:analyze',
  environment: '{}',
  sarif_id: String(id),
  tool: { name: 'CodeQL' },
  ...all(0, 'results_count rules_count'),
  deletable: true,
  warning: '',
});

export function hook(repo: Repo, item: Hook) {
  const url = api(repo, `/hooks/${item.id}`);
  const { active, events, config } = item;
  return {
    ...stamped(item),
    ...{ url, active, events, type: 'Repository', name: 'web' },
    config: { ...config, secret: config.secret && '********' },
    ...urls(url, 'ping test'),
    last_response: { code: null, status: 'unused', message: null },
  };
}
