package localplane

import (
	"fmt"
	"os/exec"
	"runtime"
)

// startChild runs a Kubernetes program until stop is called or this process dies, and calls died when it ends.
func startChild(cfg Config, program string, args []string, died func(error)) (stop func(), err error) {
	log, err := createLog(cfg.Dir, program)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(pathIn(cfg.Programs, program), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = cfg.Dir, log, log

	started, ended := make(chan error), make(chan struct{})
	go func() {
		defer close(ended)
		// Linux ties the parent-death signal to the thread that forked, so that thread has to outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		release, err := startTied(cmd)
		started <- err
		if err != nil {
			return
		}
		_ = cmd.Wait()
		release()
		died(fmt.Errorf("%s ended (%s): %s; its log is %s", program, cmd.ProcessState, LastLine(log.Name()), log.Name()))
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", program, err)
	}
	// All state is in etcd, and a graceful API server would wait up to a minute for its watchers.
	return func() {
		_ = cmd.Process.Kill()
		<-ended
	}, nil
}
