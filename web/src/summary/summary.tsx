/** The first view: the verdict, and what it rests on. */
import type { Report } from '../api/report';
import { useRun } from '../kit/ask';
import { counted, duration, marked } from '../kit/format';
import { Lead, Notice } from '../kit/parts';
import { Breakdown } from './breakdown';
import { Chares } from './charm';
import { Efficiency, hasEfficiency } from './efficiency';
import { CriticalPath, Findings } from './findings';
import { Hottest } from './hottest';
import { Regions } from './openmp';
import { Kernels, Used } from './resources';
import { Missing, RunFacts } from './run';
import { Tuning } from './tuning';
import './summary.css';

function verdictOf({ verdict, functions }: Report): string {
  const hottest = functions?.[0];
  if (verdict?.text) return verdict.text;
  return hottest?.self_s
    ? `${hottest.name} takes the most time: ${marked(hottest.self_s, hottest.self_quality, duration)}.`
    : 'No time was recorded in any function.';
}

export function Summary() {
  const { report, layout, all } = useRun();
  const { trace, openmp, charm, gpu, resources, run } = report;
  const hasPath = trace !== undefined && trace.critical_path.steps.length > 0;
  return (
    <>
      {(charm?.verdict.paragraphs ?? [verdictOf(report)]).map((text) => (
        <Lead key={text}>{text}</Lead>
      ))}
      {!run.complete && !run.running && (
        <Notice>This run is incomplete, so its sums may be too low. The end of this page says what is missing.</Notice>
      )}
      {all.omitted && (
        <Notice>{`This offline file leaves out ${counted(all.omitted.length, 'kind')} of detail, which the end of this page lists.`}</Notice>
      )}
      <RunFacts report={report} />
      {hasEfficiency(report) && <Efficiency report={report} />}
      {/* Only a trace has the categories of a Charm++ run. */}
      {(!charm || layout.traced) && <Breakdown isAlone={!hasEfficiency(report)} />}
      {charm && <Chares charm={charm} />}
      <Findings report={report} />
      <Hottest isAlone={!hasPath} />
      {hasPath && <CriticalPath trace={trace} />}
      {openmp && <Regions regions={openmp.regions} />}
      {gpu && <Kernels gpu={gpu} />}
      {report.tuning && report.tuning_summary && <Tuning classes={report.tuning} summary={report.tuning_summary} />}
      {resources && <Used resources={resources} />}
      <Missing />
    </>
  );
}
