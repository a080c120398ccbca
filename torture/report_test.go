package main

import (
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/torture/internal/check"
	"github.com/agentcoord/coord/torture/internal/rig"
)

var hubPlan = plan{Options: rig.Options{Hub: true}}

// passingReport is that of a run in which all that can succeed did, and every fault was felt.
func passingReport() *report {
	r := &report{DiskFull: 1, Calls: map[check.Op]map[check.Outcome]int{}}
	for _, op := range hubPlan.ops() {
		r.Calls[op] = map[check.Outcome]int{check.Done: 1}
	}
	delete(r.Calls, check.Impossible)
	r.Calls[check.Hook][check.Unanswered] = 1
	r.ByHooks = 1
	r.Pruned = 1
	r.Faults = map[string]int{}
	for _, kind := range hubPlan.requiredFaults() {
		r.Faults[kind] = 1
	}
	return r
}

func TestWhatFailsARun(t *testing.T) {
	if err := passingReport().failure(hubPlan); err != nil {
		t.Fatal(err)
	}

	leak := &trend{Name: "memory", Samples: []float64{1, 2, 3, 4, 5}}
	for want, spoil := range map[string]func(*report){
		"guarantee 3":                      func(r *report) { r.Violations = []check.Violation{{Guarantee: check.Ordered}} },
		"coord logged: panic":              func(r *report) { r.Panics = []string{"panic: oops"} },
		"not flat: memory":                 func(r *report) { r.Trends = []*trend{leak} },
		`no "claim" was ever acknowledged`: func(r *report) { delete(r.Calls, check.Claim) },
		"no call failed for the full disk": func(r *report) { r.DiskFull = 0 },
		`no "link" was ever acknowledged`:  func(r *report) { delete(r.Calls, check.Link) },
		"no hook handed any mail over":     func(r *report) { r.ByHooks = 0 },
		"no hook was killed":               func(r *report) { delete(r.Calls[check.Hook], check.Unanswered) },
		"no prune took a message":          func(r *report) { r.Pruned = 0 },
		`no kills during "unlink"`:         func(r *report) { delete(r.Faults, `kills during "unlink"`) },
		"no slow links to the hub":         func(r *report) { delete(r.Faults, "slow links to the hub") },
	} {
		r := passingReport()
		spoil(r)
		if err := r.failure(hubPlan); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestASoakNeedsNoFullDisk(t *testing.T) {
	r := passingReport()
	r.DiskFull = 0
	if err := r.failure(plan{Soak: time.Minute}); err != nil {
		t.Error(err)
	}
}

func TestManyViolationsOfOneGuaranteeDoNotHideAnother(t *testing.T) {
	r := passingReport()
	for range 20 {
		r.Violations = append(r.Violations, check.Violation{Guarantee: check.Durable, What: "frequent"})
	}
	r.Violations = append(r.Violations, check.Violation{Guarantee: check.Truthful, What: "rare"})

	text := r.failure(plan{}).Error()
	if strings.Count(text, "frequent") != 5 || !strings.Contains(text, "rare") {
		t.Errorf("got %s", text)
	}
}
