import { useMemo, useState } from "preact/hooks";
import { Disclosure } from "../../components/Disclosure";
import { SelectField } from "../../components/fields";
import { Message } from "../../components/Message";
import { ScrollTable } from "../../components/ScrollTable";
import type { BenchmarkPlan } from "../../generated/BenchmarkPlan";
import type { BenchmarkSummary } from "../../generated/BenchmarkSummary";
import type { LabCatalogue } from "../../generated/LabCatalogue";
import type { PresetEntry } from "../../generated/PresetEntry";
import { sentence } from "../../state/problem";
import { curveChart } from "./curveChart";
import { Figures } from "./Figures";
import { metricChart } from "./metricChart";
import { formatOf, type Shown, shownOf } from "./plotting";

export type Featured = Pick<PresetEntry, "metrics" | "curves" | "axes">;

type Props = { lab: LabCatalogue; plan: BenchmarkPlan; summary: BenchmarkSummary; featured: Featured };

const VERSIONS = [
  { value: null, label: "As published, and defaults" },
  { value: true, label: "As published" },
  { value: false, label: "cellsift’s defaults" },
];

/** The `featured` figures, any other on request, and every number. */
export function BenchmarkResults({ lab, plan, summary, featured }: Props) {
  const [wantedSetting, setSetting] = useState(0);
  const [published, setPublished] = useState<boolean | null>(null);
  const [further, setFurther] = useState("");
  const setting = wantedSetting < plan.settings.length ? wantedSetting : 0;
  const bothVersions = new Set(plan.contenders.map(({ published }) => published)).size > 1;
  const shown = useMemo(() => shownOf(plan, summary, bothVersions ? published : null), [summary, published]);
  const [metrics, curves] = useMemo(() => {
    const axes = featured.axes.flatMap((axis) => lab.scenario_fields.find(({ name }) => name === axis) ?? []);
    const wanted = (names: string[], name: string) => names.includes(name) || name === further;
    return [
      lab.metrics.filter(([id]) => wanted(featured.metrics, id)).map((id) => metricChart(shown, id, axes)),
      lab.curves.filter(([id]) => wanted(featured.curves, id)).map((id) => curveChart(shown, id, setting)),
    ];
  }, [shown, setting, further]);
  if (summary.cells.length === 0) return null;

  const others = [...lab.metrics, ...lab.curves].filter(
    ([id]) => ![...featured.metrics, ...featured.curves].includes(id),
  );
  return (
    <>
      <div class="columns">
        {bothVersions && (
          <SelectField label="Methods shown" choices={VERSIONS} value={published} onChange={setPublished} />
        )}
        {plan.settings.length > 1 && (
          <SelectField
            label="Scenario of the curves and table"
            choices={plan.settings.map(({ label }, value) => ({ value, label }))}
            value={setting}
            onChange={setSetting}
          />
        )}
        <SelectField
          label="Another figure"
          choices={[{ value: "", label: "None" }, ...others.map(([value, label]) => ({ value, label }))]}
          value={further}
          onChange={setFurther}
        />
      </div>
      <Figures charts={metrics} layout={featured.axes.length > 1 ? "stack-l" : undefined} />
      <Figures charts={curves} />
      <Refusals shown={shown} />
      <Disclosure summary="Table of all measures">
        <Measures lab={lab} shown={shown} setting={setting} />
      </Disclosure>
    </>
  );
}

function Refusals({ shown: { cells } }: { shown: Shown }) {
  const reasons = new Set(
    cells.flatMap(({ method, refusal }) => (refusal ? `${method}: ${sentence(refusal)}` : [])),
  );
  if (reasons.size === 0) return null;
  return (
    <Message tone="warning" heading="Left out">
      {[...reasons].map((reason) => (
        <p key={reason}>{reason}</p>
      ))}
    </Message>
  );
}

function Measures({ lab, shown, setting }: { lab: LabCatalogue; shown: Shown; setting: number }) {
  const cells = shown.cells.filter((cell) => cell.setting === setting);
  const metrics = lab.metrics.filter(([id]) => cells.some((cell) => cell.metrics[id]));
  const head = (
    <>
      <th>Method</th>
      <th class="number">Replicates</th>
      {metrics.map(([id, label, meaning]) => (
        <th key={id} class="number" title={meaning}>
          {label}
        </th>
      ))}
    </>
  );
  return (
    <ScrollTable label={`Measures: ${shown.plan.settings[setting]?.label}`} head={head}>
      {cells.map((cell) => (
        <tr key={cell.contender}>
          <th scope="row">{cell.method}</th>
          <td class="number">{cell.replicates}</td>
          {metrics.map(([id]) => (
            <td key={id} class="number">
              {formatOf(id)(cell.metrics[id]?.mean ?? null, 1)}
            </td>
          ))}
        </tr>
      ))}
    </ScrollTable>
  );
}
