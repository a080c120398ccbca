// Package oauth logs in to remote MCP servers, and keeps the logins alive.
//
// A login belongs to a server's URL, and is one file in a [Store] that the daemons of
// all workspaces share. [Store.LogIn] makes it: it finds the authorization server
// (discover.go), settles on a client (client.go), waits for a browser (browser.go) and
// gets a token (token.go). A [Session] then puts that token on a connection's requests.
//
// The SDK's handler does the same steps, but keeps its client, issuer and scopes in
// memory and to itself. A login that outlives a process needs those, so this package
// uses the parts that the handler is made of.
package oauth
