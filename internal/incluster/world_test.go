package incluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/clock"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/localplane"
	"davit.dev/davit/internal/provider"
	"davit.dev/davit/test/sim/charts"
)

// The tests take turns on one control plane.
var (
	plane      *localplane.Plane
	kubeconfig string
)

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "incluster"))
	defer func() { _ = os.RemoveAll(dir) }()
	plane = must(localplane.Start(context.Background(), localplane.Config{Dir: dir, Programs: filepath.Dir(must(exec.LookPath("kube-apiserver")))}))
	defer plane.Close()
	admin := plane.Admin()
	kubeconfig = filepath.Join(dir, "kubeconfig")
	must(0, errors.Join(
		localplane.SyncPool(context.Background(), plane.Client(), localplane.Pool{Name: "general", Count: 1}),
		clientcmd.WriteToFile(clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: admin.Host, CertificateAuthorityData: admin.CAData}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {ClientCertificateData: admin.CertData, ClientKeyData: admin.KeyData}},
			Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
			CurrentContext: "test",
		}, kubeconfig),
	))
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is a cluster as a provider would present it, with a chart repository beside it.
type world struct {
	*testing.T
	spec     v1alpha1.ClusterSpec
	builtIn  []provider.Chart
	repo     *charts.Repository
	server   string
	secrets  map[string]string
	folder   fstest.MapFS
	config   *rest.Config
	health   v1alpha1.Health
	outputs  v1alpha1.Outputs
	status   v1alpha1.Observed
	progress bytes.Buffer
	events   []string

	mu       sync.Mutex
	used     bool
	requests []string
	// afterWrite is called once the API server has answered a write.
	afterWrite func()
}

func newWorld(t *testing.T) *world {
	w := &world{
		T: t, repo: charts.New(), config: plane.Admin(), health: v1alpha1.Ready, secrets: map[string]string{},
		outputs: v1alpha1.Outputs{ClusterName: "prod", Network: "vpc-1", Subnets: []string{"subnet-1", "subnet-2"}},
	}
	server := httptest.NewServer(w.repo)
	w.server = server.URL
	w.repo.Add("note", "1.0.0", noteChart)
	t.Setenv(mirrorVariable, charts.RegistryURL(server.URL))
	t.Cleanup(func() {
		defer server.Close()
		w.spec, w.builtIn, w.config, w.health, w.used, w.afterWrite = v1alpha1.ClusterSpec{}, nil, plane.Admin(), v1alpha1.Ready, true, nil
		w.check(w.run(context.Background(), w.mustPlan(provider.Apply)))
	})
	return w
}

// noteChart holds its values in a ConfigMap, and has another for each of its extras.
var noteChart = map[string]string{
	"values.yaml": "{text: default, extras: []}",
	"templates/note.yaml": `{{- range prepend .Values.extras .Release.Name }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ . | quote }}}
data: {values: {{ toJson (omit $.Values "extras") | quote }}}
{{- end }}`,
}

func (w *world) RESTConfig(context.Context) (*rest.Config, error) {
	config := rest.CopyConfig(w.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return watcher{w, next} })
	return config, nil
}

type watcher struct {
	*world
	next http.RoundTripper
}

func (w watcher) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.next.RoundTrip(request)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests = append(w.requests, request.Method+" "+request.URL.Path)
	if request.Method != http.MethodGet {
		if !w.used {
			w.Errorf("%s %s came before the cluster was marked as used", request.Method, request.URL.Path)
		}
		if w.afterWrite != nil {
			w.afterWrite()
		}
	}
	return response, err
}

func (w *world) Kubeconfig(context.Context, string) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	return nil, nil, errors.New("the user's kubeconfig was asked for")
}

func (w *world) Outputs() v1alpha1.Outputs { return w.outputs }

func (w *world) Used() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.used
}

func (w *world) Use(context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.used = true
	return nil
}

// takeRequests returns the requests to the API server since it was last called.
func (w *world) takeRequests() (requests []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	requests, w.requests = w.requests, nil
	return requests
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// want sets the spec. REPO stands for the repository's URL and OCI for the registry's.
func (w *world) want(format string, args ...any) {
	w.Helper()
	text := strings.NewReplacer("REPO", charts.RepositoryURL(w.server), "OCI", charts.RegistryURL(w.server)).Replace(fmt.Sprintf(format, args...))
	w.spec = v1alpha1.ClusterSpec{}
	w.check(yaml.UnmarshalStrict([]byte(text), &w.spec))
	w.check(w.cluster().Validate().Err())
}

func (w *world) cluster() *v1alpha1.Cluster {
	c := &v1alpha1.Cluster{Spec: w.spec}
	c.Name = "prod"
	return c
}

func (w *world) plan(goal provider.Goal) (*engine.Plan, error) {
	o := &provider.Observation{
		Graph: &engine.Graph{}, Status: v1alpha1.Observed{Health: w.health}, Serving: w.health == v1alpha1.Ready, Access: w, Charts: w.builtIn,
	}
	if goal == provider.Destroy {
		engine.Add(o.Graph, engine.Resource[noFields]{
			Key: engine.Key{Kind: engine.KindNodePool, Name: "general"}, Live: []engine.Live[noFields]{{}},
			Delete: func(engine.Live[noFields]) []engine.Task { return nil },
		})
	}
	request := Request{Cluster: w.cluster(), Goal: goal, Progress: &w.progress, Clock: clock.RealClock{}}
	request.Secrets = func(_ context.Context, ref v1alpha1.SecretRef) ([]byte, error) {
		if text, ok := w.secrets[ref.Env]; ok {
			return []byte(text), nil
		}
		return nil, fmt.Errorf("%s is not set", ref.Env)
	}
	if w.folder != nil {
		request.Folder = func(path string) (fs.FS, error) { return fs.Sub(w.folder, path) }
	}
	if err := Add(context.Background(), request, o); err != nil {
		return nil, err
	}
	w.status = o.Status
	return o.Graph.Plan(engine.Subject{}, func(*engine.Change) bool { return true })
}

func (w *world) mustPlan(goal provider.Goal) *engine.Plan {
	w.Helper()
	plan, err := w.plan(goal)
	w.check(err)
	return plan
}

func (w *world) run(ctx context.Context, plan *engine.Plan) error {
	w.events = nil
	return engine.NewRun(plan, clock.RealClock{}, func(e engine.Event) {
		if e.State == engine.Started || e.State == engine.Done {
			w.events = append(w.events, string(e.State)+" "+e.Name)
		}
	}).Drive(ctx)
}

// expect plans, and fails unless all is known and the changes read as given.
func (w *world) expect(want ...string) *engine.Plan {
	w.Helper()
	plan := w.mustPlan(provider.Apply)
	var got []string
	for _, change := range plan.Changes {
		got = append(got, change.Summary())
	}
	if !slices.Equal(got, want) || len(plan.Unknown) > 0 {
		w.Fatalf("the plan is %q with unknown %v, want %q", got, plan.Unknown, want)
	}
	return plan
}

// apply expects the changes, applies them, and expects no more. It returns the plan as JSON.
func (w *world) apply(want ...string) string {
	w.Helper()
	plan := w.expect(want...)
	w.check(w.run(w.Context(), plan))
	w.expect()
	return string(must(json.Marshal(plan)))
}

// inOrder fails unless the last run had these events in this order.
func (w *world) inOrder(events ...string) {
	w.Helper()
	if got := slices.DeleteFunc(slices.Clone(w.events), func(e string) bool { return !slices.Contains(events, e) }); !slices.Equal(got, events) {
		w.Errorf("the events are %q, want among them %q", w.events, events)
	}
}

// tool runs kubectl, helm or flux on the cluster, with input if the last argument is one that spans lines.
func (w *world) tool(program string, args ...string) string {
	w.Helper()
	cmd := exec.Command(program, args...)
	if last := args[len(args)-1]; strings.Contains(last, "\n") {
		cmd.Args[len(args)], cmd.Stdin = "-", strings.NewReader(last)
	}
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "HOME="+filepath.Dir(kubeconfig))
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output)
}

// get reads one field of an object, or "" if there is no such object.
func (w *world) get(namespace, object, field string) string {
	w.Helper()
	return w.tool("kubectl", "get", "-n", namespace, object, "--ignore-not-found", "-o", "jsonpath={"+field+"}")
}

func (w *world) equal(got, want string) {
	w.Helper()
	if got != want {
		w.Errorf("got %q, want %q", got, want)
	}
}

func (w *world) contains(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func (w *world) fails(err error, parts ...string) {
	w.Helper()
	if err == nil {
		w.Fatalf("no error, want one with %q", parts)
	}
	w.contains(err.Error(), parts...)
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("gave up waiting until %s", what)
		}
	}
}
