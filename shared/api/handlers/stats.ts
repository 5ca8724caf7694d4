export const STATS_HANDLERS = { 'GET /v1/stats': async () => ({}) };
