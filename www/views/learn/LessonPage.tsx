import { useId } from "preact/hooks";
import { Message } from "../../components/Message";
import { useQuery } from "../../engine/useQuery";
import { CopyLink } from "../lab/CopyLink";
import { Figures } from "../lab/Figures";
import { differences, link, linkedValue, setLink } from "../lab/link";
import { Waiting } from "../lab/SourceField";
import type { Lesson, Slider } from "./lesson";

const SEED = { min: 1, max: 1e9, step: 1, start: 1 };

/** The link holds the settings. One that its slider could not have made is replaced by the slider's start. */
function settingsOf(lesson: Lesson, linked: URLSearchParams): Record<string, number> {
  const pairs = Object.entries({ ...lesson.sliders, seed: SEED }).map(([name, { min, max, step, start }]) => {
    const value = Number(linkedValue(linked.get(name), { kind: "number", min, max, whole: false }));
    const nearest = Number((Math.round(value / step) * step).toFixed(6));
    return [name, nearest === value ? value : start];
  });
  return Object.fromEntries(pairs);
}

export function LessonPage({ lesson }: { lesson: Lesson }) {
  const [settings, starts] = [
    settingsOf(lesson, link.value.settings),
    settingsOf(lesson, new URLSearchParams()),
  ];
  const seed = settings.seed ?? SEED.start;
  const { value: shown, error } = useQuery(
    () => lesson.demonstrate(settings, seed),
    [JSON.stringify(settings)],
    { live: true },
  );
  const go = (to: Record<string, number>) => setLink(`learn/${lesson.id}`, differences(to, starts));

  return (
    <article class="card stack">
      <h2>{lesson.title}</h2>
      <div class="columns-wide lesson-text">
        {lesson.paragraphs.map((text) => (
          <p key={text}>{text}</p>
        ))}
      </div>
      <Message tone="info" heading="Try this">
        {lesson.suggestion}
      </Message>
      <div class="sliders well">
        {Object.entries(lesson.sliders).map(([name, slider]) => (
          <SliderField
            key={name}
            slider={slider}
            value={settings[name] ?? slider.start}
            onChange={(value) => go({ ...settings, [name]: value })}
          />
        ))}
        <button type="button" onClick={() => go({ ...settings, seed: seed + 1 })}>
          Draw new people
        </button>
      </div>
      <p class="finding" role="status">
        {shown?.finding}
      </p>
      {shown ? <Figures charts={shown.charts} layout="columns-wide three" /> : <Waiting error={error} />}
      <Message tone="good" heading="Take away">
        {lesson.takeaway}
      </Message>
      <div class="row">
        <button type="button" class="quiet" onClick={() => go(starts)}>
          Reset
        </button>
        <CopyLink />
      </div>
    </article>
  );
}

type SliderProps = { slider: Slider; value: number; onChange: (value: number) => void };

function SliderField({ slider: { label, min, max, step, format }, value, onChange }: SliderProps) {
  const id = useId();
  return (
    <div class="slider">
      <label for={id}>{label}</label>
      <span aria-hidden="true">{format(value)}</span>
      <input
        id={id}
        type="range"
        min={min}
        max={max}
        step={step}
        value={value}
        aria-valuetext={format(value)}
        onInput={({ currentTarget }) => onChange(currentTarget.valueAsNumber)}
      />
    </div>
  );
}
