package ui

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"davit.dev/davit/internal/engine"
)

// frameInterval is also the most often that a burst of events redraws the screen.
const frameInterval = 100 * time.Millisecond

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// Progress shows steps as they run: on a terminal live, below those that have ended, and otherwise
// as one line for each event. It is safe for concurrent use.
type Progress struct {
	screen Screen
	clock  clock.WithTicker

	mu          sync.Mutex
	running     []runningStep
	done, total int
	// named is set when a run has several clusters, so that each line must say which it is about.
	named   bool
	started time.Time
	// drawn is the height of the live part, and pending what goes above it with the next frame.
	drawn   int
	pending strings.Builder
	live    bool
	partial string
}

type runningStep struct {
	engine.Event
	started time.Time
}

// NewProgress returns a display that shows nothing until it is written to or started.
func NewProgress(screen Screen, clk clock.WithTicker) *Progress {
	return &Progress{screen: screen, clock: clk}
}

// Start begins a run of about so many steps. Call stop when it is over.
func (p *Progress) Start(steps, clusters int) (stop func()) {
	p.update(func() {
		p.done, p.total, p.named, p.started, p.live = 0, steps, clusters > 1, p.clock.Now(), p.screen.Size != nil
	})
	ticker, stopping, stopped := p.clock.NewTicker(frameInterval), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-ticker.C():
				p.Above(func() {})
			case <-stopping:
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		close(stopping)
		<-stopped
		p.update(func() { p.live, p.running = false, nil })
	}
}

// update changes the state, and shows it unless the next frame will.
func (p *Progress) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if change(); !p.live {
		p.put(p.erase())
	}
}

// Above lets print write to the terminal without colliding with the live part.
func (p *Progress) Above(print func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.put(p.erase())
	print()
	p.put(p.frame())
}

func (p *Progress) put(text string) {
	if text != "" {
		// An apply goes on even if nobody can watch it.
		_, _ = io.WriteString(p.screen, text)
	}
}

// erase returns what replaces the live part by the lines that have waited to go above it.
func (p *Progress) erase() string {
	text := p.pending.String()
	if p.drawn > 0 {
		text = fmt.Sprintf("\r\x1b[%dA\x1b[J", p.drawn) + text
	}
	p.drawn = 0
	p.pending.Reset()
	return text
}

// frame returns the live part. No line may wrap or scroll off the screen, or erase would miscount.
func (p *Progress) frame() string {
	if !p.live {
		return ""
	}
	width, height := p.screen.Size()
	now := p.clock.Now()
	spin := spinner[int(now.Sub(p.started)/frameInterval)%len(spinner)]
	room := max(height-2, 0)
	shown := p.running[:min(len(p.running), room)]
	var lines []string
	for _, step := range shown {
		text := fmt.Sprintf("%c %6s  %s", spin, clockText(now.Sub(step.started)), p.title(step.Event))
		if step.State == engine.Waiting {
			text += ": waiting for " + step.Detail
		}
		lines = append(lines, truncate(Clean(text), width-1))
	}
	footer := fmt.Sprintf("%d of %s done, %s", p.done, Count(max(p.total, p.done+len(p.running)), "step"), clockText(now.Sub(p.started)))
	if more := len(p.running) - len(shown); more > 0 {
		footer += fmt.Sprintf(", %d more running", more)
	}
	lines = append(lines, p.screen.paint(faint, truncate(footer, width-1)))
	p.drawn = len(lines)
	return strings.Join(lines, "\n") + "\n"
}

func (p *Progress) title(event engine.Event) string {
	title := fmt.Sprintf("%s %s %s", event.Action, event.Kind, event.Name)
	if p.named {
		return event.Cluster + ": " + title
	}
	return title
}

// Event shows a step's new state.
func (p *Progress) Event(event engine.Event) {
	p.update(func() {
		if !p.live {
			p.pending.WriteString(Clean(eventLine(event)) + "\n")
			return
		}
		i := slices.IndexFunc(p.running, func(s runningStep) bool {
			return s.Cluster == event.Cluster && s.Key == event.Key && s.Action == event.Action
		})
		switch {
		case event.State == engine.Started || event.State == engine.Waiting && i < 0:
			p.running = append(p.running, runningStep{event, p.clock.Now().Add(-event.Elapsed)})
		case event.State == engine.Waiting:
			p.running[i].Event = event
		default:
			if i >= 0 {
				p.running = slices.Delete(p.running, i, i+1)
			}
			p.ended(event)
		}
	})
}

func (p *Progress) ended(event engine.Event) {
	page := p.screen.page()
	switch took := fmt.Sprintf(" %6s  ", Duration(event.Elapsed)); event.State {
	case engine.Done:
		p.done++
		page.line(green, "✓"+took, p.title(event))
	case engine.Failed:
		page.line(alarm, "✗"+took, p.title(event)+" failed")
	default:
		page.line(faint, "-         ", p.title(event)+" skipped")
	}
	p.pending.WriteString(page.text.String())
}

func eventLine(event engine.Event) string {
	line := fmt.Sprintf("%s: %s %s %s: ", event.Cluster, event.Action, event.Kind, event.Name)
	switch event.State {
	case engine.Waiting:
		return line + "waiting for " + event.Detail
	case engine.Done:
		return line + "done in " + Duration(event.Elapsed)
	case engine.Failed:
		return line + "failed after " + Duration(event.Elapsed) + ": " + event.Detail
	case engine.Skipped:
		return line + "skipped, because a step that it needs failed"
	}
	return line + string(event.State)
}

// Write shows whole lines of text, such as those of a download.
func (p *Progress) Write(data []byte) (int, error) {
	p.update(func() {
		text := p.partial + string(data)
		end := strings.LastIndexByte(text, '\n') + 1
		p.pending.WriteString(cleanLines(text[:end]))
		p.partial = text[end:]
	})
	return len(data), nil
}

// Duration spells a time that has passed, with tenths of a second while they matter.
func Duration(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return clockText(d)
}

func clockText(d time.Duration) string {
	switch seconds := int(d.Seconds()); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", seconds)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	}
}
