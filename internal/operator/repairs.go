package operator

import "davit.dev/davit/internal/engine"

// repairLimit is how often the same change is made, with no check between that finds the cluster in order, before the
// operator stops fighting whatever undoes it.
const repairLimit = 3

// repairs counts how often each change has been made.
type repairs map[string]int

func (r repairs) count(plan *engine.Plan) {
	for _, change := range plan.Changes {
		r[change.Summary()]++
	}
}

// giveUp marks the changes that were just made and are still needed.
func (r repairs) giveUp(left *engine.Plan) {
	for _, change := range left.Changes {
		if r[change.Summary()] > 0 {
			r[change.Summary()] = repairLimit
		}
	}
}

func (r repairs) recurring(plan *engine.Plan) []*engine.Change {
	var found []*engine.Change
	for _, change := range plan.Changes {
		if r[change.Summary()] >= repairLimit {
			found = append(found, change)
		}
	}
	return found
}
