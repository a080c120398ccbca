// Package layouts lets the real editors judge `coord context --client`.
//
// A seed gives a [Layout]: a home folder and a repository full of instructions, skills,
// subagents, commands, servers and settings, each with a marker in it. The editor runs there
// on the scripted model. The markers that reach the model must be those that coord names.
//
// By default the test tries a few seeds for each editor. For more:
//
//	go test -tags e2e -timeout 0 ./e2e/editors/layouts -run 'TestLayouts/codex' -v -args -seeds 1-200 -keep /tmp/seen
//
// What an editor does with a layout does not depend on coord, so -keep saves it, and a
// second run starts no editor.
//
// The test sees the first request alone. It cannot tell a file that is loaded later, when
// there is a use for it, from one that is never loaded.
package layouts
