declare module 'dynalite' {
  export default function dynalite(options: { path: string; createTableMs: number }): import('node:http').Server;
}

declare module 'dynalite/db/index.js' {
  const db: { itemSize(item: object): number };
  export default db;
}
