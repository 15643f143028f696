import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/shell.css";
import "./components/components.css";
import { render } from "preact";
import { App } from "./views/App";

const root = document.getElementById("app");
if (root) render(<App />, root);
