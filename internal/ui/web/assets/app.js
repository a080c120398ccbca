// Starts the page, and draws the frame and the present view at each change.

import { followPresence } from "./absence.js";
import * as api from "./api.js";
import { Connection } from "./connection.js";
import { h, patch } from "./dom.js";
import { signIn } from "./door.js";
import { forgetUndrawn } from "./fetched.js";
import { keepingFocus } from "./focus.js";
import { sentence } from "./format.js";
import { onKey } from "./keys.js";
import { empty, failed } from "./parts.js";
import { followPointer, steadily } from "./pointer.js";
import { onRedraw } from "./redraw.js";
import { here, link, route } from "./route.js";
import { frame, title } from "./shell.js";
import { currentView, load } from "./views.js";

const connection = new Connection(drawAfterEvent);

/** The view on the screen: its address, and why it could not be brought up to date, if it could not. */
const shown = { address: "", place: "", failure: "" };

/** @returns {Page | undefined} */
function currentPage() {
  const { visitor, overview, latest, workspace } = connection;
  if (!visitor || !overview) return undefined;
  return { visitor, overview, latest, workspace, params: route(), call: api.caller(workspace), get: api.getter(workspace) };
}

/** @param {string} selector @param {Child} content @param {boolean} [isNewAddress] */
function paint(selector, content, isNewAddress = false) {
  const parent = /** @type {Element} */ (document.querySelector(selector));
  keepingFocus(() => steadily((stays) => patch(parent, content, stays), isNewAddress));
}

/** The frame needs no call, so it is drawn also while the view waits for a silent server. */
function drawFrame() {
  const page = currentPage();
  const trouble = connection.trouble || shown.failure;
  document.title = title(page, trouble);
  document.body.classList.toggle("outdated", Boolean(page && trouble));
  paint("#frame", !connection.refused && frame(connection, page, trouble));
}

async function drawView() {
  const address = location.hash;
  const place = `${connection.workspace} ${currentView().name}`;
  const drawer = drawViewNow;
  const content = await compose(address);
  if (drawer !== drawViewNow || address !== location.hash) return;
  if (place !== shown.place) scrollTo(0, 0);
  document.body.classList.remove("loading");
  if (content) paint("main", h("div.view", { key: place }, content), address !== shown.address);
  shown.address = address;
  shown.place = place;
}

/** Returns nothing if the view on the screen should stay, as it does while the server is away. @param {string} address */
async function compose(address) {
  const page = currentPage();
  if (connection.refused) return signIn(connection);
  if (!page) return connection.trouble ? empty("Nothing to show yet", `${connection.trouble} Trying again.`) : empty("Connecting…");

  const view = currentView();
  try {
    const { draw } = await load(view);
    const content = await draw(page);
    forgetUndrawn();
    setFailure("");
    return content;
  } catch (error) {
    const stays = api.isPassing(error) && address === shown.address;
    setFailure(stays ? sentence(error) : "");
    if (stays) return undefined;
    return failed(error, h("a", { href: link(view.name) }, `Back to ${view.title}`));
  }
}

/** @param {string} failure */
function setFailure(failure) {
  if (failure === shown.failure) return;
  shown.failure = failure;
  drawFrame();
}

/**
 * Returns a function that runs work once at a time, and once more if it was called meanwhile.
 * @param {() => Promise<unknown>} work
 */
function oneAtATime(work) {
  let isRunning = false;
  let isDue = false;
  return async () => {
    isDue = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isDue) {
        isDue = false;
        await work();
      }
    } finally {
      isRunning = false;
    }
  };
}

/** Each address gets its own, so that a slow view does not hold up the next. */
let drawViewNow = oneAtATime(drawView);

const drawViewAndRest = oneAtATime(async () => {
  await drawViewNow();
  await new Promise((resolve) => setTimeout(resolve, currentView().rest));
});

function drawAfterEvent() {
  drawFrame();
  void (currentView().rest ? drawViewAndRest() : drawViewNow());
}

function drawNow() {
  drawFrame();
  void drawViewNow();
}

/** Takes a token out of the address, so that it is neither bookmarked nor shared with a link. */
function takeToken() {
  const token = route().get("token");
  if (token === null) return false;
  api.keepToken(token);
  history.replaceState(null, "", here({ token: "" }));
  return true;
}

addEventListener("hashchange", () => {
  if (takeToken() || connection.isAstray) void connection.start();
  document.body.classList.add("loading");
  drawViewNow = oneAtATime(drawView);
  drawNow();
});
addEventListener("keydown", onKey);
onRedraw(() => queueMicrotask(drawNow));
followPointer();
followPresence();
takeToken();
void connection.start();
