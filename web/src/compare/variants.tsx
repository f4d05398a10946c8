/** An experiment's variants: each against its baseline, and every trial's time. */
import type { Member } from '../api/compare';
import { drawXAxis, durationAxis, linear, plotBox } from '../kit/axes';
import { Figure, type Size } from '../kit/figure';
import { compact, duration, integer } from '../kit/format';
import { colours } from '../kit/palette';
import { Card } from '../kit/parts';
import { update } from '../kit/state';
import { fitted, type Surface } from '../kit/surface';
import { Table, type Column } from '../kit/table';
import { bounds, change, mean } from './words';

const DRAWN = 24;
const ROW = 27;

function Trials({ sides }: { sides: Member[] }) {
  const rows = sides.slice(0, DRAWN);
  function draw(surface: Surface, size: Size) {
    const plot = plotBox(size, Math.min(size.width * 0.45, 240), 40, 24);
    const most = rows.flatMap((row) => row.times_s).reduce((top: number, time) => Math.max(top, time ?? 0), 0);
    const x = linear(0, 1.05 * most, plot.x, plot.x + plot.width);
    drawXAxis(surface, plot, { ...durationAxis(x, 70), title: 'Wall time', grid: true });
    rows.forEach((row, i) => {
      const [y, middle] = [plot.y + i * ROW, x(row.time_s ?? 0)];
      const [low, high] = [x(row.time_low_s ?? row.time_s ?? 0), x(row.time_high_s ?? row.time_s ?? 0)];
      surface.text(fitted(row.name, plot.x - 10), plot.x - 8, y + 11, { align: 'end' });
      surface.clip(plot, () => surface.rect(low, y + 1, high - low, 20, { fill: colours().accent, opacity: 0.18 }));
      row.times_s.forEach((time, round) => {
        const down = (14 * (round + 0.5)) / row.times_s.length;
        if (time !== null) surface.circle(x(time), y + 4 + down, 2, { fill: colours().accent, opacity: 0.7 });
      });
      surface.path([middle, y, middle, y + 22], { stroke: colours().text });
    });
  }
  return (
    <Card title="Trials" span={4} hint="A dot for each, with the mean and its 95% interval.">
      <Figure label="The time of each trial" height={50 + ROW * rows.length} draw={draw} />
    </Card>
  );
}

export function Variants({ sides, chosen }: { sides: Member[]; chosen: number }) {
  const meritName = sides.find((side) => side.merit_name)?.merit_name;
  const merit: Column<Member> = {
    title: meritName ?? '',
    value: (row) => row.merit,
    format: compact,
    render: (row) => mean(row.merit, row.merit_high, compact),
  };
  const against = ({ name, baseline }: Member) =>
    sides
      .find(({ run }) => run === baseline)
      ?.name.split(' ')
      .filter((word) => !name.split(' ').includes(word))
      .join(' ');
  const compared: Column<Member>[] = [
    { title: 'Against', value: (row) => against(row) ?? '', isShort: true },
    { title: 'Change', value: (row) => row.ratio, format: change, render: ({ ratio }) => (ratio ? change(ratio) : '') },
    { title: '95% interval', value: (row) => (row.verdict ? bounds(row) : ''), isShort: true },
    { title: 'Verdict', value: (row) => row.verdict ?? '', isShort: true },
  ];
  return (
    <>
      <Card
        title="Variants"
        span={8}
        hint="Failed trials are left out. The other views show a typical trial of each variant."
      >
        <Table
          name="variants"
          limit={DRAWN}
          rows={sides}
          pick={({ run, baseline }) => update(baseline === null ? { a: run } : { a: baseline, b: run })}
          isPicked={({ run }) => run === chosen}
          columns={[
            { title: 'Variant', value: (row) => row.name },
            {
              title: 'Runs',
              value: (row) => row.runs,
              format: integer,
              render: ({ runs, failed }) => integer(runs) + (failed ? `, ${integer(failed)} failed` : ''),
            },
            {
              title: 'Wall time',
              value: (row) => row.time_s,
              format: duration,
              unit: 's',
              render: (row) => mean(row.time_s, row.time_high_s, duration),
            },
            ...(meritName ? [merit] : []),
            ...(sides.length > 1 ? compared : []),
          ]}
        />
      </Card>
      <Trials sides={sides} />
    </>
  );
}
