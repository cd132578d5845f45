// dygraph.min.js is a classic script, which leaves its class in a global.
declare const Dygraph: typeof import('dygraphs').default & {
  dateTicker: import('dygraphs').dygraphs.Ticker;
  numericTicks: import('dygraphs').dygraphs.Ticker;
  Plugins: { Legend: unknown };
  PLUGINS: unknown[];
};
