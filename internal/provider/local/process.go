package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"time"

	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/localplane"
)

// ServeCommand is the hidden command with which the provider starts its own program. It takes the folder for Serve.
const ServeCommand = "local-serve"

// state is what a cluster's process is doing.
type state string

const (
	stopped state = "stopped"
	// starting also covers a process that is about to end for an upgrade.
	starting state = "starting"
	running  state = "running"
)

const (
	startLimit = 5 * time.Minute
	stopLimit  = 30 * time.Second
	// portPatience lets the API server of a process that has just crashed die, and give up its port.
	portPatience = 2 * time.Second
	// launches allows for losing a port to another process between choosing and binding it.
	launches = 3
)

func (f *folder) state(r *record) (state, error) {
	if ready, err := locked(f.file(readyFile(r.Version))); ready || err != nil {
		return running, err
	}
	if alive, err := locked(f.path); alive || err != nil {
		return starting, err
	}
	return stopped, nil
}

// start returns a task that ends when the cluster runs the version in its record.
func (f *folder) start() engine.Task {
	var (
		ended     <-chan struct{}
		launched  int
		portTaken time.Time
	)
	waiting := func(reason string) error {
		return engine.RetryFor(startLimit, reason, fmt.Errorf("the control plane does not start; see the logs in %s", f.path))
	}
	return func(context.Context) error {
		r, err := f.mustLoad()
		if err != nil {
			return err
		}
		state, err := f.state(r)
		if err != nil || state == running {
			return err
		}
		if state == starting || launched > 0 && !closed(ended) {
			return waiting("the control plane to start")
		}
		free := r.Port != 0 && localplane.PortIsFree(r.Port)
		if launched == launches || launched > 0 && free {
			return fmt.Errorf("the control plane did not start: %s", localplane.LastLine(f.file(serveLog)))
		}
		if !free {
			if portTaken.IsZero() {
				portTaken = time.Now()
			}
			if r.Port != 0 && time.Since(portTaken) < portPatience {
				return waiting(fmt.Sprintf("port %d", r.Port))
			}
			port, err := localplane.FreePort()
			if err != nil {
				return err
			}
			if err := f.edit(func(r *record) { r.Port = port }); err != nil {
				return err
			}
		}
		if ended, err = f.launch(); err != nil {
			return fmt.Errorf("starting the cluster's process: %w", err)
		}
		launched++
		return waiting("the control plane to start")
	}
}

// launch starts the cluster's process so that it outlives this one, and holds neither its terminal nor its pipes.
func (f *folder) launch() (ended <-chan struct{}, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(f.file(serveLog), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(self, ServeCommand, f.path)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = f.path, log, log, detached()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(done)
	}()
	return done, nil
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// destroy is a task that ends the cluster's process and removes its folder.
func (f *folder) destroy(context.Context) error {
	r, err := f.load()
	if err == nil && r != nil && !r.Deleting {
		err = f.edit(func(r *record) { r.Deleting = true })
	}
	if err != nil {
		return err
	}
	// The lock is free once the process has seen its children end, and holding it keeps a late starter out.
	lock := lockOn(f.path)
	defer func() { _ = lock.Close() }()
	switch free, err := lock.TryLock(); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !free:
		return engine.RetryFor(stopLimit, "the control plane to stop",
			fmt.Errorf("the process \"davit %s %s\" does not end; kill it, and destroy again", ServeCommand, f.path))
	}
	return f.remove()
}
