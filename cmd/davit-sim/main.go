// Command davit-sim runs a command against simulated clouds.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"davit.dev/davit/test/sim"
)

const usage = `Usage: davit-sim [--page-size N] [--faults SEED] [--time-scale F] -- COMMAND...

Starts simulated clouds on loopback, runs COMMAND with the environment that points
Davit and Terraform at them, and exits with COMMAND's code.

  --page-size N    return at most N items in each page of a list
  --faults SEED    inject throttling, errors, lost replies and stale reads; 0 means none
  --time-scale F   let slow operations take F times their real duration; 0 means no time
`

// The codes of env(1) and the shells, which keep the simulator's own failures apart from the command's.
const (
	exitSimulator = 125
	exitNotRun    = 127
	exitSignal    = 128
)

func main() {
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	options, command, err := parse(args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Print(usage)
		return 0
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "davit-sim: %v\n\n%s", err, usage)
		return exitSimulator
	}

	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	simulator, err := sim.Start(context.Background(), options)
	if err != nil {
		return fail(err, exitSimulator)
	}
	code := supervise(command, simulator.Environ(os.Environ()), signals)
	if err := simulator.Close(); err != nil {
		return fail(err, exitSimulator)
	}
	return code
}

func fail(err error, code int) int {
	fmt.Fprintln(os.Stderr, "davit-sim:", err)
	return code
}

func parse(args []string) (options sim.Options, command []string, err error) {
	flags := flag.NewFlagSet("davit-sim", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.IntVar(&options.PageSize, "page-size", 0, "")
	flags.Int64Var(&options.FaultSeed, "faults", 0, "")
	flags.Float64Var(&options.TimeScale, "time-scale", 0, "")
	switch err = flags.Parse(args); {
	case err != nil:
	case options.PageSize < 0:
		err = errors.New("--page-size cannot be negative")
	case options.TimeScale < 0 || math.IsNaN(options.TimeScale) || math.IsInf(options.TimeScale, 0):
		err = errors.New("--time-scale must be a finite number, zero or more")
	case flags.NArg() == 0:
		err = errors.New("no command to run")
	}
	return options, flags.Args(), err
}

// supervise runs the command, passes signals on to it and returns its exit code.
func supervise(command, env []string, signals <-chan os.Signal) int {
	select {
	case early := <-signals:
		return exitSignal + int(early.(syscall.Signal))
	default:
	}
	child := exec.Command(command[0], command[1:]...)
	child.Env, child.Stdin, child.Stdout, child.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	if err := child.Start(); err != nil {
		return fail(err, exitNotRun)
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case received := <-signals:
			// A terminal has already sent Ctrl-C to the command, and many programs take a second one as "stop now".
			if received != syscall.SIGINT || !inForeground() {
				_ = child.Process.Signal(received) // It fails only if the command has just ended.
			}
		case err := <-ended:
			if child.ProcessState == nil {
				return fail(err, exitSimulator)
			}
			if status, ok := child.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return exitSignal + int(status.Signal())
			}
			return child.ProcessState.ExitCode()
		}
	}
}
