// The list of views. Each is a folder under views/, and all but the first are loaded when they are shown.

import { h } from "./dom.js";
import { route } from "./route.js";
import * as overview from "./views/overview/view.js";

/** A view that takes many calls rests for so many milliseconds after an event. @type {View[]} */
export const views = [
  { name: "overview", title: "Overview" },
  { name: "messages", title: "Messages" },
  { name: "tasks", title: "Tasks" },
  { name: "fleet", title: "Fleet", rest: 500 },
  { name: "since", title: "Since you left", rest: 5000 },
  { name: "timeline", title: "Timeline", rest: 250 },
  { name: "context", title: "Context", rest: 1000 },
];

export function currentView() {
  return views.find(({ name }) => name === route().get("view")) ?? views[0];
}

/** @param {View} view @returns {Promise<{draw(page: Page): Promise<Element>}>} */
export async function load(view) {
  if (view === views[0]) return overview;
  const [module] = await Promise.all([
    import(`./views/${view.name}/view.js`),
    loadSheet(`views/${view.name}/view.css`),
  ]).catch(() => {
    throw new Error("its script did not arrive; reload the page once the server answers");
  });
  return module;
}

/** @param {string} href */
async function loadSheet(href) {
  if (document.querySelector(`link[href="${href}"]`)) return;
  const link = h("link", { rel: "stylesheet", href });
  await new Promise((resolve, reject) => {
    link.addEventListener("load", resolve);
    link.addEventListener("error", () => {
      link.remove();
      reject(new Error("the server does not answer"));
    });
    document.head.append(link);
  });
}
