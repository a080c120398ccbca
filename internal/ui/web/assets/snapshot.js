// Reads a version of the context, which the server sends in pages.

/** @param {Page} page @param {{checkout: string, ref?: string}} version without a ref, the present one */
export async function wholeSnapshot(page, version) {
  let answer = await page.call("ContextService.GetSnapshot", version);
  const { snapshot } = answer;
  while (answer.next_page) {
    answer = await page.call("ContextService.GetSnapshot", { ...version, page: answer.next_page });
    snapshot.resources = snapshot.resources.concat(answer.snapshot.resources);
  }
  return snapshot;
}
