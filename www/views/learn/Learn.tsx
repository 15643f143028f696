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

const LESSONS: Lesson[] = [mix, unmix, penalty, power];

export function Learn() {
  const lesson: Lesson = LESSONS.find(({ id }) => id === link.value.page) ?? mix;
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
        onChange={(id) => setLink(`learn/${id}`)}
      >
        <LessonPage key={lesson.id} lesson={lesson} />
        <p>
          <a href={next ? `#learn/${next.id}` : "#lab/plan"} onClick={() => scrollTo(0, 0)}>
            Next: {next?.title ?? "Plan a study of your own"}
          </a>
        </p>
      </Tabs>
    </>
  );
}
