/** What changes by itself while the dashboard is open. */
import { useStdout } from 'ink';
import { useCallback, useEffect, useRef, useState } from 'react';
import { isTask, itemsOf, keyOf, type Row, stateOfTask } from '../../shared/api/inbox-sections.ts';
import type { InboxView } from '../../shared/api/inbox-view.ts';
import { messageOf } from '../../shared/base/errors.ts';
import { readInbox } from '../commands/inbox.ts';
import type { ServiceContext } from '../context.ts';
import { storyText } from '../describe/story.ts';
import { brief, reviewSummary, taskDetail } from '../describe/work.ts';
import { readReview, readStory, readTask } from '../reads.ts';

function changesBetween(before: InboxView, after: InboxView): string[] {
  const old = new Map(itemsOf(before).map((item) => [keyOf(item), stateOfTask(item)]));
  return itemsOf(after).flatMap((item) => {
    const [was = 'New', now] = [old.get(keyOf(item)), stateOfTask(item)];
    return was === now ? [] : `${was} -> ${now}: ${item.repo} ${brief(item.title, 60)}`;
  });
}

/** `reload` reads everything afresh. */
export function useInbox(ctx: ServiceContext): { inbox?: InboxView; reload(): void } {
  const [inbox, setInbox] = useState<InboxView>();
  const known = useRef<InboxView>(undefined);
  const stop = useRef(() => {});

  const reload = useCallback(() => {
    stop.current();
    let timer: NodeJS.Timeout | undefined;
    let stopped = false;
    let lastProblem = '';
    stop.current = () => {
      stopped = true;
      clearTimeout(timer);
    };
    async function poll(): Promise<void> {
      const fresh = await readInbox(ctx).catch(messageOf);
      if (stopped) return;
      if (typeof fresh !== 'string') {
        for (const change of changesBetween(known.current ?? fresh, fresh)) ctx.ui.note(change);
        known.current = fresh;
        setInbox(fresh);
      } else if (fresh !== lastProblem) ctx.ui.note(`error: ${fresh}`);
      lastProblem = typeof fresh === 'string' ? fresh : '';
      timer = setTimeout(poll, ctx.pollMs * 5);
    }
    void poll();
  }, [ctx]);

  useEffect(() => {
    reload();
    return () => stop.current();
  }, [reload]);
  return { inbox, reload };
}

/** A story costs calls to GitHub, so it is read again only when the task has changed, or after this long. */
const STORY_MS = 30_000;

/** The text of a task's or a review's detail view. Each reading of the inbox gives a new `item`, and so reads it again. */
export function useDetail(ctx: ServiceContext, item: Row, width: number): string {
  const [detail, setDetail] = useState('Reading…');
  const [story, setStory] = useState('');
  const { repo, id, since } = item;
  const hasStory = isTask(item);
  const period = Math.floor(Date.now() / STORY_MS);
  useEffect(() => {
    const here = ctx.inRepo(item.repo);
    const text = isTask(item)
      ? readTask(here, item.id).then(taskDetail)
      : readReview(here, item.id).then(reviewSummary);
    void text.catch(messageOf).then(setDetail);
  }, [ctx, item]);
  useEffect(() => {
    if (!hasStory) return;
    void readStory(ctx.inRepo(repo), id)
      .then((read) => storyText(read, width))
      .catch(messageOf)
      .then(setStory);
  }, [ctx, repo, id, since, hasStory, period, width]);
  return `${detail}\n\n${story}`.trimEnd();
}

export function useSize(): { columns: number; rows: number } {
  const { stdout } = useStdout();
  const measure = useCallback(() => ({ columns: stdout.columns || 80, rows: stdout.rows || 24 }), [stdout]);
  const [size, setSize] = useState(measure);
  useEffect(() => {
    const resized = () => setSize(measure());
    stdout.on('resize', resized);
    return () => void stdout.off('resize', resized);
  }, [stdout, measure]);
  return size;
}
