// Package moto runs moto_server and calls it.
package moto

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"davit.dev/davit/test/sim/aws/wire"
	"davit.dev/davit/test/sim/core"
)

// Server is a running moto_server. It is safe for concurrent use.
type Server struct {
	process *exec.Cmd
	drained chan struct{}
	url     string
	client  *http.Client

	// moto is threaded but does not lock its state, so it gets one call at a time.
	calling sync.Mutex
	journal journal

	caching sync.Mutex
	cache   map[string]map[string]*wire.Node
}

var listening = regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)`)

// Start returns once moto listens on a free loopback port. The context bounds only that wait.
func Start(ctx context.Context) (*Server, error) {
	program, err := core.FindTool("moto_server")
	if err != nil {
		return nil, err
	}
	process := exec.Command(program, "--host", "127.0.0.1", "--port", "0")
	process.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "AWS_") || strings.HasPrefix(entry, "MOTO_")
	}), "MOTO_IAM_LOAD_MANAGED_POLICIES=true", "AWS_EC2_METADATA_DISABLED=true", "PYTHONUNBUFFERED=1")
	process.SysProcAttr = childAttributes()
	log, err := process.StderrPipe()
	if err != nil {
		return nil, err
	}
	s := &Server{
		process: process,
		drained: make(chan struct{}),
		client:  &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}},
		cache:   map[string]map[string]*wire.Node{},
	}

	started, address := make(chan error), make(chan string, 1)
	var said strings.Builder
	go func() {
		// Linux ends the child with the thread that started it, so that thread is kept until moto has ended.
		runtime.LockOSThread()
		defer close(s.drained)
		err := process.Start()
		if started <- err; err != nil {
			return
		}
		for lines := bufio.NewScanner(log); lines.Scan(); said.WriteString(lines.Text() + "\n") {
			if match := listening.FindStringSubmatch(lines.Text()); match != nil {
				address <- match[1]
				break
			}
		}
		_, _ = io.Copy(io.Discard, log) // moto logs every request, and would block on a full pipe.
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start moto: %w", err)
	}
	select {
	case s.url = <-address:
		return s, nil
	case <-s.drained:
		s.Close()
		return nil, fmt.Errorf("moto ended before it listened:\n%s", said.String())
	case <-ctx.Done():
		s.Close()
		return nil, fmt.Errorf("start moto: %w", ctx.Err())
	}
}

// Close ends the process and waits for it.
func (s *Server) Close() {
	_ = s.process.Process.Kill() // It fails only if moto has already ended.
	<-s.drained
	_ = s.process.Wait() // It reports the kill.
}

// URL is where moto listens, for a client that should meet it with no front.
func (s *Server) URL() string { return s.url }
