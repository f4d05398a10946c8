/** Time, speed-up or the figure of merit against a parameter, with the laws that fit. */
import type { Curve, Fit, Point } from '../api/compare';
import { drawXAxis, drawYAxis, logarithmic, plotBox, valueAxis, type Scale } from '../kit/axes';
import { Figure, type Size } from '../kit/figure';
import { compact, duration, percent } from '../kit/format';
import { colours, SERIES } from '../kit/palette';
import { Card, Choice, Legend } from '../kit/parts';
import { choiceParam, param } from '../kit/state';
import type { Surface } from '../kit/surface';
import { Table, type Column } from '../kit/table';
import { digits, factor, mean } from './words';

const FIT_STEPS = 48;
const LEAST_TICK_GAP = 36;

type Maybe = number | null;

interface Quantity {
  format: (value: number) => string;
  /** The value and its bounds. */
  of: (point: Point, first: Point) => Maybe[];
  /** What a time of a model comes to, if it comes to anything. */
  fromTime?: (time: number, first: Point) => number;
}

const speedup = (time: number, first: Point) => (first.time_s ?? 0) / time;

const QUANTITIES = {
  time: {
    format: duration,
    of: (point) => [point.time_s, point.time_low_s, point.time_high_s],
    fromTime: (time) => time,
  },
  speedup: { format: (value) => `${digits(value)}×`, of: (point) => [point.speedup], fromTime: speedup },
  merit: { format: compact, of: (point) => [point.merit, point.merit_low, point.merit_high] },
} satisfies Record<string, Quantity>;

const fitAt = (fit: Fit, x: number) =>
  fit.factor_s * (fit.law === 'amdahl' ? fit.serial_fraction + (1 - fit.serial_fraction) / x : x ** fit.exponent);

const colourOf = (index: number) => SERIES[index % SERIES.length] ?? '';

function drawCurve(surface: Surface, curve: Curve, quantity: Quantity, colour: string, x: Scale, y: Scale): void {
  const [first, last] = [curve.points[0], curve.points.at(-1)];
  const { fromTime } = quantity;
  if (!first || !last) return;
  const along = (time: (at: number) => number) =>
    Array.from(
      { length: fromTime ? FIT_STEPS + 1 : 0 },
      (_, i) => first.x * (last.x / first.x) ** (i / FIT_STEPS),
    ).flatMap((at) => [x(at), y(fromTime?.(time(at), first) ?? 0)]);
  if (curve.is_scale)
    surface.path(
      along((at) => ((first.time_s ?? 0) * first.x) / at),
      { stroke: colours().muted, dash: [2, 3] },
    );
  const fits = fromTime ? curve.fits : [];
  fits.forEach((fit, i) =>
    surface.path(
      along((at) => fitAt(fit, at)),
      { stroke: colour, ...(i === 0 ? { width: 2 } : { dash: [7, 4] }) },
    ),
  );
  const known = curve.points.flatMap((point) => {
    const [value, low, high] = quantity.of(point, first);
    return typeof value === 'number' ? [{ at: x(point.x), value, low: low ?? value, high: high ?? value }] : [];
  });
  if (fits.length === 0 && new Set(known.map(({ at }) => at)).size === known.length)
    surface.path(
      known.flatMap(({ at, value }) => [at, y(value)]),
      { stroke: colour, width: 2 },
    );
  for (const { at, value, low, high } of known) {
    surface.path([at - 4, y(low), at + 4, y(low), at, y(low), at, y(high), at - 4, y(high), at + 4, y(high)], {
      stroke: colour,
    });
    surface.circle(at, y(value), 3.5, { fill: colour });
  }
}

function Chart({ curves, quantity, title }: { curves: Curve[]; quantity: Quantity; title: string }) {
  const parameter = curves[0]?.parameter ?? '';
  const points = curves.flatMap(({ points: own }) => own);
  const places = [...new Set(points.map((point) => point.x))].sort((a, b) => a - b);
  const [least = 1, most = 1] = [places[0], places.at(-1)];
  const values = curves.flatMap(({ points: own }) => own.flatMap((point) => quantity.of(point, own[0] ?? point)));
  // A wide interval may leave the plot, rather than flatten the curves.
  const means = curves.flatMap(({ points: own }) => own.map((point) => quantity.of(point, own[0] ?? point)[0] ?? 0));
  const top = Math.min(1.08 * Math.max(...values.map(Number)), 1.5 * Math.max(...means));
  const frame = (size: Size) => {
    const plot = plotBox(size, 70, 40);
    const margin = (most / least) ** 0.06;
    return { plot, x: logarithmic(least / margin, most * margin, plot.x, plot.x + plot.width, 2) };
  };
  const draw = (surface: Surface, size: Size) => {
    const { plot, x } = frame(size);
    const axis = valueAxis(
      quantity === QUANTITIES.speedup ? 1.2 * top : top,
      plot.y + plot.height,
      plot.y,
      quantity.format,
    );
    let taken = -Infinity;
    const ticks = places.filter((place) => x(place) - taken >= LEAST_TICK_GAP && (taken = x(place)));
    drawYAxis(surface, plot, { ...axis, title });
    drawXAxis(surface, plot, { scale: x, format: digits, title: parameter, ticks });
    surface.clip(plot, () =>
      curves.forEach((curve, i) => drawCurve(surface, curve, quantity, colourOf(i), x, axis.scale)),
    );
  };
  return (
    <Figure
      label={`${title} against ${parameter}`}
      height={270}
      draw={draw}
      hover={(spot) =>
        points
          .filter((point) => Math.abs(frame(spot).x(point.x) - spot.x) < 12)
          .map((point) => `${point.name}: ${mean(point.time_s, point.time_high_s, duration)}`)
          .join('\n')
      }
    />
  );
}

function Points({ curves }: { curves: Curve[] }) {
  const ofScale: Column<Point>[] = [
    { title: 'Speed-up', value: (row) => row.speedup, format: factor },
    { title: 'Efficiency', value: (row) => row.efficiency, format: percent },
  ];
  return (
    <Card title="Points and fits" span={6} hint="Against each curve’s first point, start-up included.">
      <Table
        name="scaling"
        limit={10}
        rows={curves.flatMap(({ points }) => points)}
        columns={[
          { title: 'Run', value: (row) => row.name },
          { title: curves[0]?.parameter ?? '', value: (row) => row.x, format: digits },
          {
            title: 'Wall time',
            value: (row) => row.time_s,
            format: duration,
            unit: 's',
            render: (row) => mean(row.time_s, row.time_high_s, duration),
          },
          ...(curves.some((curve) => curve.is_scale) ? ofScale : []),
        ]}
      />
      {curves.flatMap(({ name, fits }) =>
        fits.map(({ text }) => (
          <p key={name + text} class="fit">
            {name ? `${name}: ${text}` : text}
          </p>
        )),
      )}
      {curves.every(({ fits }) => fits.length === 0) && <p class="hint">A fit needs three points.</p>}
    </Card>
  );
}

export function Curves({ all, meritName }: { all: Curve[]; meritName: string | undefined }) {
  const parameters = [...new Set([...all.filter((curve) => curve.is_scale), ...all].map((curve) => curve.parameter))];
  const parameter = parameters.find((name) => name === param('axis')) ?? parameters[0];
  if (parameter === undefined) return null;
  const curves = all.filter((curve) => curve.parameter === parameter);
  const isScale = curves.some((curve) => curve.is_scale);
  const titles: Record<string, string> = {
    time: 'Wall time',
    ...(isScale && { speedup: 'Speed-up' }),
    ...(meritName && { merit: meritName }),
  };
  const wanted = choiceParam('plot', ['time', 'speedup', 'merit']);
  const shown = wanted in titles ? wanted : 'time';
  const hints = [
    'Bars are 95% intervals.',
    curves.some(({ fits }) => fits.length > 0) && shown !== 'merit' && 'The solid line is the best fit.',
    isScale && shown !== 'merit' && 'The dotted ideal is for the same problem throughout.',
  ];
  return (
    <>
      <Card
        title="Scaling"
        span={6}
        hint={hints.filter(Boolean).join(' ')}
        controls={
          <>
            {parameters.length > 1 && (
              <Choice
                label="Parameter"
                name="axis"
                value={parameter}
                options={Object.fromEntries(parameters.map((name) => [name, name]))}
              />
            )}
            {Object.keys(titles).length > 1 && <Choice label="Quantity" name="plot" value={shown} options={titles} />}
          </>
        }
      >
        <Chart curves={curves} quantity={QUANTITIES[shown]} title={titles[shown] ?? ''} />
        {curves.length > 1 && <Legend entries={curves.map(({ name }, i) => ({ label: name, fill: colourOf(i) }))} />}
      </Card>
      <Points curves={curves} />
    </>
  );
}
