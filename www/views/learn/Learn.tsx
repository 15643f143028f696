import { Tabs } from "../../components/Tabs";
import { OtherTrial } from "../lab/ExperimentRun";
import { link, setLink } from "../lab/link";
import { LessonPage } from "./LessonPage";
import type { Lesson } from "./lesson";
import { mix } from "./mix";
import { penalty } from "./penalty";
import { power } from "./power";
import { unmix } from "./unmix";
import "./learn.css";

/** Each lesson's link as it was left, with its sliders. */
const left = new Map<string, URLSearchParams>();

const LESSONS: Lesson[] = [mix, unmix, penalty, power];

export function Learn() {
  const lesson: Lesson = LESSONS.find(({ id }) => id === link.value.page) ?? mix;
  if (link.value.section === "learn") left.set(lesson.id, link.value.settings);
  const next = LESSONS[LESSONS.indexOf(lesson) + 1];
  return (
    <>
      <div class="hero stack">
        <h1>Learn</h1>
        <p class="lead">Four short lessons on seeing inside a blend of cells. Move a slider, and watch.</p>
      </div>
      <OtherTrial />
      <Tabs
        label="Lessons"
        tabs={LESSONS.map(({ id, tab }, index) => ({ value: id, label: `${index + 1}. ${tab}` }))}
        value={lesson.id}
        onChange={(id) => setLink(`learn/${id}`, Object.fromEntries(left.get(id) ?? []))}
      >
        <LessonPage key={lesson.id} lesson={lesson} />
        <p>
          <a
            href={next ? `#learn/${next.id}?${left.get(next.id) ?? ""}`.replace(/\?$/, "") : "#lab/plan"}
            onClick={() => scrollTo(0, 0)}
          >
            Next: {next?.title ?? "Plan a study of your own"}
          </a>
        </p>
      </Tabs>
    </>
  );
}
