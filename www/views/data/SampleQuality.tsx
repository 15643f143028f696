import { Figure } from "../../charts/Figure";
import { componentsChart, correlationChart, depthChart } from "../../charts/samples";
import { Message } from "../../components/Message";
import { engine } from "../../engine/client";
import { useQuery } from "../../engine/useQuery";
import { recipe } from "../../state/recipe";
import { groupOf, review } from "../../state/review";

export function SampleQuality() {
  const { value: charts, error } = useQuery(async () => {
    const overview = recipe.value && (await engine("Comparing the samples").sampleOverview(recipe.value));
    return overview
      ? [depthChart, componentsChart, correlationChart].map((chart) => chart(overview, groupOf.value))
      : [];
  }, [review.value]);
  if (error) return <Message tone="error">{error}</Message>;
  return (
    <div class="columns-wide three">
      {charts?.map((chart) => (
        <Figure key={chart.title} chart={chart} />
      ))}
    </div>
  );
}
