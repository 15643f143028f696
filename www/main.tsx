import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/shell.css";
import "./components/components.css";
import "./engine/rehearsal";
import { render } from "preact";
import { start } from "./state/recipe";
import { App } from "./views/App";

void start();
const root = document.getElementById("app");
if (root) render(<App />, root);
