/** Answers from what an offline file holds (src/server/pack.c), where there is no server. */
import type {
  Activity,
  FunctionSums,
  Layout,
  Matrix,
  Messages,
  Noted,
  Occurrence,
  RankSums,
  Scope,
  Selection,
  Source,
  Timeline,
  Tree,
} from './answers';
import { activityWithin, addFunctions, addMatrices, addRanks, matrixFrom } from './offline-sums';
import { find, messagesWithin, occurrencesOf, stackAt, timelineOf } from './offline-timeline';
import { restricted } from './reshape';
import { duration, moment } from '../kit/format';
import { ranksOf } from '../kit/selection';

type Values = Record<string, string | number | undefined>;
type Entry = [{ question: string; values: Values; error?: string }, unknown];

export const PACK = document.getElementById('pack');

const LEFT_OUT = 'This offline file leaves that out; sonde view on the run has it.';
const ALL_RANKS = 'An offline file has this for all ranks together only.';

async function unpack(): Promise<Entry[]> {
  const bytes = Uint8Array.from(atob(PACK?.textContent ?? ''), (letter) => letter.charCodeAt(0));
  return (await new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate')),
  ).json()) as Entry[];
}

let unpacked: Promise<Entry[]> | undefined;

const noted = <T extends Noted>(answer: T, note: string | false): T =>
  note ? { ...answer, note: [answer.note, note].join(' ').trim() } : answer;

/** One run's packed answers. */
class Shelf {
  constructor(private readonly entries: Entry[]) {}

  /** Those to QUESTION that were asked with values of which IS_WANTED approves. */
  all<T>(question: string, isWanted: (values: Values) => boolean = () => true): T[] {
    return this.entries
      .filter(([asked]) => asked.question === question && isWanted(asked.values))
      .map(([{ error }, answer]) => {
        if (error) throw new Error(error);
        return answer as T;
      });
  }

  one<T>(question: string, isWanted?: (values: Values) => boolean): NonNullable<T> {
    const [answer] = this.all<T>(question, isWanted);
    if (!answer) throw new Error(LEFT_OUT);
    return answer;
  }

  /** The slices that the range touches, added up; or without a range, the whole. */
  sum<T extends Scope>(question: string, { from, to, by }: Values, add: (slices: T[]) => T): T {
    if (from === undefined || to === undefined || !this.one<Layout>('layout').traced)
      return this.one<T>(question, (values) => values.from === undefined && values.by === by && !values.basis);
    const slices = this.all<T>(
      question,
      (values) => values.by === by && Number(values.to) > Number(from) && Number(values.from) < Number(to),
    );
    const [first, last] = [slices[0], slices.at(-1)];
    if (!first || !last) throw new Error(LEFT_OUT);
    const at = (time: number) => moment(time, (first.to_s - first.from_s) / 10);
    const summed = { ...add(slices), from_s: first.from_s, to_s: last.to_s };
    const note = `These figures are from ${at(first.from_s)} to ${at(last.to_s)}, since an offline file has only whole slices of time.`;
    return noted({ ...summed, quality: 'estimated', count_quality: undefined }, note);
  }

  private get events() {
    return this.one<{ events: Occurrence[] }>('events').events;
  }

  private known?: Occurrence[];

  get occurrences(): Occurrence[] {
    return (this.known ??= occurrencesOf(this.events, this.all<Timeline>('timeline').at(-1)));
  }

  /** What is missing of the occurrences up to TIME, if anything is. */
  limitsUntil(time: number): Noted {
    const limit = this.entries.find(([{ question }]) => question === 'events')?.[0].values.limit;
    const end = this.events.at(-1)?.start_s ?? 0;
    if (this.events.length < Number(limit) || time < end) return {};
    const {
      from_s,
      to_s,
      width,
      shortest_span_s: shortest = 0,
      rows,
    } = this.all<Timeline>('timeline').at(-1) ?? this.one<Timeline>('timeline');
    const pixel = (to_s - from_s) / width;
    const kept = rows.some(({ spans }) => spans)
      ? `only calls of ${duration(Math.max(pixel, shortest))} or more, without their details`
      : 'no single calls';
    return { note: `From ${moment(end, pixel)} on, this offline file has ${kept}.` };
  }
}

function answerFrom(shelf: Shelf, question: string, values: Values): unknown {
  const layout = shelf.one<Layout>('layout');
  const { from = layout.start_s, to = layout.end_s, ranks } = values as Selection;
  const selected = new Set(ranks ? ranksOf(ranks, layout.ranks.length) : layout.ranks.keys());
  const hasThread = (thread: number) => selected.has(layout.threads[thread]?.rank ?? -1);
  const forAll = <T extends Scope>(answer: T) => noted(answer, ranks !== undefined && ALL_RANKS);
  const isProfile = values.basis !== undefined || !layout.traced;
  const whole = <T>() =>
    shelf.one<T>(question, (packed) => packed.from === undefined && isProfile === 'basis' in packed);
  switch (question) {
    case 'ranks':
      return restricted(shelf.sum<RankSums>(question, values, addRanks), selected);
    case 'matrix':
      return matrixFrom(shelf.sum<Matrix>(question, values, addMatrices), selected, layout.ranks.length);
    case 'functions':
      return forAll(isProfile ? whole<FunctionSums>() : shelf.sum<FunctionSums>(question, values, addFunctions));
    case 'tree':
      return forAll(
        noted(whole<Tree>(), values.from !== undefined && 'An offline file has the tree of the whole run only.'),
      );
    case 'activity':
      return forAll({
        ...activityWithin(shelf.one<Activity>(question), from, to, Number(values.width)),
        ...(ranks !== undefined && { ranks: layout.ranks.length }),
      });
    case 'timeline':
      return timelineOf(
        shelf.all<Timeline>(question),
        selected,
        ranksOf(String(values.open ?? ''), layout.ranks.length),
      );
    case 'messages':
      return messagesWithin(shelf.one<Messages>(question), from, to, hasThread, Number(values.limit));
    case 'events': {
      const events = shelf.occurrences
        .filter((each) => each.start_s >= from && each.start_s <= to && hasThread(each.thread))
        .slice(0, Number(values.limit));
      return { events, ...shelf.limitsUntil(events[Number(values.limit) - 1]?.start_s ?? to) };
    }
    case 'stack':
      return {
        stack: stackAt(shelf.occurrences, Number(values.thread), Number(values.time)),
        ...shelf.limitsUntil(Number(values.time)),
      };
    case 'find':
      return {
        found: find(
          shelf.occurrences.filter((each) => hasThread(each.thread)),
          String(values.text),
          Number(values.time),
          !!values.back,
        ),
        ...shelf.limitsUntil(Infinity),
      };
    case 'source':
      return shelf.one<Source>(
        question,
        ({ file, line }) => file === values.file && Math.abs(Number(line) - Number(values.line)) <= 150,
      );
    case 'function':
    case 'predict':
      return shelf.one(question, ({ name, sweep }) => name === values.name && sweep === values.sweep);
    default:
      return shelf.one(question);
  }
}

const shelves = new Map<number, Shelf>();

export async function packedAnswer(question: string, values: Values): Promise<unknown> {
  const entries = await (unpacked ??= unpack());
  if (['runs', 'lineup', 'compare'].includes(question))
    return new Shelf(entries).one(question, ({ a, b }) => a === values.a && b === values.b);
  const run = Number(values.run);
  const shelf = shelves.get(run) ?? new Shelf(entries.filter(([asked]) => asked.values.run === run));
  shelves.set(run, shelf);
  return answerFrom(shelf, question, values);
}
