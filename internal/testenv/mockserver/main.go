// Command mockserver is an MCP server for tests and benchmarks, built on the
// official SDK. Its tools show what it was started with, and misbehave on request.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// hangTime is how long a server that refuses to answer or to end stays alive. It has a
// limit so that a test which is killed leaves no process behind for good.
const hangTime = 10 * time.Minute

// options are the command's flags, which [parseFlags] describes.
type options struct {
	httpTransport    string
	journalFile      string
	descriptionFile  string
	failWhileFile    string
	childCommand     string
	content          string
	instructionsFile string
	stateless        bool
	ignoreShutdown   bool
	announceChanges  bool
	neverAnswer      bool
}

func parseFlags() options {
	var o options
	flag.StringVar(&o.httpTransport, "listen", "", "serve `http` or sse on loopback and print the URL, in place of stdio")
	flag.StringVar(&o.journalFile, "journal", "", "append each start and each method to this `file`")
	flag.StringVar(&o.descriptionFile, "describe", "", "take echo's description from this `file`")
	flag.StringVar(&o.failWhileFile, "fail-while", "", "complain about $TOKEN and exit while this `file` exists")
	flag.StringVar(&o.childCommand, "parent-of", "",
		"stand in for an editor: only run this `command`, on the same input and output")
	flag.StringVar(&o.content, "content", "", "also offer prompts and resources, which have this `word` in them")
	flag.StringVar(&o.instructionsFile, "instructions", "", "with -content, take the instructions from this `file`")
	flag.BoolVar(&o.stateless, "stateless", false, "refuse the initialize handshake")
	flag.BoolVar(&o.ignoreShutdown, "stubborn", false, "ignore SIGTERM and the end of input")
	flag.BoolVar(&o.announceChanges, "nervous", false, "announce a change after every listing")
	flag.BoolVar(&o.neverAnswer, "mute", false, "never answer")
	flag.Parse()
	return o
}

func main() {
	o := parseFlags()
	log.SetFlags(0)
	if argv := strings.Fields(o.childCommand); len(argv) > 0 {
		log.Fatal(runChild(argv))
	}

	o.record("start")
	if _, err := os.Stat(o.failWhileFile); err == nil {
		log.Fatalf("bad token %s", os.Getenv("TOKEN"))
	}
	if o.ignoreShutdown {
		signal.Ignore(syscall.SIGTERM, syscall.SIGPIPE)
	}

	server := newServer(o)
	if o.httpTransport != "" {
		log.Fatal(serveHTTP(server, o))
	}
	if !o.neverAnswer {
		// Some real servers print such a line, which a client has to skip.
		fmt.Println("a banner where only messages belong")
		_ = server.Run(context.Background(), &mcp.StdioTransport{}) // It ends with its input.
	}
	if o.ignoreShutdown || o.neverAnswer {
		time.Sleep(hangTime)
	}
}

// runChild runs a command on this process's standard input and output.
func runChild(argv []string) error {
	child := exec.CommandContext(context.Background(), argv[0], argv[1:]...)
	child.Stdin = os.Stdin
	child.Stdout = os.Stdout
	return child.Run()
}

// record appends a line to the journal, if there is one.
func (o options) record(line string) {
	journal, err := os.OpenFile(o.journalFile, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return
	}
	defer journal.Close()
	fmt.Fprintln(journal, line)
}
