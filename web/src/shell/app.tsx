/** The page: it loads the run, and puts the view under the bars that all views share. */
import { useEffect, useErrorBoundary, useLayoutEffect, useReducer, useState } from 'preact/hooks';
import type { Runs } from '../api/answers';
import { request } from '../api/transport';
import { ask, messageOf, RunContext, useLatest, type Run } from '../kit/ask';
import { colours, isDark, PREFERS_DARK } from '../kit/palette';
import { Notice } from '../kit/parts';
import { numberParam, param, refresh, subscribe } from '../kit/state';
import { Header } from './header';
import { Help } from './help';
import { useKeys } from './keys';
import { usePlugins } from './plugins';
import { SelectionBar } from './selection-bar';
import { VIEWS, type View } from './views';
import './shell.css';

const POLL_MS = 2000;

PREFERS_DARK.addEventListener('change', refresh);

function useTheme(): void {
  useLayoutEffect(() => {
    const { style } = document.documentElement;
    for (const [name, colour] of Object.entries(colours())) style.setProperty(`--${name}`, colour);
    style.colorScheme = isDark() ? 'dark' : 'light';
  }, [isDark()]);
}

/** The list of runs, which is read again while one of them grows. */
function useRuns() {
  const [round, setRound] = useState(0);
  const asked = useLatest(String(round), () => request('runs', {}) as Promise<Runs>);
  useEffect(() => {
    const timer = asked.answer?.runs.some((run) => run.running) ? setTimeout(() => setRound(round + 1), POLL_MS) : 0;
    return () => clearTimeout(timer);
  }, [asked.answer]);
  return asked;
}

function useShownRun(all: Runs | undefined) {
  const index = all?.runs[numberParam('run') ?? 0] ? (numberParam('run') ?? 0) : 0;
  const { name = '', revision = 0 } = all?.runs[index] ?? {};
  return useLatest(all ? `${index} ${revision}` : null, async () => {
    const [layout, report] = await Promise.all([ask(index, 'layout', {}), ask(index, 'report', {})]);
    return { index, name, revision, layout, report };
  });
}

/** A fault in one view leaves the others usable. */
function Guarded({ view }: { view: View }) {
  const [error] = useErrorBoundary() as [unknown, unknown];
  return error ? <Notice>{`This view failed: ${messageOf(error)}`}</Notice> : <view.Component />;
}

function Page({ run }: { run: Run }) {
  const views = [...VIEWS, ...usePlugins(run.all.plugins)];
  const view = views.find(({ id }) => id === (param('view') ?? (run.all.experiment && 'compare'))) ?? views[0];
  useKeys(run.layout, views);
  useEffect(() => {
    document.title = `${run.name} · ${view?.title ?? ''} · sonde`;
  }, [run.name, view]);
  return (
    <RunContext.Provider value={run}>
      <div class="bars">
        <Header views={views} shown={view} />
        <SelectionBar key={run.index} />
      </div>
      <main class="view">{view && <Guarded key={`${run.index} ${view.id}`} view={view} />}</main>
      {param('help') && <Help />}
    </RunContext.Provider>
  );
}

export function App() {
  const [, renderAgain] = useReducer((count: number) => count + 1, 0);
  useLayoutEffect(() => subscribe(() => renderAgain(undefined)), []);
  useTheme();
  const runs = useRuns();
  const shown = useShownRun(runs.answer);
  if (runs.answer && shown.answer) return <Page run={{ ...shown.answer, all: runs.answer }} />;
  const error = runs.error ?? shown.error;
  return <main class="view">{error ? <Notice>{error}</Notice> : <p class="hint span-12">Reading the run…</p>}</main>;
}
