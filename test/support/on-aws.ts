/** Returns a function that makes a handler's context into one in which it waits as it does on AWS. */
export function runtimesOnAws(more = {}) {
  const runtimes = new Map();
  return (name, context) => {
    if (!runtimes.has(name)) runtimes.set(name, { ...context.runtime, embedded: false, ...more });
    return { ...context, runtime: runtimes.get(name) };
  };
}
