import { keepRecord } from '../../local/sandbox/record.ts';
import { createGitHub } from '../../shared/github/client.ts';
import { ring, serve } from './loopback.ts';

/** Routes are written without the Enterprise prefix and the repository. */
export async function githubWith(routes, keys = { github_token: 'the-token' }) {
  const { url, requests } = await serve((request) => {
    const [method, path] = request.line.replace('/api/v3', '').split(' ');
    keepRecord({ method, path, query: request.query, body: request.json, status: 0, reply: undefined, injected: true });
    request.line = request.line.replace(/\/api\/v3(\/repos\/o\/r)?/, '').trim();
    return routes[request.line];
  });
  return { repo: createGitHub({ apiUrl: `${url}/api/v3/`, keys: ring(keys) })('o/r'), requests };
}

export const inTurn =
  (...replies) =>
  (response) =>
    (replies.length > 1 ? replies.shift() : replies[0])(response);
