package conformance

import (
	"math/rand/v2"
	"slices"

	"davit.dev/davit/test/sim/core"
)

const historyLength = 4

// history takes a cluster through edits, changes behind its back, faults and kills, all drawn from the seed.
// Whatever came before, one apply has to end at the last file's cluster.
func (r *trial) history(seed int64) {
	dice := rand.New(rand.NewPCG(uint64(seed), 0))
	edits := slices.Concat([]Edit{relabel, retaint, replacePool, r.p.grow(), r.p.togglePool()}, r.p.Edits)
	events := slices.Concat(r.p.Moves, r.p.Drifts)
	r.Cloud.SetOptions(core.Options{FaultSeed: seed, PageSize: dice.IntN(3)})
	r.standing()
	for settled, round := true, 0; round < historyLength; round++ {
		if settled && len(events) > 0 && dice.IntN(3) > 0 {
			event := events[dice.IntN(len(events))]
			r.Logf("out of band: %s", event.Name)
			event.Do(r.World)
		}
		for range 1 + dice.IntN(3) {
			edit := edits[dice.IntN(len(edits))]
			r.Logf("edit: %s", edit.Name)
			r.edit(edit)
		}
		if settled = dice.IntN(2) == 0; settled {
			r.Log("apply")
			r.apply()
		} else {
			n := 1 + dice.IntN(6)
			r.Logf("apply, killed after write %d", n)
			r.KillAfter(nth(n), applyAll...)
		}
	}
	r.apply()
	r.WritesNothing("an apply after the last", func() { r.Expect(0, applyAll...) })
	r.absent()
}
