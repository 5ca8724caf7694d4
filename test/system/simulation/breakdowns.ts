/** Which sessions break down, and that each is started again only once, and only where nothing is lost by that. */
export function simulatedBreakdowns(sim, sessions) {
  const counts = { authorsGoneOn: 0, authorsReplaced: 0, lanesRestarted: 0 };
  /** In these schedules the agents have a bad day. */
  const isBrittle = sim.chance(0.15);
  const retries = [];
  const restartedLanes = new Set();

  function restart(session, how) {
    sim.require(session.brokeDown, `breakdowns: session ${session.id} was started again, and had not broken down`);
    sim.require(!session.isRestart, `breakdowns: session ${session.id} got a second restart`);
    counts[how]++;
  }

  return {
    counts,
    /** The weight of a breakdown, among turns whose weights add up to about 20. */
    weight: (usual) => (isBrittle ? 12 : usual),

    /** Wraps a person's `retry` or move, which may give the task a session at any moment of its call. */
    async retrying(title, call) {
      const retry = { title, endedAt: Infinity };
      retries.push(retry);
      const status = await call();
      retry.endedAt = status >= 400 && status < 500 ? -Infinity : sim.now;
      return status;
    },

    created(session) {
      session.createdAt = sim.now;
      const old = !session.lane && sessions.findLast(({ task }) => task === session.task);
      // A session with a pull request gives way only for a conflict, or to a person.
      if (!old || old.pull || retries.some(({ title, endedAt }) => title === old.task && endedAt >= old.createdAt))
        return;
      restart(old, 'authorsReplaced');
      sim.require(old.messages.length === 0, `breakdowns: what session ${old.id} had been told is lost`);
      session.isRestart = true;
    },

    messaged(session, text) {
      if (!text.startsWith('Your last run broke down')) return;
      restart(session, 'authorsGoneOn');
      session.isRestart = true;
    },

    /** Any other new attempt of a lane follows one that has ended. */
    stored({ pk, sk, data }, before) {
      if (!pk.startsWith('lane#') || sk !== 'lane' || !before) return;
      const [lane, old] = [JSON.parse(data), JSON.parse(before.data)];
      if (lane.attempt === old.attempt || old.end) return;
      const session = sessions.find(({ id }) => id === old.session);
      session.isRestart = restartedLanes.has(`${pk} ${old.attempt}`);
      restartedLanes.add(`${pk} ${lane.attempt}`);
      restart(session, 'lanesRestarted');
      sim.require(!session.objected, `breakdowns: lane session ${session.id} objected, and got a second chance`);
      sim.require(!session.patches?.length, `breakdowns: lane session ${session.id} wrote, and got a second chance`);
    },
  };
}
