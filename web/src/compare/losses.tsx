/** Why more ranks or threads are not as much faster. */
import type { Cause, Comparison, Scaling } from '../api/compare';
import { drawXAxis, durationAxis, linear, plotBox } from '../kit/axes';
import { Figure, type Size } from '../kit/figure';
import { duration } from '../kit/format';
import { colours, type Colours } from '../kit/palette';
import { Card } from '../kit/parts';
import type { Surface } from '../kit/surface';
import { Table } from '../kit/table';
import { Hinted } from './changes';
import { factor, signed } from './words';

const ROW = 26;

const CAUSES: Record<Cause, [string, keyof Colours]> = {
  startup: ['Start-up', 'runtime'],
  serial_or_replicated: ['Serial or replicated', 'library'],
  extra_computing: ['Extra computing', 'compute'],
  imbalance: ['Imbalance', 'wait'],
  communication: ['Communication', 'message'],
};

/** From the ideal time, loss by loss, to the measured one. */
function stepsOf(scaling: Scaling, measured: number) {
  let reached = measured - scaling.shortfall_s;
  const whole = (label: string, to: number) => ({ label, from: 0, to, fill: colours().border, text: duration(to) });
  return [
    whole('Ideal', reached),
    ...scaling.losses.map(({ cause, seconds }) => ({
      label: CAUSES[cause][0],
      from: reached,
      to: (reached += seconds),
      fill: colours()[CAUSES[cause][1]],
      text: signed(seconds),
    })),
    whole('Measured', measured),
  ];
}

export function Losses({ comparison, scaling }: { comparison: Comparison; scaling: Scaling }) {
  const larger = comparison[scaling.from === 'a' ? 'b' : 'a'];
  const steps = stepsOf(scaling, larger.time_s ?? 0);
  function draw(surface: Surface, size: Size) {
    const plot = plotBox(size, 130, 40, 70);
    const x = linear(0, Math.max(...steps.map(({ to }) => to)), plot.x, plot.x + plot.width);
    drawXAxis(surface, plot, { ...durationAxis(x, 80), title: `Wall time of ${larger.name}`, grid: true });
    steps.forEach(({ label, from, to, fill, text }, i) => {
      const [y, left, right] = [plot.y + i * ROW, x(Math.min(from, to)), x(Math.max(from, to))];
      surface.text(label, plot.x - 8, y + 10, { align: 'end' });
      surface.rect(left, y + 1, Math.max(right - left, 1), 18, { fill });
      surface.text(text, right + 6, y + 10, { fill: colours().muted });
    });
  }
  const parts = scaling.losses
    .flatMap(({ cause, functions }) => functions.map((part) => ({ ...part, cause })))
    .sort((x, y) => Math.abs(y.seconds) - Math.abs(x.seconds));
  return (
    <>
      <Card title="Why doesn’t it scale?" span={5} hint="The losses add up to the shortfall.">
        <Figure label="From the ideal time to the measured one" height={50 + ROW * steps.length} draw={draw} />
      </Card>
      <Card title="Losses by function" span={7} hint="Time and calls are sums, against those of the smaller run.">
        <Table
          name="losses"
          limit={8}
          rows={parts}
          columns={[
            { title: 'Function', value: (row) => row.name, render: (row) => <Hinted {...row} /> },
            { title: 'Cause', value: (row) => CAUSES[row.cause][0], isShort: true },
            {
              title: 'Lost',
              value: (row) => row.seconds,
              format: signed,
              unit: 's',
              quality: () => 'estimated',
              bar: (row) => colours()[CAUSES[row.cause][1]],
            },
            { title: 'Time', value: (row) => row.time_ratio, format: factor },
            { title: 'Calls', value: (row) => row.calls_ratio, format: factor },
          ]}
        />
      </Card>
    </>
  );
}
