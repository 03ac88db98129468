// Package sim runs simulated clouds on loopback, for tests and for davit-sim.
// docs/simulator.md says what they enforce and where they differ from the real ones.
package sim

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"davit.dev/davit/test/sim/aws"
	"davit.dev/davit/test/sim/aws/eks"
	"davit.dev/davit/test/sim/aws/wire"
	"davit.dev/davit/test/sim/azure"
	"davit.dev/davit/test/sim/charts"
	"davit.dev/davit/test/sim/core"
	"davit.dev/davit/test/sim/google"
	"davit.dev/davit/test/sim/triton"
)

// The types that tests meet, so that they need no other import.
type (
	Options  = core.Options
	Call     = core.Call
	Failure  = core.Failure
	Resource = core.Resource
)

// What an Intercept hook may answer.
const (
	None        = core.None
	Denied      = core.Denied
	Throttled   = core.Throttled
	ServerError = core.ServerError
	LostReply   = core.LostReply
)

// AWSAccount is the id of the simulated account.
const AWSAccount = wire.Account

var (
	// AWSAdmin is the ARN of the caller that Env and AWSConfig give.
	AWSAdmin = wire.Admin.ARN
	// AWSDurations is the real duration of each slow operation, by its name.
	AWSDurations = wire.Durations
)

// Simulator is a set of running clouds. Options, the call log and hooks come from its Control.
type Simulator struct {
	*core.Control
	url    string
	mux    *http.ServeMux
	server *http.Server
	env    []string
	aws    *aws.Cloud
	azure  *azure.Cloud
	google *google.Cloud
	triton *triton.Cloud
}

// Start returns a simulator with empty clouds. The context bounds only the start; call Close to end it.
func Start(ctx context.Context, options Options) (*Simulator, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Simulator{Control: core.NewControl(options), url: "http://" + listener.Addr().String(), mux: http.NewServeMux()}
	if s.azure, err = azure.Start(s.Control); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if s.aws, err = aws.Start(ctx, s.Control); err != nil {
		return nil, errors.Join(err, listener.Close(), s.azure.Close())
	}
	if s.triton, err = triton.Start(s.Control, triton.Config{}); err != nil {
		s.aws.Close()
		return nil, errors.Join(err, listener.Close(), s.azure.Close())
	}
	s.env = append(s.azure.Env(), s.triton.Env()...)
	s.Mount("GET /calls", http.HandlerFunc(s.serveCalls), "DAVIT_SIM_URL="+s.url)
	repository := charts.New()
	s.Mount(charts.RepositoryPath, repository)
	s.Mount(charts.RegistryPath, repository, "DAVIT_CHART_MIRROR="+charts.RegistryURL(s.url))
	s.google = google.New(s.Control)
	s.Mount(google.Path, s.google, google.Env(s.url)...)
	s.Mount("/", s.aws, aws.Env(s.url)...)

	s.server = &http.Server{Handler: s.mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.server.Serve(listener) }() // It returns when Close is called.
	return s, nil
}

// Mount serves a handler under an http.ServeMux pattern of URL, and adds variables to Env.
func (s *Simulator) Mount(pattern string, handler http.Handler, env ...string) {
	s.mux.Handle(pattern, handler)
	s.env = append(s.env, env...)
}

func (s *Simulator) serveCalls(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(append([]Call{}, s.Calls()...)) // It fails only if the client has gone.
}

// URL is where the simulator listens.
func (s *Simulator) URL() string { return s.url }

// Env returns the variables that point clients at the simulator, as NAME=value.
func (s *Simulator) Env() []string { return slices.Clone(s.env) }

// Environ returns a whole environment for a client: base without the settings that could lead to
// a real cloud, and then Env.
func (s *Simulator) Environ(base []string) []string {
	kept := slices.DeleteFunc(slices.Clone(base), func(entry string) bool {
		return strings.HasPrefix(entry, "AWS_") || azure.IsSetting(entry) || google.IsSetting(entry)
	})
	return append(kept, s.env...)
}

// AWSConfig returns the configuration of an ordinary client, the same caller as Env gives.
func (s *Simulator) AWSConfig(region string) sdk.Config { return aws.Config(s.url, region) }

// AWSDoor returns a configuration for out-of-band changes and checks. Its calls are not logged
// and meet no hook, fault or page size, but obey the cloud's rules and the time scale.
func (s *Simulator) AWSDoor(region string) sdk.Config { return aws.Door(s.url, region) }

// AWS gives the machines of self-managed clusters, and lets a lab run them.
func (s *Simulator) AWS() *aws.Cloud { return s.aws }

// EKS gives the changes to a cluster that no client's call makes.
func (s *Simulator) EKS() *eks.Service { return s.aws.EKS() }

// Google gives the calls and changes on Google Cloud that no client makes.
func (s *Simulator) Google() *google.Cloud { return s.google }

// Azure gives the calls and changes on Azure that no client makes.
func (s *Simulator) Azure() *azure.Cloud { return s.azure }

// Triton gives the calls and changes on Triton that no client makes.
func (s *Simulator) Triton() *triton.Cloud { return s.triton }

// Inventory returns everything that clients have made and not removed, sorted.
func (s *Simulator) Inventory() ([]Resource, error) {
	found, err := s.aws.Inventory()
	found = append(found, s.azure.Inventory()...)
	found = append(found, s.google.Inventory()...)
	found = append(found, s.triton.Inventory()...)
	slices.SortFunc(found, func(a, b Resource) int { return strings.Compare(a.String(), b.String()) })
	return found, err
}

// Reset empties the clouds and the call log, removes the hooks and restarts the series of faults.
// The options stay.
func (s *Simulator) Reset() error {
	s.AfterWrite(nil)
	s.Intercept(nil)
	s.google.Reset()
	s.azure.Reset()
	s.triton.Reset()
	err := s.aws.Reset()
	s.SetOptions(s.Options())
	s.ResetCalls()
	return err
}

// Close stops serving, and returns once every process of the simulator has ended.
func (s *Simulator) Close() error {
	err := errors.Join(s.server.Close(), s.azure.Close())
	s.aws.Close()
	s.triton.Close()
	s.google.Reset()
	return err
}
