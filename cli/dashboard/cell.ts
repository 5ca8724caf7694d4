import { useState, useSyncExternalStore } from 'react';

/** A value that React can follow, and that code outside a render can read as it is now. */
export function createCell<T>(initial: T) {
  let value = initial;
  const listeners = new Set<() => void>();
  return {
    read: () => value,
    set(next: T): void {
      value = next;
      for (const listener of listeners) listener();
    },
    subscribe(listener: () => void) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  };
}

/**
 * State that keys change. Ink renews its key handlers some time after it has drawn a change of `useState`, so a quick
 * key would act on the frame before. A change of a cell renews them at once, and `read` serves keys that arrive together.
 */
export function useCell<T>(initial: T) {
  const [cell] = useState(() => createCell(initial));
  return [useSyncExternalStore(cell.subscribe, cell.read), cell] as const;
}
