import { z } from 'zod';
import { jsonAs } from '../base/http.ts';
import type { Connection } from './connection.ts';

const PAGE_SIZE = 100;
const MAX_PAGES = 50;

const Listed = z.array(
  z.object({
    full_name: z.string().toLowerCase(),
    archived: z.boolean().optional(),
    permissions: z.object({ push: z.boolean().optional() }).optional(),
  }),
);
const OfInstallation = z.object({ repositories: Listed }).transform(({ repositories }) => repositories);

export async function reposOf(connection: Connection, owner: string): Promise<string[]> {
  const isApp = (await connection.installation(owner)) !== undefined;
  const [path, schema] = isApp ? ['/installation/repositories', OfInstallation] : ['/user/repos', Listed];
  const all: z.infer<typeof Listed> = [];
  for (let page = 1; page <= MAX_PAGES && all.length === (page - 1) * PAGE_SIZE; page++) {
    const listing = {
      path: `${path}?per_page=${PAGE_SIZE}&page=${page}`,
      read: jsonAs<z.infer<typeof Listed>>(schema),
    };
    all.push(...(await connection.request(owner, { method: 'GET', ...listing })));
  }
  // `permissions` describes a user. An App's rights come with its token.
  return all
    .filter(({ archived, permissions }) => !archived && (isApp || permissions?.push))
    .map(({ full_name }) => full_name)
    .filter((name) => name.startsWith(`${owner.toLowerCase()}/`));
}
