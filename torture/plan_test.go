package main

import (
	"testing"
	"time"

	"github.com/agentcoord/coord/torture/internal/rig"
)

func TestARunsNameDecidesItsPlan(t *testing.T) {
	flags := plan{Kills: 70, Soak: time.Hour}
	for _, want := range []plan{
		{Name: "local", Kills: 70, Evidence: ".cache/torture/local", Options: rig.Options{Fillable: true}},
		{Name: "hub", Kills: 70, Evidence: ".cache/torture/hub", Options: rig.Options{Fillable: true, Hub: true}},
		{Name: "plants", Kills: plantKills, Options: rig.Options{Fillable: true}},
		{Name: "soak", Kills: 70, Soak: time.Hour, Evidence: ".cache/torture/soak"},
		{Name: "soak-hub", Kills: 70, Soak: time.Hour, Evidence: ".cache/torture/soak-hub", Options: rig.Options{Hub: true}},
	} {
		if got := flags.forRun(want.Name); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestArgumentsAreChecked(t *testing.T) {
	for name, test := range map[string]struct {
		plan  plan
		runs  []string
		valid bool
	}{
		"the shortest run": {plan{Kills: 1, Soak: time.Minute}, []string{"local", "soak-hub"}, true},
		"no run":           {plan{Kills: 1, Soak: time.Minute}, nil, false},
		"an unknown run":   {plan{Kills: 1, Soak: time.Minute}, []string{"local", "-seed"}, false},
		"no kills":         {plan{Soak: time.Minute}, []string{"local"}, false},
		"a short soak":     {plan{Kills: 1, Soak: time.Second}, []string{"soak"}, false},
	} {
		if err := checkArguments(test.plan, test.runs); (err == nil) != test.valid {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
