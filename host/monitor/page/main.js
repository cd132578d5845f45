// Joins the parts of the page, and keeps them fed.
import { drawAlerts } from './alerts.js';
import { get, Poller, Refusal, session } from './api.js';
import { refreshCatalog, sets, suggestPaths } from './catalog.js';
import { Chart } from './chart.js';
import { connectControls, drawControls } from './controls.js';
import { downloadCsv } from './csv.js';
import { Providers } from './providers.js';
import { Recording } from './recording.js';
import { Report, reportedSet } from './report.js';
import { change, onSettingsChange, settings } from './settings.js';
import { Tree } from './tree.js';

/** @typedef {import('./alerts.js').Alert} Alert */

const STATUS_MS = 1000;
const CATALOG_MS = 3000;
const SECOND_SAMPLE_MS = 300; // a new query's rates need two samples, so take the second soon

/** @type {Alert} */
const DISCONNECTED = {
  level: 'error',
  title: 'The server is not answering',
  text: 'The page goes on by itself when it is back.',
};

const state = { paused: false, connected: true };
/** @type {Record<string, string[]>} why values are missing from each view */
const problems = { chart: [], report: [] };

const recording = new Recording();
const providers = new Providers();
const chart = new Chart(recording, providers.marks, setPaused);
const report = new Report();
const tree = new Tree();

function currentView() {
  return settings.view === 'chart' ? chart : report;
}

function drawFrame() {
  drawControls(state);
  const detail = problems[settings.view].filter((text) => !providers.explains(text)).join('\n');
  /** @type {Alert[]} */
  const missing = [{ level: 'warning', title: 'Some values are missing', text: '', detail }];
  const troubles = providers.alerts();
  drawAlerts(state.connected ? (troubles.length || !detail ? troubles : missing) : [DISCONNECTED]);
}

function draw() {
  drawFrame();
  currentView().draw();
}

/** @param {boolean} paused */
function setPaused(paused) {
  state.paused = paused;
  chart.pause(paused);
  draw();
  if (!paused) reportPoller.now();
}

/**
 * A poller of one view's values.
 * @param {string} view
 * @param {() => Promise<{ first: boolean, problems: string[] } | null>} sample
 */
function samplePoller(view, sample) {
  return new Poller(async () => {
    let period = Number(settings.interval) * 1000;
    try {
      const answer = await sample();
      problems[view] = answer?.problems ?? [];
      if (answer?.first) period = Math.min(period, SECOND_SAMPLE_MS);
    } catch (error) {
      problems[view] = error instanceof Refusal ? [error.message] : [];
      if (view === 'chart') recording.addGap(settings.paths ?? []);
    }
    if (settings.view === view) draw();
    return period;
  });
}

const chartPoller = samplePoller('chart', async () => {
  const { paths } = settings;
  if (!paths?.length) return null;
  const parameters = [['session', `${session}-chart`], ...paths.map((path) => ['path', path])];
  /** @type {import('./types.js').Samples} */
  const answer = await get('samples', parameters);
  recording.add(paths, answer, state.paused ? null : chart.span());
  recording.retain(settings.paths ?? []);
  return answer;
});

const reportPoller = samplePoller('report', async () => {
  const name = reportedSet();
  if (settings.view !== 'report' || !sets.has(name)) return null;
  if (state.paused && report.has(name)) return null;
  /** @type {import('./types.js').Table} */
  const table = await get('table', [
    ['session', `${session}-report`],
    ['set', name],
  ]);
  report.setTable(name, table);
  return table;
});

const catalogPoller = new Poller(async () => {
  try {
    if (await refreshCatalog()) {
      tree.draw();
      draw();
      if (!report.has(reportedSet())) reportPoller.now();
    }
    const paths = !settings.paths && sets.size ? await suggestPaths() : null;
    if (paths && !settings.paths) change({ paths });
  } catch {
    return STATUS_MS; // the status poller reports it
  }
  return sets.size ? CATALOG_MS : STATUS_MS;
});

const statusPoller = new Poller(async () => {
  try {
    if (await providers.refresh()) catalogPoller.now();
    state.connected = true;
  } catch {
    state.connected = false;
  }
  drawFrame();
  return STATUS_MS;
});

onSettingsChange((changed) => {
  recording.retain(settings.paths ?? []);
  tree.draw();
  draw();
  if (changed.paths || changed.interval) chartPoller.now();
  if (changed.view || changed.set || changed.interval) reportPoller.now();
});

connectControls({
  redraw: draw,
  togglePause: () => setPaused(!state.paused),
  download: () => downloadCsv(`perflua-${settings.view}`, currentView().rows()),
});
drawControls(state);
statusPoller.now();
catalogPoller.now().then(() => chartPoller.now());
reportPoller.now();
