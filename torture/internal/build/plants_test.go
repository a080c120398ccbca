package build

import (
	"testing"

	"github.com/agentcoord/coord/torture/internal/check"
)

// A change to coord that a plant no longer fits fails here, not in the next long run.
func TestEachGuaranteeHasAPlantThatFits(t *testing.T) {
	t.Chdir("../../..")
	planted := map[check.Guarantee]bool{}
	for _, plant := range Plants() {
		planted[plant.Breaks] = true
		if _, err := plant.apply(); err != nil {
			t.Errorf("%s: %v", plant.Fault, err)
		}
	}
	for g := check.Durable; g <= check.Whole; g++ {
		if !planted[g] {
			t.Errorf("%s has no plant", g)
		}
	}
}

func TestAnEditThatDoesNotFitFails(t *testing.T) {
	for _, old := range []string{"no such text", "return"} {
		if _, err := (Edit{File: "build.go", Old: old}).apply(); err == nil {
			t.Errorf("an edit of %q was applied", old)
		}
	}
}
