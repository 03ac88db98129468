package local

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"davit.dev/davit/test/conformance"
	"davit.dev/davit/test/sim/core"
)

// home is the local provider's cloud: a folder. It has no calls, so a write is a change of a lease, a cluster's folder
// or its record, seen by looking every millisecond. A kill therefore lands a moment after the write.
type home struct {
	path, programs string

	mu    sync.Mutex
	files map[string]string
	calls []core.Call
	hook  func(core.Call)
}

func newHome(tb testing.TB) conformance.Cloud {
	program, err := core.FindTool("kube-apiserver")
	if err != nil {
		tb.Fatal(err)
	}
	h := &home{path: tb.TempDir(), programs: filepath.Dir(program)}
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for ; tb.Context().Err() == nil; time.Sleep(time.Millisecond) {
			h.notify()
		}
	})
	tb.Cleanup(func() {
		watcher.Wait()
		// A cluster's process ends when its record goes.
		records, _ := filepath.Glob(filepath.Join(h.path, "*", "cluster.json"))
		for _, record := range records {
			_ = os.Remove(record)
		}
		for start := time.Now(); h.processes() > 0 && time.Since(start) < time.Minute; {
			time.Sleep(50 * time.Millisecond)
		}
	})
	return h
}

func (h *home) Env() []string {
	return []string{"DAVIT_HOME=" + h.path, "DAVIT_KUBERNETES_BIN=" + h.programs}
}

// read returns each entry of the home with its text, which for a folder is its record's.
func (h *home) read() map[string]string {
	files := map[string]string{}
	entries, _ := os.ReadDir(h.path)
	for _, entry := range entries {
		path := filepath.Join(h.path, entry.Name())
		if entry.IsDir() {
			text, _ := os.ReadFile(filepath.Join(path, "cluster.json"))
			files[entry.Name()] = string(text)
		} else {
			files[entry.Name()] = "file"
		}
	}
	return files
}

// look logs and returns what has changed since the last look. The caller holds the lock.
func (h *home) look() (writes []core.Call) {
	now := h.read()
	names := slices.Concat(slices.Collect(maps.Keys(now)), slices.Collect(maps.Keys(h.files)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		before, was := h.files[name]
		if after, is := now[name]; was != is || before != after {
			writes = append(writes, core.Call{Service: "local", Operation: name, Write: true})
		}
	}
	h.files, h.calls = now, append(h.calls, writes...)
	return writes
}

func (h *home) notify() {
	h.mu.Lock()
	writes, hook := h.look(), h.hook
	h.mu.Unlock()
	for _, write := range writes {
		if hook != nil {
			hook(write)
		}
	}
}

func (h *home) caughtUp(do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.look()
	do()
}

func (h *home) Calls() (calls []core.Call) {
	h.caughtUp(func() { calls = slices.Clone(h.calls) })
	return calls
}

func (h *home) ResetCalls()                          { h.caughtUp(func() { h.calls = nil }) }
func (h *home) AfterWrite(hook func(core.Call))      { h.caughtUp(func() { h.hook = hook }) }
func (*home) Intercept(func(core.Call) core.Failure) {}
func (*home) SetOptions(core.Options)                {}

func (h *home) processes() int {
	all, _ := exec.Command("ps", "-A", "-ww", "-o", "args").Output()
	return strings.Count(string(all), "local-serve "+h.path)
}

func (h *home) Inventory() ([]core.Resource, error) {
	var found []core.Resource
	files := h.read()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		kind, _, _ := strings.Cut(name, "-")
		found = append(found, core.Resource{Kind: kind, ID: name})
		var record struct{ Pools []struct{ Name string } }
		_ = json.Unmarshal([]byte(files[name]), &record) // What has no record has no pools.
		for _, pool := range record.Pools {
			found = append(found, core.Resource{Kind: "pool", ID: name, Name: pool.Name})
		}
	}
	return found, nil
}
