import { useEffect } from "preact/hooks";
import { changing } from "../../state/files";
import { attempt } from "../../state/problem";
import { EXTENSION, openProject } from "../../state/project";
import { running } from "../../state/results";

const isBusy = () => running.value || changing.value > 0;

async function open(project: File) {
  const opened = await attempt(async () => {
    if (isBusy()) throw new Error("cellsift is busy; wait for it or cancel it, then open the project again");
    return openProject(project);
  });
  if (opened) scrollTo(0, 0);
}

const INPUT = "project-file";

export function OpenProject() {
  return (
    <button type="button" disabled={isBusy()} onClick={() => document.getElementById(INPUT)?.click()}>
      Open a project
    </button>
  );
}

/** Takes the file for every such button. */
export function ProjectInput() {
  useDroppedProjects();
  return (
    <input
      id={INPUT}
      type="file"
      hidden
      aria-label="Project file"
      onChange={({ currentTarget }) => {
        const project = currentTarget.files?.[0];
        currentTarget.value = "";
        if (project) void open(project);
      }}
    />
  );
}

/** Takes a project that is dropped anywhere, before it can be taken for a table. */
function useDroppedProjects() {
  useEffect(() => {
    const take = (event: DragEvent) => {
      const [project, ...others] = event.dataTransfer?.files ?? [];
      if (!project?.name.endsWith(EXTENSION) || others.length > 0) return;
      event.preventDefault();
      event.stopPropagation();
      void open(project);
    };
    addEventListener("drop", take, true);
    return () => removeEventListener("drop", take, true);
  }, []);
}
