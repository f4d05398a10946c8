/** What `sonde compare` says of two runs or variants, and the scaling across all that are open. */
import type { Comparison, Lineup } from '../api/compare';
import { ask, useLatest, useRun } from '../kit/ask';
import { compact, duration } from '../kit/format';
import { Await, Card, Choice, Lead, Notice } from '../kit/parts';
import { choiceParam, numberParam, update } from '../kit/state';
import { Table } from '../kit/table';
import { ChangeBars, ChangeTable } from './changes';
import { Losses } from './losses';
import { Curves } from './scaling';
import { Variants } from './variants';
import { bounds, change, digits, mean } from './words';
import './compare.css';

function RunChoice({ side, chosen }: { side: 'a' | 'b'; chosen: { a: number; b: number } }) {
  return (
    <label>
      <b>{`${side.toUpperCase()} `}</b>
      <select value={chosen[side]} onChange={(event) => update({ ...chosen, [side]: event.currentTarget.value })}>
        {useRun().all.runs.map(({ name }, i) => (
          <option key={i} value={i}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}

function Measures({ comparison }: { comparison: Comparison }) {
  const { a, b, energy, merit } = comparison;
  const joules = (value: number) => `${compact(value)}J`.replace(/(\d)J/, '$1 J');
  const rows = [
    { ...comparison, title: 'Time', means: [a, b].map((side) => mean(side.time_s, side.time_high_s, duration)) },
    energy && {
      ...energy,
      title: 'Energy',
      means: [mean(energy.a_j, energy.a_high_j, joules), mean(energy.b_j, energy.b_high_j, joules)],
    },
    merit && {
      ...merit,
      title: merit.unit ? `${merit.name} (${merit.unit})` : merit.name,
      means: [mean(merit.a, merit.a_high, digits), mean(merit.b, merit.b_high, digits)],
    },
  ].flatMap((row) => row ?? []);
  return (
    <Card title="Verdict" span={5}>
      <Table
        name="measures"
        rows={rows}
        columns={[
          { title: 'Measure', value: (row) => row.title },
          { title: 'A', value: (row) => row.means[0], isShort: true },
          { title: 'B', value: (row) => row.means[1], isShort: true },
          { title: 'Change', value: (row) => row.ratio, format: change },
          { title: '95% interval', value: bounds, isShort: true },
          { title: 'Verdict', value: (row) => row.verdict, isShort: true },
        ]}
      />
    </Card>
  );
}

function Facts({ comparison: { differences, agreements } }: { comparison: Comparison }) {
  const shown = choiceParam('facts', ['different', 'all']);
  const rows = shown === 'all' ? [...differences, ...agreements] : differences;
  return (
    <Card
      title="Machines, libraries, inputs and settings"
      span={7}
      hint={differences.length > 1 && 'The likely causes first.'}
      controls={<Choice label="Facts" name="facts" value={shown} options={{ different: 'What differs', all: 'All' }} />}
    >
      {rows.length === 0 ? (
        <p class="hint">Nothing that was recorded differs.</p>
      ) : (
        <Table
          name="differences"
          limit={8}
          rows={rows}
          columns={[
            { title: 'What', value: (row) => row.what, isShort: true },
            { title: 'A', value: (row) => row.a },
            { title: 'B', value: (row) => row.b },
          ]}
        />
      )}
    </Card>
  );
}

function Details({ comparison }: { comparison: Comparison }) {
  const { a, b, functions, kernels, entries, scaling, warnings } = comparison;
  return (
    <>
      <Lead>
        {comparison.text.split('`').map((piece, i) => (i % 2 ? <code key={i}>{piece}</code> : piece))}{' '}
        <b>{[comparison.cause, scaling?.text].filter(Boolean).join(' ')}</b>
      </Lead>
      {warnings.length > 0 && <Notice>{warnings.join(' ')}</Notice>}
      <Measures comparison={comparison} />
      <Facts comparison={comparison} />
      {scaling && <Losses comparison={comparison} scaling={scaling} />}
      {kernels && <ChangeTable title="GPU kernels and copies" name="kernels" changes={kernels} />}
      {entries && <ChangeTable title="Entry methods" name="entries" changes={entries} />}
      {functions.length > 0 && (
        <>
          <ChangeBars changes={functions} names={{ a: a.name, b: b.name }} />
          <ChangeTable
            title="Functions and MPI calls"
            name="changes"
            span={8}
            changes={functions}
            hint="By the size of the change. Each includes the insides of the libraries that it is the way into."
          />
        </>
      )}
    </>
  );
}

function Pair({ chosen }: { chosen: { a: number; b: number } }) {
  const { runs } = useRun().all;
  const asked = useLatest(JSON.stringify([chosen, runs]), () => ask(0, 'compare', chosen));
  return (
    <>
      <p class="control span-12 run-choices">
        <RunChoice side="a" chosen={chosen} />
        <RunChoice side="b" chosen={chosen} />
        <span class="muted">Whole runs are compared, whatever is selected.</span>
      </p>
      <Await asked={asked}>{(comparison) => <Details comparison={comparison} />}</Await>
    </>
  );
}

/** Within one experiment, its folder's name says nothing. */
function shortened({ sides, curves, notes }: Lineup): Lineup {
  const folders = new Set(sides.map(({ name, variant }) => (variant ? name.slice(0, -variant.length) : name)));
  if (folders.size > 1) return { sides, curves, notes };
  const named = <T extends { name: string; run: number }>(row: T) => ({
    ...row,
    name: sides.find(({ run }) => run === row.run)?.variant ?? row.name,
  });
  return {
    sides: sides.map(named),
    curves: curves.map((curve) => ({ ...curve, points: curve.points.map(named) })),
    notes,
  };
}

function Whole({ lineup: { sides, curves, notes } }: { lineup: Lineup }) {
  const { runs, experiment } = useRun().all;
  const index = (name: string) => (runs[numberParam(name) ?? -1] ? numberParam(name) : undefined);
  const b = index('b') ?? sides.find(({ baseline }) => baseline !== null)?.run ?? 1;
  const a = index('a') ?? sides.find(({ run }) => run === b)?.baseline ?? 0;
  const scaling = <Curves all={curves} meritName={sides.find((side) => side.merit_name)?.merit_name ?? undefined} />;
  return (
    <>
      {notes.length > 0 && <Notice>{notes.join(' ')}</Notice>}
      {experiment && <Variants sides={sides} chosen={b} />}
      {experiment && scaling}
      {runs.length > 1 && <Pair chosen={{ a, b }} />}
      {!experiment && scaling}
    </>
  );
}

export function Compare() {
  const { runs, experiment } = useRun().all;
  const hasSeveral = runs.length > 1 || experiment;
  const asked = useLatest(hasSeveral ? JSON.stringify(runs) : null, () => ask(0, 'lineup', {}));
  if (!hasSeveral)
    return (
      <Notice>
        There is one run here. To compare several, name them all: <code>sonde view A B …</code>
      </Notice>
    );
  return <Await asked={asked}>{(lineup) => <Whole lineup={shortened(lineup)} />}</Await>;
}
