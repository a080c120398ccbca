package build

import "testing"

// A change to coord that a plant no longer fits fails here, not in the next long run.
func TestEachGuaranteeHasAPlantThatFits(t *testing.T) {
	t.Chdir("../../..")
	plants := Plants()
	if len(plants) != 5 {
		t.Errorf("there are %d plants, want 5", len(plants))
	}
	for i, plant := range plants {
		if _, err := plant.apply(); err != nil || int(plant.Breaks) != i+1 {
			t.Errorf("plant %d, for %s: %v", i+1, plant.Breaks, err)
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
