package build

import (
	"slices"
	"testing"

	"github.com/agentcoord/coord/torture/internal/check/landcheck"
)

func TestEachGuaranteeOfTheFleetHasAPlantThatFits(t *testing.T) {
	t.Chdir("../../..")
	var broken []landcheck.Guarantee
	for _, plant := range FleetPlants() {
		broken = append(broken, plant.Breaks)
		if _, err := plant.apply(); err != nil {
			t.Errorf("the plant for %q: %v", plant.Breaks, err)
		}
	}
	want := []landcheck.Guarantee{landcheck.Reachable, landcheck.Once, landcheck.Green, landcheck.Untouched}
	if !slices.Equal(broken, want) {
		t.Errorf("the plants break %q, want %q", broken, want)
	}
}
