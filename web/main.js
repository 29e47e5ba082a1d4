import { adaptPage } from "./adapt/page.js";
import { startRecordingIndicator } from "./collect/indicator.js";
import { collectPage } from "./collect/page.js";
import { connect } from "./core/connection.js";
import { startRouter } from "./core/router.js";
import { livePage } from "./live/page.js";
import { parityPage } from "./parity/page.js";
import { replayPage } from "./replay/page.js";
import { startSaving } from "./replay/saving.js";
import { startShell } from "./shell/shell.js";

// The first page is the default. core/router.js says what a page is.
const PAGES = [
  livePage,
  replayPage,
  parityPage,
  collectPage,
  adaptPage,
];

startShell();
startRecordingIndicator();
startSaving();
startRouter(PAGES);
connect();
