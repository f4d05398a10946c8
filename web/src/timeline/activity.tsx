/** The tracks of the selected ranks' activity: how many are busy, and what they send. */
import { useMemo } from 'preact/hooks';
import type { Activity, Category } from '../api/answers';
import type { Quality } from '../api/report';
import { drawStacked } from '../kit/axes';
import { bandwidth, bytes, compact, duration, integer, marked, moment, percent } from '../kit/format';
import { CATEGORY_LABELS, colours, STATE_LABELS } from '../kit/palette';
import { categoriesOf, Swatch } from '../kit/parts';
import { sum } from '../kit/ranks';
import { binLength, GUTTER, peakOf, resample, type Frame } from './frame';
import { drawScale, Lane, roundTop } from './lane';
import { TRACKS, type TrackName } from './settings';
import { STATE_NAMES, stateOf } from './shares';

export interface Part {
  category: Category;
  fill: string;
  values: number[];
}

/** How many ranks are in each category, for each pixel of FRAME. Their order is that of the three states. */
export const partsIn = (activity: Activity, frame: Frame): Part[] =>
  categoriesOf(activity.threads).map((category) => ({
    category,
    fill: colours()[category],
    values: [...resample(activity.threads[category] ?? [], activity, frame)],
  }));

function byState(parts: Part[]) {
  const groups = [...STATE_NAMES, undefined].map((state) => ({
    label: state ? STATE_LABELS[state] : CATEGORY_LABELS.unknown,
    members: parts.filter(({ category }) => stateOf(category) === state),
  }));
  return groups.filter(({ members }, i) => i < STATE_NAMES.length || members.length > 0);
}

/** Each state's share of PARTS, after the colours of its categories. A bound on the times is none on their shares. */
export function StateLegend({ parts, quality }: { parts: Part[]; quality: Quality }) {
  const timeOf = (some: Part[]) => sum(some.map(({ values }) => sum(values)));
  const total = timeOf(parts);
  return (
    <ul class="legend states">
      {byState(parts).map(({ label, members }) => (
        <li key={label}>
          {members.map(({ fill }) => (
            <Swatch key={fill} fill={fill} />
          ))}
          {`${label} ${marked(total > 0 ? timeOf(members) / total : null, quality === 'at_least' ? 'estimated' : quality, percent)}`}
        </li>
      ))}
    </ul>
  );
}

/** A mean over a pixel that lies within a bin is known only as well as the bin's. */
const qualityIn = (activity: Activity, frame: Frame) =>
  activity.quality === 'exact' && binLength(activity) > 2 * frame.pixel_s ? 'estimated' : activity.quality;

export function CountLane({ frame, activity, ranks }: { frame: Frame; activity: Activity; ranks: number }) {
  const parts = useMemo(() => partsIn(activity, frame), [activity, frame, colours()]);
  const top = Math.max(activity.ranks ?? ranks, 1);
  return (
    <Lane
      frame={frame}
      title="Ranks by state"
      beside={<StateLegend parts={parts} quality={qualityIn(activity, frame)} />}
      height={56}
      inputs={[activity, ranks]}
      draw={(surface, plot) => {
        const y = drawScale(surface, plot, top, integer);
        surface.clip(plot, () => drawStacked(surface, plot, y, parts));
      }}
      hover={(time, { x }) =>
        [
          moment(time, frame.pixel_s),
          ...byState(parts).map(
            ({ label, members }) =>
              `${label}: ${count(sum(members.map(({ values }) => values[Math.floor(x - GUTTER)] ?? 0)))}`,
          ),
        ].join('\n')
      }
    />
  );
}

interface Flow {
  series: 'bytes_per_s' | 'messages_per_s' | 'pending_messages' | 'pending_bytes';
  format: (value: number) => string;
  base?: number;
  /** A rate is a mean over so many pixels, since over one it tells only how narrow a pixel is. */
  pixels?: number;
}

const count = (value: number) =>
  value > 0 && value < 0.1 ? value.toPrecision(2) : compact(Number(value.toPrecision(6)));

const FLOWS: Partial<Record<TrackName, Flow>> = {
  traffic: { series: 'bytes_per_s', format: bandwidth, pixels: 6 },
  rate: { series: 'messages_per_s', format: (value) => `${count(value)}/s`, pixels: 6 },
  pending: { series: 'pending_messages', format: count },
  queued: { series: 'pending_bytes', format: bytes, base: 1024 },
};

export function FlowLane({ frame, activity, name }: { frame: Frame; activity: Activity; name: TrackName }) {
  const flow = FLOWS[name];
  if (!flow) return null;
  const width = Math.ceil(frame.width / (flow.pixels ?? 1));
  const step = (frame.to - frame.from) / width;
  const values = [...resample(activity[flow.series], activity, { ...frame, width, pixel_s: step })];
  const mean = marked(sum(values) / width, qualityIn(activity, frame), flow.format);
  return (
    <Lane
      frame={frame}
      title={TRACKS[name]}
      beside={<span class="muted">{`mean ${mean}`}</span>}
      height={36}
      inputs={[activity]}
      draw={(surface, plot) => {
        const y = drawScale(surface, plot, roundTop(peakOf(values), flow.base), flow.format);
        drawStacked(surface, plot, y, [{ fill: colours().message, values }]);
      }}
      hover={(time) =>
        `${moment(time, frame.pixel_s)}\n${flow.format(values[Math.floor((time - frame.from) / step)] ?? 0)}, as a mean over ${duration(step)}`
      }
    />
  );
}
