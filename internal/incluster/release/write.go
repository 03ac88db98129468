package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/action"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/kube"
	helmrelease "helm.sh/helm/v4/pkg/release"
	"helm.sh/helm/v4/pkg/release/common"
	v1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/resource"

	"davit.dev/davit/internal/incluster/kubeapi"
	"davit.dev/davit/internal/mark"
)

// maxHistory is the default of Helm's command.
const maxHistory = 10

// Spec is a wanted release.
type Spec struct {
	ID
	Origin
	Chart  *chart.Chart
	Values map[string]any
	// SecretPaths are the values that came from secrets.
	SecretPaths []string
	Rank        int
	Wait        bool
	Timeout     time.Duration
}

// Apply installs or upgrades a release, from whatever state it is in. It blocks while hooks run and while it waits.
// The caller holds the cluster's lease, so a pending revision is that of an apply that died.
func Apply(ctx context.Context, api *kubeapi.API, spec Spec) error {
	cfg, err := configure(ctx, api, spec.Namespace, nil)
	if err != nil {
		return err
	}
	history, err := ownHistory(cfg, spec.ID)
	if err != nil {
		return err
	}
	if len(history) > 0 && history[0].Info.Status == common.StatusUninstalling {
		if err := Uninstall(ctx, api, spec.ID, spec.Timeout, nil); err != nil {
			return err
		}
		history = nil
	}
	if len(history) > 0 && history[0].Info.Status.IsPending() {
		history[0].SetStatus(common.StatusFailed, "Interrupted")
		if err := cfg.Releases.Update(history[0]); err != nil {
			return err
		}
	}
	failed := history
	if i := slices.IndexFunc(history, func(r *v1.Release) bool { return r.Info.Status != common.StatusFailed }); i >= 0 {
		failed = history[:i]
	}
	// Helm limits the history only on upgrades, but an install that keeps failing adds to it too.
	cfg.Releases.Driver, cfg.Releases.MaxHistory = &recorder{cfg.Releases.Driver, cfg.KubeClient, spec.Origin}, maxHistory
	var result helmrelease.Releaser
	// A release that never was deployed is installed again, not upgraded, so that its CRDs and install hooks have their turn.
	if len(failed) == len(history) || removed(history[len(failed)].Info.Status) {
		result, err = install(ctx, api, cfg, spec)
	} else {
		result, err = upgrade(ctx, cfg, spec, history[0])
	}
	if err != nil {
		return err
	}
	return removeStrays(cfg.KubeClient, failed, result.(*v1.Release))
}

// ownHistory returns a release's revisions, the latest first, unless it is foreign.
func ownHistory(cfg *action.Configuration, id ID) ([]*v1.Release, error) {
	stored, err := cfg.Releases.History(id.Name)
	if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, err
	}
	history := make([]*v1.Release, len(stored))
	for i, revision := range stored {
		history[i] = revision.(*v1.Release)
	}
	slices.SortFunc(history, func(a, b *v1.Release) int { return b.Version - a.Version })
	if len(history) > 0 && history[0].Labels[labelFormat] == "" && !isExported(history[0].Info.Description) {
		return nil, &ForeignError{id}
	}
	return history, nil
}

func (s Spec) labels() map[string]string {
	labels := map[string]string{labelFormat: mark.Format, labelRank: strconv.Itoa(s.Rank)}
	for _, path := range s.SecretPaths {
		labels[secretLabel(path)] = "true"
	}
	return labels
}

func (s Spec) strategy() kube.WaitStrategy {
	if s.Wait {
		return kube.StatusWatcherStrategy
	}
	return kube.HookOnlyStrategy
}

func install(ctx context.Context, api *kubeapi.API, cfg *action.Configuration, spec Spec) (helmrelease.Releaser, error) {
	// Helm's own way would relabel a namespace that exists.
	namespaces := api.CoreV1().Namespaces()
	_, err := namespaces.Get(ctx, spec.Namespace, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: spec.Namespace}}, metav1.CreateOptions{})
	}
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	run := action.NewInstall(cfg)
	run.ReleaseName, run.Namespace, run.Labels = spec.Name, spec.Namespace, spec.labels()
	run.WaitStrategy, run.WaitOptions, run.Timeout = spec.strategy(), []kube.WaitOption{kube.WithWaitContext(ctx)}, spec.Timeout
	run.Replace, run.ForceConflicts = true, true
	// Given a context that ends, Helm returns while its goroutine still writes. The gate ends both.
	return run.Run(spec.Chart, spec.Values)
}

func upgrade(ctx context.Context, cfg *action.Configuration, spec Spec, latest *v1.Release) (helmrelease.Releaser, error) {
	run := action.NewUpgrade(cfg)
	run.Namespace, run.Labels = spec.Namespace, spec.labels()
	for label := range latest.Labels {
		if strings.HasPrefix(label, labelSecret) && run.Labels[label] == "" {
			run.Labels[label] = "null" // Helm's way to remove one
		}
	}
	run.WaitStrategy, run.WaitOptions, run.Timeout = spec.strategy(), []kube.WaitOption{kube.WithWaitContext(ctx)}, spec.Timeout
	run.ServerSideApply, run.ForceConflicts, run.ResetValues, run.MaxHistory = "true", true, true, maxHistory
	if err := createNewCRDs(ctx, cfg, spec); err != nil {
		return nil, err
	}
	return run.Run(spec.Name, spec.Chart, spec.Values)
}

// createNewCRDs makes the CRDs of a chart's crds folder that the cluster lacks. Helm does so only on installation,
// so a new version that uses a new one could not be upgraded to. Those that exist stay as they are, as with Helm.
func createNewCRDs(ctx context.Context, cfg *action.Configuration, spec Spec) error {
	if len(spec.Chart.CRDObjects()) == 0 {
		return nil
	}
	enabled := copyTree(spec.Chart)
	if err := chartutil.ProcessDependencies(enabled, spec.Values); err != nil {
		return err
	}
	var missing kube.ResourceList
	for _, crd := range enabled.CRDObjects() {
		resources, err := cfg.KubeClient.Build(strings.NewReader(string(crd.File.Data)), true)
		if err != nil {
			return fmt.Errorf("%s: %w", crd.Name, err)
		}
		missing = append(missing, resources.Filter(func(info *resource.Info) bool {
			_, err := resource.NewHelper(info.Client, info.Mapping).Get(info.Namespace, info.Name)
			return apierrors.IsNotFound(err)
		})...)
	}
	if len(missing) == 0 {
		return nil
	}
	if _, err := cfg.KubeClient.Create(missing); err != nil {
		return err
	}
	waiter, err := cfg.KubeClient.(kube.InterfaceWaitOptions).GetWaiterWithOptions(kube.StatusWatcherStrategy, kube.WithWaitContext(ctx))
	if err != nil {
		return err
	}
	defer cfg.RESTClientGetter.(*getter).mapper.Reset()
	return waiter.Wait(missing, spec.Timeout)
}

// copyTree copies as much of a chart as Helm changes when it works out which subcharts are enabled.
func copyTree(c *chart.Chart) *chart.Chart {
	copied, metadata := *c, *c.Metadata
	copied.Metadata, metadata.Dependencies = &metadata, nil
	for _, dependency := range c.Metadata.Dependencies {
		metadata.Dependencies = append(metadata.Dependencies, new(*dependency))
	}
	copied.SetDependencies()
	for _, subchart := range c.Dependencies() {
		copied.AddDependency(copyTree(subchart))
	}
	return &copied
}

// recorder adds Davit's record to a revision as it is first stored, so that no revision is ever without it.
type recorder struct {
	driver.Driver
	objects kube.Interface
	origin  Origin
}

func (r *recorder) Create(key string, stored helmrelease.Releaser) error {
	revision := stored.(*v1.Release)
	resources, err := r.objects.Build(strings.NewReader(revision.Manifest), true)
	if err != nil {
		return err
	}
	text, err := json.Marshal(record{r.origin, lasting(resources)})
	if err != nil {
		return err
	}
	annotations := map[string]string{}
	maps.Copy(annotations, revision.Chart.Metadata.Annotations)
	annotations[recordAnnotation] = string(text)
	revision.Chart.Metadata.Annotations = annotations
	return r.Driver.Create(key, stored)
}

// removeStrays deletes what other revisions made and the current one does not have. Helm looks at one revision
// only, and so forgets what a failed one added.
func removeStrays(client kube.Interface, others []*v1.Release, current *v1.Release) error {
	for _, other := range others {
		if other.Manifest == current.Manifest {
			continue
		}
		had, hadErr := client.Build(strings.NewReader(other.Manifest), false)
		has, hasErr := client.Build(strings.NewReader(current.Manifest), false)
		if err := errors.Join(hadErr, hasErr); err != nil {
			return err
		}
		for _, info := range had.Difference(has) {
			if err := info.Get(); apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return err
			}
			notes := info.Object.(metav1.Object).GetAnnotations()
			owner := ID{notes["meta.helm.sh/release-namespace"], notes["meta.helm.sh/release-name"]}
			if owner != (ID{current.Namespace, current.Name}) || notes[kube.ResourcePolicyAnno] == kube.KeepPolicy {
				continue
			}
			if _, errs := client.Delete(kube.ResourceList{info}, metav1.DeletePropagationBackground); len(errs) > 0 {
				return errors.Join(errs...)
			}
		}
	}
	return nil
}

// Uninstall removes a release, and blocks until its objects are gone but for those that spare names. spare may be nil.
func Uninstall(ctx context.Context, api *kubeapi.API, id ID, timeout time.Duration, spare func(*resource.Info) bool) error {
	cfg, err := configure(ctx, api, id.Namespace, spare)
	if err != nil {
		return err
	}
	history, err := ownHistory(cfg, id)
	if err != nil || len(history) == 0 {
		return err
	}
	// Helm uninstalls the latest revision. If that did not finish, objects of the one before it are still there.
	if latest := history[0]; latest.Info.Status != common.StatusDeployed && !removed(latest.Info.Status) {
		if err := removeStrays(cfg.KubeClient, history[1:], latest); err != nil {
			return err
		}
	}
	run := action.NewUninstall(cfg)
	run.WaitStrategy, run.WaitOptions, run.Timeout = kube.StatusWatcherStrategy, []kube.WaitOption{kube.WithWaitContext(ctx)}, timeout
	run.DeletionPropagation = "background"
	_, err = run.Run(id.Name)
	return err
}
