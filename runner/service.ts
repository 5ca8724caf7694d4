/** The runner's whole view of the service: the routes under `/v1/runner`. */
import { z } from 'zod';
import { RUNNER_ROUTES } from '../shared/api/runner-routes.ts';

/** Posts JSON to a path of the API, wherever that is. It throws if no answer comes. */
export type Transport = (path: string, body: string) => Promise<{ status: number; body: string }>;

type Routes = typeof RUNNER_ROUTES;

const ErrorBody = z.object({ error: z.object({ message: z.string() }) });

/** The service answered, but not with 200. */
export class Declined extends Error {
  override readonly name = 'Declined';

  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const declinedWith = (error: unknown, ...statuses: number[]): error is Declined =>
  error instanceof Declined && statuses.includes(error.status);

/** Gives the function that calls a route. `job` fills the route's `{job}`. */
export const connectService =
  (transport: Transport) =>
  async <K extends keyof Routes>(route: K, input: z.input<Routes[K]['input']>, job = '') => {
    const { status, body } = await transport(route.replace('POST ', '').replace('{job}', job), JSON.stringify(input));
    const json: unknown = JSON.parse(body);
    if (status !== 200) throw new Declined(status, ErrorBody.safeParse(json).data?.error.message ?? `HTTP ${status}`);
    return RUNNER_ROUTES[route].output.parse(json) as z.output<Routes[K]['output']>;
  };

export type Service = ReturnType<typeof connectService>;
