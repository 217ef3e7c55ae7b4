import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/parts.css";
import { render } from "preact";
import { connect } from "./lab/connection";
import { followAddress, resume } from "./lab/runs";
import { listenToKeys } from "./shell/keys";
import { Page } from "./shell/page";

const root = document.getElementById("page");
if (root) render(<Page />, root);
followAddress();
listenToKeys();
connect(resume);
