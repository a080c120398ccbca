// A tab that Playwright does not drive, for measuring. In its own tabs it turns on the Network domain
// of DevTools, which makes Chromium keep a record of every request in the page's heap.

import { EventEmitter, once } from "node:events";
import type { Browser, CDPSession } from "playwright-core";

export class BareTab {
  private readonly browser: CDPSession;
  private readonly browserContextId: string;
  private readonly sessionId: string;
  /** Each answer is an event, named by the id of its command. */
  private readonly answers = new EventEmitter();
  private lastID = 0;

  private constructor(browser: CDPSession, browserContextId: string, sessionId: string) {
    this.browser = browser;
    this.browserContextId = browserContextId;
    this.sessionId = sessionId;
    browser.on("Target.receivedMessageFromTarget", ({ message }) => {
      const answer = JSON.parse(message);
      this.answers.emit(String(answer.id), answer);
    });
  }

  /** Opens an empty tab in a profile of its own, which Playwright leaves alone since it has not made it. */
  static async open(browser: Browser): Promise<BareTab> {
    const session = await browser.newBrowserCDPSession();
    const { browserContextId } = await session.send("Target.createBrowserContext");
    const { targetId } = await session.send("Target.createTarget", { url: "about:blank", browserContextId });
    const { sessionId } = await session.send("Target.attachToTarget", { targetId });
    const tab = new BareTab(session, browserContextId, sessionId);
    await tab.send("Emulation.setDeviceMetricsOverride", { width: 1280, height: 720, deviceScaleFactor: 1, mobile: false });
    return tab;
  }

  /** Sends a command of the DevTools protocol, and returns its result. */
  async send(method: string, params: object = {}): Promise<any> {
    const id = ++this.lastID;
    const message = JSON.stringify({ id, method, params });
    const [[answer]] = await Promise.all([
      once(this.answers, String(id)),
      this.browser.send("Target.sendMessageToTarget", { sessionId: this.sessionId, message }),
    ]);
    if (answer.error) throw new Error(`${method}: ${answer.error.message}`);
    return answer.result;
  }

  /** Returns the value of an expression in the page, once that has settled. */
  async evaluate(expression: string): Promise<any> {
    const { result, exceptionDetails } = await this.send("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true });
    if (exceptionDetails) throw new Error(result.description);
    return result.value;
  }

  async close(): Promise<void> {
    await this.browser.send("Target.disposeBrowserContext", { browserContextId: this.browserContextId });
    await this.browser.detach();
  }
}
