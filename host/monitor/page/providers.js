// Who is publishing: the sidebar's list, what is wrong with them, and when they reloaded.
import { get } from './api.js';
import { byId, element } from './dom.js';
import { counted } from './format.js';

/** @typedef {import('./types.js').Provider} Provider */
/** @typedef {import('./types.js').HostStatus} HostStatus */
/** @typedef {import('./alerts.js').Alert} Alert */

const MAX_MARKS = 1000;
const ERROR_SHOWN_MS = 30_000;

/** @type {Record<string, [title: string, text: string] | undefined>} */
const TROUBLES = {
  busy: ['is busy', 'A script is stuck, so its values are stale.'],
  unreachable: ['is not answering', 'It may be stopped or overloaded.'],
};

export class Providers {
  /** @type {import('./plot.js').Mark[]} */
  marks = [];
  /** @type {Provider[]} */
  #list = [];
  /** @type {Map<string | null, HostStatus>} the latest status of each incarnation */
  #statuses = new Map();
  /** @type {Map<string, { time: number, old: boolean }>} errors, by incarnation and script */
  #raised = new Map();
  #seenBefore = false;

  /** Resolves to whether a host has started or reloaded. */
  async refresh() {
    /** @type {{ providers: Provider[] }} */
    const { providers } = await get('providers');
    for (const provider of providers) {
      const earlier = this.#list.find(({ pid }) => pid === provider.pid);
      if (!provider.kind) provider.source = earlier?.source ?? `process ${provider.pid}`;
    }
    const latestMark = this.marks.at(-1);
    for (const provider of providers) if (provider.status) this.#compare(provider, provider.status);
    this.marks.splice(0, this.marks.length - MAX_MARKS);
    this.#list = providers;
    this.#seenBefore = true;
    byId('providers').replaceChildren(...providers.map((provider) => this.#item(provider)));
    if (!providers.length) byId('providers').append(element('li', 'muted', 'None running'));
    return this.marks.at(-1) !== latestMark;
  }

  /** @param {string} problem whether the list of providers already tells of it */
  explains(problem) {
    return this.#list.some((provider) => provider.problem === problem);
  }

  /** @returns {Alert[]} */
  alerts() {
    return this.#list.flatMap((provider) => this.#alertsOf(provider));
  }

  /**
   * @param {Provider} provider
   * @param {HostStatus} now
   */
  #compare({ incarnation, source }, now) {
    const before = this.#statuses.get(incarnation);
    this.#statuses.set(incarnation, now);
    const time = Date.now();
    const mark = (/** @type {string} */ event, failed = false) =>
      this.marks.push({ time, label: `${source} ${event}`, failed });
    if (!before && this.#seenBefore) mark('started');
    if (before && now.reloads > before.reloads) mark('reloaded');
    if (before && now.reload_failures > before.reload_failures) mark('failed to reload', true);
    for (const script of now.scripts) {
      const key = `${incarnation}\n${script.name}`;
      const earlier = before?.scripts.find(({ name }) => name === script.name);
      const raised = script.errors > (earlier?.errors ?? 0);
      if (raised) this.#raised.set(key, { time, old: !this.#seenBefore });
      // A reload ends the old version's errors; a new message is likely the new version's.
      const reloaded = before && now.reloads > before.reloads;
      if (reloaded && script.last_error === earlier?.last_error) this.#raised.delete(key);
    }
  }

  /**
   * @param {Provider} provider
   * @returns {Alert[]}
   */
  #alertsOf({ source, incarnation, state, status }) {
    /** @type {Alert[]} */
    const alerts = [];
    const trouble = TROUBLES[state];
    if (trouble)
      alerts.push({ level: 'warning', title: `${source} ${trouble[0]}`, text: trouble[1] });
    if (status && !status.reload_ok) {
      const text = 'The previous version is still running.';
      const title = `${source} failed to reload`;
      alerts.push({ level: 'error', title, text, detail: status.reload_error });
    }
    for (const { name, last_error: detail } of status?.scripts ?? []) {
      const raised = this.#raised.get(`${incarnation}\n${name}`);
      if (!detail || !raised || Date.now() - raised.time > ERROR_SHOWN_MS) continue;
      const text = raised.old
        ? 'That was before this page opened, and may have been fixed since.'
        : `The host ${source} goes on.`;
      alerts.push({ level: 'warning', title: `${name} raised an error`, text, detail });
    }
    return alerts;
  }

  /** @param {Provider} provider */
  #item(provider) {
    const { source, pid, kind, state, status } = provider;
    const levels = this.#alertsOf(provider).map(({ level }) => level);
    const level = levels.includes('error')
      ? 'error'
      : (levels[0] ?? (state === 'ok' ? 'good' : ''));
    const fact = status ? counted(status.reloads, 'reload') : kind;
    const detail = `${state === 'ok' ? fact : state} · pid ${pid}`;
    return element(
      'li',
      '',
      element('span', `state ${level}`, source),
      element('span', 'muted', detail),
    );
  }
}
