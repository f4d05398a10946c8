/** Two sides' functions, kernels or entry methods, side by side. */
import type { Change } from '../api/compare';
import { drawXAxis, linear, plotBox, durationAxis } from '../kit/axes';
import { Figure, type Size } from '../kit/figure';
import { integer, percent } from '../kit/format';
import { colours } from '../kit/palette';
import { Card, Legend } from '../kit/parts';
import { fitted, type Surface } from '../kit/surface';
import { Table, timeColumn, type Column } from '../kit/table';
import { signed } from './words';

const DRAWN = 12;
const ROW = 26;

/** The runs are no categories, so they have none of those colours. */
const fills = () => ({ a: colours().border, b: colours().muted });

export function ChangeBars({ changes, names }: { changes: Change[]; names: { a: string; b: string } }) {
  const rows = changes.slice(0, DRAWN);
  function draw(surface: Surface, size: Size) {
    const plot = plotBox(size, Math.min(size.width * 0.38, 280), 40, 30);
    const most = Math.max(...rows.flatMap((row) => [row.a_s ?? 0, row.b_s ?? 0]));
    const x = linear(0, most, plot.x, plot.x + plot.width);
    drawXAxis(surface, plot, { ...durationAxis(x, 80), title: 'Time, summed over threads', grid: true });
    rows.forEach((row, i) => {
      const y = plot.y + i * ROW;
      surface.text(fitted(row.name, plot.x - 10), plot.x - 8, y + 10, { align: 'end' });
      surface.rect(plot.x, y + 1, x(row.a_s ?? 0) - plot.x, 9, { fill: fills().a });
      surface.rect(plot.x, y + 10, x(row.b_s ?? 0) - plot.x, 9, { fill: fills().b });
    });
  }
  return (
    <Card title="The largest changes" span={4}>
      <Figure
        label="Time on both sides"
        height={50 + ROW * rows.length}
        draw={draw}
        hover={({ y }) => rows[Math.floor((y - 10) / ROW)]?.name}
      />
      <Legend
        entries={[
          { label: `A: ${names.a}`, fill: fills().a },
          { label: `B: ${names.b}`, fill: fills().b },
        ]}
      />
    </Card>
  );
}

function sideColumns(side: 'a' | 'b'): [Column<Change>, Column<Change>] {
  const name = side.toUpperCase();
  return [
    timeColumn(`Time in ${name}`, side),
    {
      title: `Calls in ${name}`,
      value: (row) => row[`${side}_calls`],
      format: integer,
      quality: (row) => row[`${side}_calls_quality`],
    },
  ];
}

interface ChangeTableProps {
  title: string;
  name: string;
  changes: Change[];
  hint?: string;
  span?: 8;
}

export function ChangeTable({ title, name, changes, hint, span }: ChangeTableProps) {
  const [[timeA, callsA], [timeB, callsB]] = [sideColumns('a'), sideColumns('b')];
  return (
    <Card title={title} span={span} hint={hint}>
      <Table
        name={name}
        limit={DRAWN}
        rows={changes}
        columns={[
          { title: 'Name', value: (row) => row.name, render: (row) => <Hinted {...row} /> },
          timeA,
          timeB,
          {
            title: 'Change',
            value: (row) => row.change_s,
            format: signed,
            unit: 's',
            quality: (row) => (row.a_quality === 'exact' && row.b_quality === 'exact' ? 'exact' : 'estimated'),
            bar: (row) => (row.significant ? colours().muted : 'transparent'),
          },
          callsA,
          callsB,
          {
            title: 'Of the change',
            value: (row) => row.share,
            format: percent,
            render: ({ significant, asleep, share }) =>
              share !== null && !asleep ? (
                `${(100 * share).toFixed(0)}%${significant ? '' : '?'}`
              ) : (
                <span class="muted">{asleep ? 'asleep' : !significant && 'noise?'}</span>
              ),
          },
        ]}
      />
    </Card>
  );
}

/** A name, and for stripped code the guess at what it is. */
export const Hinted = ({ name, hint }: { name: string; hint?: string }) => (
  <>
    {name}
    {hint && <span class="muted">{` ${hint}`}</span>}
  </>
);
