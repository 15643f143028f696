import type { Chart } from "../../charts/chart";

export async function reportCharts(): Promise<Chart[]> {
  return [];
}
