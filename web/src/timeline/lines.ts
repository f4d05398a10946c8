/** Which rows the timeline asks for, and where each goes. */
import { useMemo } from 'preact/hooks';
import type { Layout, Selection, Shares, Timeline, TimelineRow } from '../api/answers';
import { ask, useLatest, useRun, type Asked } from '../kit/ask';
import { clamp, formatRanks } from '../kit/selection';
import { param } from '../kit/state';
import { evenSample, peakOf, type Frame } from './frame';
import { rowsWithOutliers } from './outliers';
import { currentPick, rankOf } from './pick';
import { colouring, openRanks, rowCount, searchText, selectedRanks, showsThreads } from './settings';
import { spansIn, type Span } from './spans';

/** The height of one depth of a call stack. */
export const LEVEL = 15;
/** More ranks than this are never asked for with all their threads and depths. */
const MOST_DETAILED = 128;
const MOST_STACK_PIXELS = 5000;
const STEADY_LEVELS = 6;

export interface Plan {
  selected: number[];
  isSelected: Uint8Array;
  rows: number;
  /** Ranks that show their stacks. */
  open: Set<number>;
  /** Ranks that show all their threads. */
  threaded: Set<number>;
  /** Ranks that have rows of their own whatever the grouping, with all functions. */
  detailed: Set<number>;
  /** Whether the detailed ranks leave others to be shown. */
  needsAll: boolean;
}

function planRows(layout: Layout): Plan {
  const selected = selectedRanks(layout);
  const isSelected = new Uint8Array(layout.ranks.length);
  for (const rank of selected) isSelected[rank] = 1;
  const rows = rowCount(selected.length);
  const isEachShown = rows === selected.length && rows <= MOST_DETAILED;
  const open = new Set(openRanks(layout, selected));
  const hasThreads = (rank: number) => (layout.ranks[rank]?.threads[1] ?? 0) > 1;
  const threaded = new Set(isEachShown && showsThreads(layout, selected) ? selected.filter(hasThreads) : []);
  const detailed = new Set<number>();
  const pick = currentPick(layout);
  if (pick?.depth !== undefined) open.add(rankOf(layout, pick.thread));
  for (const end of [pick, pick?.received]) {
    if (!end) continue;
    const rank = rankOf(layout, end.thread);
    if (layout.ranks[rank]?.threads[0] !== end.thread) threaded.add(rank);
    if (rows < selected.length || !isSelected[rank]) detailed.add(rank);
  }
  const isByFunction = colouring() === 'function';
  const named =
    isByFunction || (isEachShown && searchText()) ? evenSample(selected, Math.min(rows, MOST_DETAILED)) : [];
  for (const rank of open) threaded.add(rank);
  for (const rank of [...threaded, ...named]) detailed.add(rank);
  const needsAll = !isByFunction && selected.some((rank) => !detailed.has(rank));
  return { selected, isSelected, rows, open, threaded, detailed, needsAll };
}

const PLANNED_FROM = ['ranks', 'rows', 'open', 'threads', 'pick', 'colour', 'find'];

export function usePlan(): Plan {
  const { layout } = useRun();
  return useMemo(() => planRows(layout), [layout, ...PLANNED_FROM.map(param)]);
}

export interface Rows {
  all?: Timeline;
  detail?: Timeline;
}

/** The parameters that ask for RANKS, each with all its threads and depths. */
export function inDetail(ranks: Iterable<number>, count: number) {
  const list = formatRanks(ranks);
  return { ranks: list, open: list, rows: count };
}

/** Both answers come together, so that all rows show the same range. */
export function useRows(plan: Plan, binned: (Selection & { width: number }) | null): Asked<Rows> {
  const { index, revision } = useRun();
  const common = binned ?? { width: 0 };
  const all = plan.needsAll ? { ...common, rows: plan.rows } : undefined;
  const detail = plan.detailed.size > 0 ? { ...common, ...inDetail(plan.detailed, plan.detailed.size) } : undefined;
  return useLatest(binned && JSON.stringify([revision, all, detail]), async () => {
    const answers = await Promise.all([all && ask(index, 'timeline', all), detail && ask(index, 'timeline', detail)]);
    return { all: answers[0], detail: answers[1] };
  });
}

export interface Line {
  /** A group is the mean of several ranks. An outlier is one of the group above. A rank is its main thread. */
  kind: 'group' | 'outlier' | 'rank' | 'thread';
  ranks: [number, number];
  count: number;
  sampled?: number;
  thread?: number;
  answer: Timeline;
  shares: Shares;
  /** Those that can be seen. */
  spans: Span[];
  isOpen: boolean;
  y: number;
  /** Of its band. The levels of its stack follow below. */
  height: number;
  levels: number;
}

function lineOf(layout: Layout, answer: Timeline, row: TimelineRow, frame: Frame): Line {
  const { ranks, count, sampled, thread, shares } = row;
  const isMain = thread === undefined || layout.ranks[ranks[0]]?.threads[0] === thread;
  const kind = count > 1 ? 'group' : isMain ? 'rank' : 'thread';
  const spans = spansIn(answer, row.spans, frame, 0.99 * frame.pixel_s);
  return { kind, ranks, count, sampled, thread, answer, shares, spans, isOpen: false, y: 0, height: 0, levels: 0 };
}

/** An answer may be an earlier one, or an offline file's only one, so it can hold rows that are not wanted now. */
function chooseLines(layout: Layout, plan: Plan, { all, detail }: Rows, frame: Frame): Line[] {
  const { isSelected } = plan;
  const isWanted = ({ ranks: [first, last] }: TimelineRow) => isSelected.subarray(first, last + 1).includes(1);
  const linesOf = (answer: Timeline, row: TimelineRow) => {
    const line = lineOf(layout, answer, row, frame);
    line.isOpen = row.count === 1 && plan.open.has(row.ranks[0]);
    return line.kind !== 'thread' || plan.threaded.has(row.ranks[0]) ? [line] : [];
  };
  const lines = (detail?.rows ?? [])
    .filter((row) => row.count === 1 && (plan.detailed.has(row.ranks[0]) || (!all && plan.needsAll && isWanted(row))))
    .flatMap((row) => linesOf(detail as Timeline, row));
  const hasLine = new Set(lines.map(({ ranks }) => ranks[0]));
  for (const row of all?.rows ?? []) {
    if (!all || !isWanted(row) || (row.count === 1 && hasLine.has(row.ranks[0]))) continue;
    lines.push(...linesOf(all, row));
    if (!row.outlier || !rowsWithOutliers(all).has(row)) continue;
    const { rank, shares } = row.outlier;
    const own = lines.find((line) => line.kind === 'rank' && line.ranks[0] === rank);
    if (own) own.kind = 'outlier';
    if (own || !isSelected[rank]) continue;
    const thread = layout.ranks[rank]?.threads[0];
    lines.push({ ...lineOf(layout, all, { ranks: [rank, rank], count: 1, thread, shares }, frame), kind: 'outlier' });
  }
  const place = ({ kind, ranks }: Line) => ranks[0] - (kind === 'group' ? 0.5 : 0);
  return lines.sort((a, b) => place(a) - place(b));
}

export interface Arranged {
  lines: Line[];
  height: number;
  /** Whether some stack is deeper than there is room for. */
  isCut: boolean;
  /** The thread's own line, or else its rank's or its group's. */
  lineOf: (thread: number) => Line | undefined;
}

function finder(layout: Layout, plan: Plan, lines: Line[]): Arranged['lineOf'] {
  const ofThread = new Map(lines.map((line) => [line.thread, line]));
  const groups = lines.filter(({ kind }) => kind === 'group');
  return (thread) => {
    const rank = rankOf(layout, thread);
    const own = ofThread.get(thread) ?? ofThread.get(layout.ranks[rank]?.threads[0] ?? -1);
    return (
      own ?? (plan.isSelected[rank] ? groups.find(({ ranks }) => ranks[0] <= rank && rank <= ranks[1]) : undefined)
    );
  };
}

/** The bands share ROOM pixels, as far as they can. */
export function arrange(layout: Layout, plan: Plan, rows: Rows, frame: Frame, room: number): Arranged {
  const lines = chooseLines(layout, plan, rows, frame);
  // Outliers come and go with the range, and should not change the other rows.
  const steady = lines.filter(({ kind }) => kind !== 'outlier').length;
  const pitch = clamp(Math.floor(room / steady), steady <= 64 ? 12 : steady <= 128 ? 5 : steady <= 256 ? 3 : 2, 40);
  const mostLevels = Math.floor(MOST_STACK_PIXELS / LEVEL / lines.filter(({ isOpen }) => isOpen).length);
  let [y, isCut] = [2, false];
  for (const line of lines) {
    const isApart = line.isOpen || (line.kind !== 'group' && plan.rows < plan.selected.length && plan.needsAll);
    const own = line.isOpen ? clamp(pitch, 16, 26) : isApart ? Math.max(pitch, 12) : pitch;
    line.y = y;
    line.height = own - (own >= 20 ? 4 : own >= 12 ? 2 : own >= 5 ? 1 : 0);
    if (line.isOpen) {
      const seen = peakOf(line.spans.map(({ depth }) => depth + 1));
      line.levels = Math.min(
        Math.max(seen, Math.min(layout.threads[line.thread ?? -1]?.depth ?? 0, STEADY_LEVELS)),
        mostLevels,
      );
      isCut ||= seen > line.levels;
    }
    y += own + line.levels * LEVEL + (line.levels > 0 ? 8 : 0);
  }
  return { lines, height: y + 2, isCut, lineOf: finder(layout, plan, lines) };
}

export const levelTop = (line: Line, depth: number) => line.y + line.height + 3 + depth * LEVEL;
export const middleOf = (line: Line) => line.y + line.height / 2;
