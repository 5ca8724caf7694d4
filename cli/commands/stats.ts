import type { ServiceContext } from '../context.ts';
import { report } from '../terminal.ts';

export async function stats(ctx: ServiceContext): Promise<void> {
  report(ctx, await ctx.call('GET /v1/stats', {}, {}), '');
}
