package main

import (
	"fmt"

	"davit.dev/davit/test/sim/core"
)

// offline measures the commands that reach no cloud.
func (b *bench) offline() error {
	kubectl, err := core.FindTool("kubectl")
	if err != nil {
		return err
	}
	ours, err := b.median(21, b.davit, "version")
	if err != nil {
		return err
	}
	theirs, err := b.median(21, kubectl, "version", "--client")
	if err != nil {
		return err
	}
	b.table.add("version beside kubectl version --client", "s", ours.Wall.Seconds(), theirs.Wall.Seconds(), target{atMost: 1})
	for _, size := range []struct {
		n      int
		budget float64
	}{{1, 0.1}, {1000, 1}} {
		file, err := clouds[0].file(b, size.n)
		if err != nil {
			return err
		}
		used, err := b.median(7, b.davit, "validate", "-f", file)
		if err != nil {
			return err
		}
		b.table.add(fmt.Sprintf("validate of %d beside its budget", size.n), "s", used.Wall.Seconds(), size.budget, target{atMost: 1})
	}
	return nil
}
