// The state machine engine needs this from Node 22.
if (!('withResolvers' in Promise)) {
  Object.assign(Promise, {
    withResolvers() {
      const settlers = {};
      const promise = new Promise((resolve, reject) => Object.assign(settlers, { resolve, reject }));
      return { promise, ...settlers };
    },
  });
}
