package ui

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"

	"davit.dev/davit/internal/engine"
)

func event(name string, state engine.State, detail string) engine.Event {
	return engine.Event{Cluster: "prod", Action: engine.Create, Key: engine.Key{Kind: "Subnet", Name: name}, State: state, Detail: detail, Elapsed: 1500 * time.Millisecond}
}

var eraseLines = regexp.MustCompile(`\r\x1b\[(\d+)A\x1b\[J`)

// visible replays output as a terminal would.
func visible(output string) (lines []string) {
	erased := eraseLines.FindAllStringSubmatch(output, -1)
	for i, part := range eraseLines.Split(output, -1) {
		for line := range strings.Lines(part) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
		if i < len(erased) {
			n, _ := strconv.Atoi(erased[i][1])
			lines = lines[:len(lines)-n]
		}
	}
	return lines
}

func TestLiveProgressFitsTheScreenAndLeavesOnlyWhatEnded(t *testing.T) {
	var out strings.Builder
	fake := clocktesting.NewFakeClock(time.Now())
	progress := NewProgress(Screen{Writer: &out, Size: func() (int, int) { return 50, 4 }}, fake)
	stop := progress.Start(9, 1)
	for i := range 5 {
		progress.Event(event(strconv.Itoa(i), engine.Started, ""))
	}
	progress.Above(func() {})
	progress.Event(event("0", engine.Done, ""))
	progress.Event(event("1", engine.Waiting, "something with a very long name"))
	fmt.Fprint(progress, "a \x1bline\nunfinished")
	fake.Step(65 * time.Second)
	progress.Above(func() {})
	var got string
	progress.update(func() { got = strings.Join(visible(out.String()), "\n") })
	ended := "✓   1.5s  create Subnet 0\na \\x1bline"
	if want := ended + `
⠋  1m06s  create Subnet 1: waiting for something…
⠋  1m06s  create Subnet 2
1 of 9 steps done, 1m05s, 2 more running`; got != want {
		t.Errorf("while running:\n%s", got)
	}
	stop()
	if got := strings.Join(visible(out.String()), "\n"); got != ended {
		t.Errorf("afterwards:\n%s", got)
	}
}

func TestWithoutATerminalEachEventIsOneLine(t *testing.T) {
	var out strings.Builder
	progress := NewProgress(NewScreen(&out), clock.RealClock{})
	stop := progress.Start(2, 1)
	progress.Event(event("a", engine.Started, ""))
	progress.Event(event("a", engine.Waiting, "its zone"))
	progress.Event(event("a", engine.Failed, "one\ntwo"))
	progress.Event(event("b", engine.Skipped, ""))
	stop()
	if want := `prod: create Subnet a: started
prod: create Subnet a: waiting for its zone
prod: create Subnet a: failed after 1.5s: one\ntwo
prod: create Subnet b: skipped, because a step that it needs failed
`; out.String() != want {
		t.Errorf("got\n%s", &out)
	}
}
