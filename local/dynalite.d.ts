declare module 'dynalite/db/index.js' {
  interface Store {
    db: { open(): Promise<void> };
    getTable(name: string, done: (error: null, table: object) => void): void;
    lifecycleManager: { gracefulClose(): Promise<void> };
  }
  const db: { create(options: { path: string }): Store; itemSize(item: object): number };
  export default db;
}

declare module 'dynalite/validations/index.js' {
  const validations: {
    checkTypes(input: unknown, types: object): { Item?: object };
    checkValidations(input: object, types: object, custom: unknown, store: object): void;
  };
  export default validations;
}
