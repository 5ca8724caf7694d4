import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { z } from 'zod';
import type { Files, Git, Tree } from '../git.ts';
import { created, ok, type Reply, type Request, router } from '../http.ts';
import { type Call, forbid, input } from './call.ts';
import { appKeys, requireAppJwt, Tokens } from './credentials.ts';
import { handleGraphql } from './graphql.ts';
import { found, refuse } from './model.ts';
import { Repo } from './repo.ts';
import { actionsRoutes } from './routes/actions.ts';
import { checkRoutes } from './routes/checks.ts';
import { codeRoutes } from './routes/code.ts';
import { gitDataRoutes } from './routes/git-data.ts';
import { issueRoutes } from './routes/issues.ts';
import { pullRoutes } from './routes/pulls.ts';
import { settingsRoutes } from './routes/settings.ts';
import * as shapes from './shapes.ts';
import { Webhooks } from './webhooks.ts';

const routeInRepo = router<Call>({
  ...codeRoutes,
  ...gitDataRoutes,
  ...pullRoutes,
  ...issueRoutes,
  ...checkRoutes,
  ...actionsRoutes,
  ...settingsRoutes,
});

const TokenRequest = z.object({ permissions: z.record(z.string(), z.string()).optional() });

function moved({ method, path, query }: Request, from: string, to: string): Reply {
  const location = `${path.replace(`/repos/${from}`, `/repos/${to}`)}?${new URLSearchParams(query)}`;
  return { status: method === 'GET' ? 301 : 307, headers: { location } };
}

export class GitHub {
  readonly repos = new Map<string, Repo>();
  readonly webhooks = new Webhooks();
  readonly tokens = new Tokens();
  /** The keys of an App that is installed on every repository. */
  readonly appKeys = appKeys;
  /** For how many reads a pull request shows `mergeable: null` after its head or base has moved. */
  unknownMergeableReads = 1;
  /** The parts of CI that answer 403. A fine-grained token can never read `checks`. `workflows` is writing their files. */
  withheld: ('checks' | 'statuses' | 'actions' | 'reruns' | 'workflows')[] = [];
  /** Requests left until `resetsAt`, in epoch milliseconds. */
  rateLimit?: { remaining: number; resetsAt: number };
  readonly #dir: string;
  readonly #gitUrl: string;

  constructor(dir: string, gitUrl: string) {
    this.#dir = dir;
    this.#gitUrl = gitUrl;
  }

  createRepo(name: string, files: Files = { 'README.md': `# ${name}\n` }, defaultBranch = 'main'): Repo {
    return this.#add(name, defaultBranch, (git) => git.edit(new Map(), files));
  }

  /** A repository whose first commit has the files of `ref` in a git repository on this machine. */
  importRepo(name: string, folder: string, ref = 'HEAD'): Repo {
    return this.#add(name, 'main', (git) => git.importTree(folder, ref));
  }

  #add(name: string, defaultBranch: string, firstTree: (git: Git) => Tree): Repo {
    if (this.repo(name)) throw new Error(`The sandbox already has a repository ${name}.`);
    const site = { dir: join(this.#dir, `${name}.git`), gitUrl: this.#gitUrl, webhooks: this.webhooks };
    const repo = new Repo(name, defaultBranch, firstTree, site);
    this.repos.set(name.toLowerCase(), repo);
    return repo;
  }

  repo(name: string): Repo | undefined {
    return this.repos.get(name.toLowerCase());
  }

  /** The old name goes on working, through a redirect. */
  rename(repo: Repo, name: string) {
    repo.name = name;
    this.repos.set(name.toLowerCase(), repo);
  }

  handle(request: Request): Reply {
    const reply = found(this.#route(request.method, request.path, request));
    if (request.method !== 'GET' || reply.status !== 200 || request.path.startsWith('/codeload/')) return reply;
    const shown = JSON.stringify([request.headers.authorization, reply.body]);
    const etag = `W/"${createHash('sha256').update(shown).digest('hex')}"`;
    if (request.headers['if-none-match'] !== etag) return { ...reply, headers: { ...reply.headers, etag } };
    // A 304 does not count against the rate limit.
    if (this.rateLimit) this.rateLimit.remaining++;
    return { status: 304, headers: { etag } };
  }

  readonly #route = router<Request>({
    'GET /app': ({ headers }) => {
      requireAppJwt(headers.authorization);
      return ok(shapes.app());
    },
    'GET /repos/([^/]+/[^/]+)/installation': ({ headers }, name) => {
      requireAppJwt(headers.authorization);
      return ok(found(this.repo(name) && shapes.installation()));
    },
    'GET /users/[^/]+/installation': ({ headers }) => {
      requireAppJwt(headers.authorization);
      return ok(shapes.installation());
    },
    'GET /installation/repositories': (request) => {
      const repositories = this.#reposOf(request);
      return ok({ total_count: repositories.length, repositories });
    },
    'GET /user/repos': (request) => ok(this.#reposOf(request)),
    [`POST /app/installations/${shapes.INSTALLATION_ID}/access_tokens`]: (request) => {
      requireAppJwt(request.headers.authorization);
      const workflows = this.withheld.includes('workflows') ? {} : { workflows: 'write' };
      const actions = this.withheld.includes('reruns') ? 'read' : 'write';
      const { permissions = { ...shapes.installation().permissions, ...workflows, actions } } = input(
        request,
        TokenRequest,
      );
      return created({ ...this.tokens.issue(!Object.values(permissions).includes('write')), permissions });
    },
    'GET /user': (request) => {
      const login = this.#admit(request);
      return login.endsWith('[bot]')
        ? refuse(403, 'Resource not accessible by integration')
        : ok(shapes.profile(login));
    },
    'POST /graphql': (request) => handleGraphql(this, request, this.#admit(request)),
    // Stands for codeload.github.com, where the link itself is the credential.
    'GET /codeload/([^/]+/[^/]+)/(\\w+)': (_request, name, ref) => {
      const repo = found(this.repo(name));
      const sha = repo.head(ref);
      const prefix = `--prefix=${repo.name.replace('/', '-')}-${sha.slice(0, 7)}/`;
      const archive = repo.git.run('archive', '--format=tar.gz', prefix, sha).stdout;
      return { ...ok(archive), headers: { 'content-type': 'application/x-gzip' } };
    },
    // Stands for the storage that a job's log is redirected to.
    'GET /codeload/([^/]+/[^/]+)/logs/(\\d+)': (_request, name, id) => {
      const job = found(this.repo(name)?.checkRuns.find((run) => run.id === Number(id)));
      return { ...ok(found(job.log)), headers: { 'content-type': 'text/plain' } };
    },
    '\\w+ /repos/([^/]+/[^/]+)(?:/.*)?': (request, name) => {
      const login = this.#admit(request);
      const repo = found(this.repo(name));
      const permission = repo.permissionOf(login);
      if (permission === 'none') refuse(404, 'Not Found');
      const path = `/${request.path.split('/').slice(4).join('/')}`;
      if (name.toLowerCase() !== repo.name.toLowerCase()) return moved(request, name, repo.name);
      // Whoever can read may comment and review.
      if (request.method !== 'GET' && /read|triage/.test(permission) && !/comments|reviews/.test(path)) forbid();
      return found(routeInRepo(request.method, path, { ...request, github: this, repo, login }));
    },
  });

  #reposOf(request: Request): object[] {
    const login = this.#admit(request);
    const size = Number(request.query.per_page ?? 30);
    const from = (Number(request.query.page ?? 1) - 1) * size;
    const listed = [...new Set(this.repos.values())].slice(from, from + size);
    return listed.map((repo) => ({ ...shapes.repository(repo), permissions: shapes.permissions(repo, login) }));
  }

  #admit({ method, headers }: Request): string {
    const login = this.tokens.login(headers.authorization);
    if (method !== 'GET' && this.tokens.isReadOnly(headers.authorization))
      refuse(403, 'Resource not accessible by integration');
    const limit = this.rateLimit;
    if (limit && Date.now() < limit.resetsAt && limit.remaining-- <= 0)
      refuse(403, 'API rate limit exceeded', undefined, {
        'x-ratelimit-limit': '5000',
        'x-ratelimit-remaining': '0',
        'x-ratelimit-reset': String(Math.ceil(limit.resetsAt / 1000)),
      });
    return login;
  }
}
