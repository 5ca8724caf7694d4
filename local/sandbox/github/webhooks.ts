import { createHmac, randomUUID } from 'node:crypto';
import { type Hook, stamp } from './model.ts';

interface Delivery {
  /** Stays the same on redelivery. */
  id: string;
  event: string;
  payload: object;
  /** The status of each attempt; zero where nobody answered. */
  statuses: number[];
  /** The repository's own hooks. */
  hooks: Hook[];
}

const DEADLINE_MS = 10_000;

export class Webhooks {
  /** Every event so far, whether or not anybody listened. */
  readonly deliveries: Delivery[] = [];
  #everywhere: Hook[] = [];
  #held: Delivery[] | undefined;
  #queue = Promise.resolve();

  /** Sends all events of all repositories to this address from now on, as an App's webhook does. */
  register(url: string, secret: string) {
    this.#everywhere = [{ ...stamp(), active: true, events: ['*'], config: { url, secret, content_type: 'json' } }];
  }

  emit(event: string, payload: object, hooks: Hook[]) {
    const delivery = { id: randomUUID(), event, payload, statuses: [], hooks };
    this.deliveries.push(delivery);
    if (this.#held) this.#held.push(delivery);
    else void this.deliver([delivery]);
  }

  hold() {
    this.#held ??= [];
  }

  /** Stops holding, and sends what `arrange` makes of the held events: it may reorder, repeat or drop them. */
  release(arrange = (held: Delivery[]) => held): Promise<void> {
    const held = this.#held ?? [];
    this.#held = undefined;
    return this.deliver(arrange(held));
  }

  /** Sends or replays these, one at a time. A failed delivery is never repeated unasked. */
  deliver(deliveries: Delivery[]): Promise<void> {
    for (const delivery of deliveries)
      for (const { active, events, config } of [...this.#everywhere, ...delivery.hooks])
        if (active && (events.includes('*') || events.includes(delivery.event)))
          this.#queue = this.#queue.then(async () => void delivery.statuses.push(await post(delivery, config)));
    return this.#queue;
  }

  /** Resolves when everything sent so far has been answered. */
  settled(): Promise<void> {
    return this.#queue;
  }
}

async function post({ id, event, payload }: Delivery, { url, secret, content_type }: Hook['config']): Promise<number> {
  // A simulation must not call a real deployment.
  if (!['127.0.0.1', 'localhost', '[::1]'].includes(URL.parse(url)?.hostname ?? '')) return 0;
  const json = JSON.stringify(payload);
  const body = content_type === 'json' ? json : new URLSearchParams({ payload: json }).toString();
  const headers = {
    'content-type': content_type === 'json' ? 'application/json' : 'application/x-www-form-urlencoded',
    'x-github-event': event,
    'x-github-delivery': id,
    ...(secret && { 'x-hub-signature-256': `sha256=${createHmac('sha256', secret).update(body).digest('hex')}` }),
  };
  try {
    const signal = AbortSignal.timeout(DEADLINE_MS);
    const response = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' });
    await response.arrayBuffer();
    return response.status;
  } catch {
    return 0;
  }
}
