package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"davit.dev/davit/test/sim"
)

// roleVariable makes the test binary act as davit-sim.
const roleVariable = "DAVIT_SIM_TEST_AS_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(roleVariable) != "" {
		main()
	}
	os.Exit(m.Run())
}

func davitSim(args ...string) *exec.Cmd {
	command := exec.Command(os.Args[0], args...)
	command.Env = append(os.Environ(), roleVariable+"=1", "AWS_PROFILE=production", "AWS_SESSION_TOKEN=real", "AWS_ENDPOINT_URL_EKS=https://eks.invalid")
	return command
}

func TestFlagsBecomeOptions(t *testing.T) {
	options, command, err := parse(strings.Fields("--page-size 1 --faults 7 --time-scale 0.01 -- davit plan --page-size"))
	if want := (sim.Options{PageSize: 1, FaultSeed: 7, TimeScale: 0.01}); err != nil || options != want || len(command) != 3 {
		t.Errorf("got %+v, %q, %v", options, command, err)
	}
	for _, bad := range []string{"", "--page-size -1 -- true", "--time-scale NaN -- true", "--faults many -- true"} {
		if _, _, err := parse(strings.Fields(bad)); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestTheCommandGetsACleanEnvironmentAndGivesTheExitCode(t *testing.T) {
	command := davitSim("--", "sh", "-c", "env; exit 3")
	output, _ := command.Output() // The exit code is checked next.
	if code := command.ProcessState.ExitCode(); code != 3 {
		t.Errorf("exit code %d, want 3", code)
	}
	for _, want := range []string{"AWS_ENDPOINT_URL=http://127.0.0.1:", "DAVIT_SIM_URL=http://127.0.0.1:", "AWS_ACCESS_KEY_ID=", "AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull} {
		if !strings.Contains(string(output), want) {
			t.Errorf("the environment lacks %s", want)
		}
	}
	for _, leaked := range []string{"AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_EKS"} {
		if strings.Contains(string(output), leaked) {
			t.Errorf("%s reached the command", leaked)
		}
	}
}

func TestAMissingCommandIsReported(t *testing.T) {
	command := davitSim("--", "no-such-program")
	output, _ := command.CombinedOutput() // The exit code is checked next.
	if code := command.ProcessState.ExitCode(); code != exitNotRun || !strings.Contains(string(output), "no-such-program") {
		t.Errorf("exit code %d and %q", code, output)
	}
}

func children(t *testing.T, parent int) []int {
	t.Helper()
	output, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=").Output()
	if err != nil {
		t.Fatal(err)
	}
	var pids []int
	for line := range strings.Lines(string(output)) {
		var pid, ppid int
		if _, err := fmt.Sscan(line, &pid, &ppid); err == nil && ppid == parent {
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestASignalReachesTheCommandAndNoProcessIsLeft(t *testing.T) {
	command := davitSim("--", "sh", "-c", `echo "$DAVIT_SIM_URL"; exec sleep 600`)
	stdout, err := command.StdoutPipe()
	if err := errors.Join(err, command.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Process.Signal(syscall.SIGTERM) })
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.Get(strings.TrimSpace(url) + "/calls")
	if err != nil {
		t.Fatal(err)
	}
	calls, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil || string(calls) != "[]\n" {
		t.Errorf("calls: %q, %v", calls, err)
	}
	started := children(t, command.Process.Pid)
	if len(started) != 2 {
		t.Errorf("children %v, want moto and the command", started)
	}

	if err := command.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	_ = command.Wait() // The exit code is checked next.
	if code := command.ProcessState.ExitCode(); code != exitSignal+int(syscall.SIGTERM) {
		t.Errorf("exit code %d, want that of SIGTERM", code)
	}
	for _, pid := range started {
		if syscall.Kill(pid, 0) == nil {
			t.Errorf("process %d is still there", pid)
		}
	}
}
