/** The sections beside the analysis. A first result needs none, so they are a file of their own. */
import { Lab } from "./lab/Lab";
import { Learn } from "./learn/Learn";
import { Manual } from "./manual/Manual";

export const VIEWS = { lab: Lab, learn: Learn, manual: Manual };
