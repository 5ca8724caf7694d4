import { z } from 'zod';
import { ServiceError } from '../base/errors.ts';
import { encodePath, jsonAs } from '../base/http.ts';
import { cut, oneLine } from '../base/text.ts';
import { type Connection, GRAPHQL_PATH, type Request } from './connection.ts';

export const PAGE_SIZE = 100;
const MAX_PAGES = 100;

/** GitHub gives null for an empty body, and for the author whose account is deleted. */
export const Text = z
  .string()
  .nullish()
  .transform((text) => text ?? '');
export const Login = z
  .object({ login: z.string() })
  .nullish()
  .transform((user) => user?.login ?? '');
export const Sha = z.object({ sha: z.string() });

type Write = 'POST' | 'PUT' | 'PATCH';

/** GraphQL reports a failure in the body of a 200. */
const GraphqlAnswer = z.object({
  data: z.unknown().optional(),
  errors: z.array(z.object({ type: Text, message: Text })).nullish(),
});

/** GitHub's REST API, with paths taken from `/repos/{owner}/{name}`. `mutatePull` and `query` are for what only GraphQL can do. */
export function restOf(connection: Connection, repo: string) {
  const request = async <T>(call: Request<T>) =>
    connection.request(repo, { ...call, path: `/repos/${encodePath(repo)}${call.path}` });

  const get = <T>(path: string, schema: z.ZodType<T>) =>
    request({ method: 'GET', path, cache: true, read: jsonAs(schema) });

  const write = <T>(method: Write, path: string, json: object, schema: z.ZodType<T>) =>
    request({ method, path, json, read: jsonAs(schema) });

  async function graphql(query: string, variables: object, repeatable: boolean): Promise<unknown> {
    const call = { path: GRAPHQL_PATH, json: { query, variables }, repeatable, read: jsonAs(GraphqlAnswer) };
    const { data, errors } = await connection.request(repo, { method: 'POST', ...call });
    const [error] = errors ?? [];
    if (!error) return data;
    const said = cut(oneLine(error.message), 300);
    // That is how GraphQL words a timeout or a fault of its own, which REST would answer with a 5xx.
    if (/something went wrong/i.test(said) || ['INTERNAL', 'SERVICE_UNAVAILABLE'].includes(error.type))
      throw new ServiceError(repeatable ? 'unavailable' : 'unclear', `A GraphQL call to GitHub failed: ${said}`);
    const failure = error.type.startsWith('RATE_LIMIT') ? 'rate_limit' : 'rejected';
    throw new ServiceError(failure, `GitHub refused a GraphQL call: ${said}`);
  }

  return {
    request,
    installation: () => connection.installation(repo),

    get,
    write,

    /** A write whose answer says nothing that we need. */
    async send(method: Write, path: string, json: object): Promise<void> {
      await write(method, path, json, z.unknown());
    },

    /** The mutation gets the pull request as `$id`. */
    async mutatePull(number: number, mutation: string, variables: object = {}): Promise<unknown> {
      const { node_id: id } = await get(`/pulls/${number}`, z.object({ node_id: Text }));
      return graphql(mutation, { id, ...variables }, false);
    },

    async query<T>(query: string, variables: object, schema: z.ZodType<T>): Promise<T> {
      const { data, success } = schema.safeParse(await graphql(query, variables, true));
      if (!success)
        throw new ServiceError('rejected', 'GitHub gave a GraphQL answer of another shape than was asked for.');
      return data;
    },

    /** Every page, or until `isEnough`. We count them ourselves, so that the key goes to no address taken from an answer. */
    async list<T>(path: string, schema: z.ZodType<T[]>, isEnough?: (all: T[]) => boolean): Promise<T[]> {
      const all: T[] = [];
      for (let page = 1; page <= MAX_PAGES; page++) {
        const { items, more } = await request({
          method: 'GET',
          path: `${path}${path.includes('?') ? '&' : '?'}per_page=${PAGE_SIZE}&page=${page}`,
          cache: true,
          read: async (body, { link }) => ({ items: await jsonAs(schema)(body), more: link?.includes('rel="next"') }),
        });
        all.push(...items);
        if (!more || isEnough?.(all)) return all;
      }
      throw new ServiceError('too_large', `GitHub lists more than ${MAX_PAGES * PAGE_SIZE} items for ${repo}${path}.`);
    },
  };
}

export type Rest = ReturnType<typeof restOf>;
