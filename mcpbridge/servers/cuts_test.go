package servers_test

import (
	"strings"
	"testing"
)

func TestWhatALimitCutsIsNamed(t *testing.T) {
	m := newMachine(t)
	instructions := m.Write(m.homePath("instructions"), strings.Repeat("Be brief. ", 4000))
	names := []string{"s1", "s2", "s3", "s4"}
	entries := []string{m.entry("wordy", "-content", "word", "-instructions", instructions)}
	for _, name := range names {
		entries = append(entries, m.entry(name, "-content", name))
	}
	m.trust(strings.Join(entries, ""))
	e := m.editor("ann")
	// The name is in a resource twice, which makes that 0.8 MiB.
	publish := func(server, letter string) {
		e.call(server+"__publish", `{"name":"`+strings.Repeat(letter, 400<<10)+`"}`)
	}

	publish("s1", "x")
	mustContain(t, e.request("resources/list", "{}"), "s1/mock://xxx")
	listed := m.Run("--json", "servers")
	mustContain(t, listed, "its instructions are cut at the limit of 32 KiB")
	mustLack(t, listed, "resources")

	publish("s1", "y")
	for _, name := range names[1:] {
		publish(name, "x")
	}
	mustLack(t, e.request("resources/list", "{}"), "mock://yyy")
	mustContain(t, m.Run("--json", "servers"),
		"its list of resources is over the limit of 1 MiB, so agents get only the first 5",
		"agents lack 1 of its resources, since all servers together are over the limit of 3 MiB")
}
