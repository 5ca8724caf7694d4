/** Reading a list that comes a page at a time. A browser loads this, so it imports nothing. */

type Paged = { cursor: string | null };

export async function* pagesOf<Page extends Paged>(read: (cursor?: string) => Promise<Page>) {
  let cursor: string | undefined;
  do {
    const page = await read(cursor);
    yield page;
    cursor = page.cursor ?? undefined;
  } while (cursor);
}

export async function allPages<Page extends Paged>(read: (cursor?: string) => Promise<Page>): Promise<Page[]> {
  const pages: Page[] = [];
  for await (const page of pagesOf(read)) pages.push(page);
  return pages;
}
