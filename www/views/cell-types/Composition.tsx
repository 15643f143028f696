import { Disclosure } from "../../components/Disclosure";
import { ScrollTable } from "../../components/ScrollTable";
import { list, number, percent } from "../../format";
import type { CompositionTest } from "../../generated/CompositionTest";
import type { ShareTest } from "../../generated/ShareTest";

const LEVEL = 0.05;

/** Whether the mix of cells differs, and in which types. */
export function compositionSentence({ comparison, p_value, cell_types }: CompositionTest): string {
  if (!(p_value < LEVEL))
    return `The mix of cells shows no clear difference (${comparison}, p = ${number(p_value)}).`;
  const shifted = cell_types.filter(({ fdr }) => fdr < LEVEL);
  const moved = (words: string, test: (type: ShareTest) => boolean) => {
    const names = shifted.filter(test).map(({ cell_type }) => cell_type);
    return names.length > 0 ? [`${words} ${list(names)}`] : [];
  };
  const shifts = [
    ...moved("more", ({ difference }) => difference !== null && difference > 0),
    ...moved("less", ({ difference }) => difference !== null && difference < 0),
    ...moved("in", ({ difference }) => difference === null),
  ];
  return `The mix of cells differs (${comparison}, p = ${number(p_value)})${shifts.length > 0 ? `: ${shifts.join("; ")}` : ", though no single type stands out"}.`;
}

export function Composition({ test }: { test: CompositionTest }) {
  const head = [
    "Cell type",
    ...test.groups.map((group) => `Mean in ${group}`),
    "Adjusted difference",
    "p",
    "FDR",
  ];
  return (
    <div class="well stack-s">
      <p>{compositionSentence(test)}</p>
      <Disclosure summary="The test for each cell type">
        <ScrollTable
          label={`Cell mix, ${test.comparison}`}
          head={head.map((name, column) => (
            <th key={name} class={column > 0 ? "number" : undefined}>
              {name}
            </th>
          ))}
        >
          {test.cell_types.map(({ cell_type, means, difference, p_value, fdr }) => (
            <tr key={cell_type}>
              <th scope="row">{cell_type}</th>
              {[
                ...means.map((mean) => percent(mean, 1)),
                percent(difference, test.groups.length > 0 ? 1 : 3),
                number(p_value),
                number(fdr),
              ].map((text, column) => (
                <td key={column} class="number">
                  {text}
                </td>
              ))}
            </tr>
          ))}
        </ScrollTable>
      </Disclosure>
    </div>
  );
}
