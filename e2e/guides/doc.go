// Package guides runs the pages in docs/guides as a reader would, on a machine from package
// editors. It takes these parts of a page, in order, and nothing else:
//
//   - A block marked console. A line that starts with "$ " is a command for bash, and "ana$ " runs
//     it on the machine ana. The lines up to the next command are all that it prints. The command
//     claude or codex starts that editor.
//   - Any other block is a file. The text before it has to end with its path, in backticks, and a colon.
//   - A quotation such as "> **To Codex:** Hello" is typed into that editor.
//
// In what a command prints, "…" stands for any text. Ids, times and counts of tokens may differ
// from the page's, and a later command that has one of the page's ids gets the real one.
package guides
