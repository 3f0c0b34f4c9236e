import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/panels.css";
import { render } from "preact";
import { App } from "./shell/app.js";
import { keepFocus, pressOnce } from "./shell/guards.js";

pressOnce();
keepFocus();
render(<App />, document.body);
