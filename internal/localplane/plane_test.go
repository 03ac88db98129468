package localplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, try func() error) {
	t.Helper()
	err := try()
	for deadline := time.Now().Add(2 * time.Minute); err != nil && time.Now().Before(deadline); err = try() {
		time.Sleep(pollInterval)
	}
	check(t, err)
}

func installedPrograms(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath(apiServer)
	if err != nil {
		t.Fatalf("%v; run make tools", err)
	}
	return filepath.Dir(path)
}

func start(t testing.TB, cfg Config) *Plane {
	t.Helper()
	cfg.Programs = installedPrograms(t)
	p, err := Start(t.Context(), cfg)
	check(t, err)
	t.Cleanup(p.Close)
	return p
}

var (
	batchTaint = corev1.Taint{Key: "batch", Value: "true", Effect: corev1.TaintEffectNoSchedule}
	batchPool  = Pool{Name: "batch", Count: 2, Labels: map[string]string{"workload": "batch"}, Taints: []corev1.Taint{batchTaint}}
	containers = []corev1.Container{{Name: "app", Image: "example.com/app"}}
)

func TestCluster(t *testing.T) {
	// The folder is deeper than a unix socket's path may be.
	dir := filepath.Join(t.TempDir(), strings.Repeat("deep ", 30))
	p := start(t, Config{Dir: dir})
	ctx, client := t.Context(), p.Client()
	pods := client.CoreV1().Pods("default")
	check(t, SyncPool(ctx, client, Pool{Name: "general", Count: 1}))
	check(t, SyncPool(ctx, client, batchPool))

	t.Run("is private", func(t *testing.T) {
		info, err := os.Stat(dir)
		check(t, err)
		if info.Mode().Perm() != 0o700 {
			t.Errorf("the folder has mode %v", info.Mode())
		}
		stranger := kubernetes.NewForConfigOrDie(rest.AnonymousClientConfig(p.Admin()))
		if _, err := stranger.Discovery().ServerVersion(); !apierrors.IsUnauthorized(err) {
			t.Errorf("with no credentials: %v", err)
		}
		ca, err := LoadAuthority(dir)
		check(t, err)
		pair, err := ca.Client("visitor", nil, time.Hour)
		check(t, err)
		visitor := p.Admin()
		visitor.CertData, visitor.KeyData = pair.Cert, pair.Key
		if _, err := Nodes(ctx, kubernetes.NewForConfigOrDie(visitor)); !apierrors.IsForbidden(err) {
			t.Errorf("with no role: %v", err)
		}
	})

	t.Run("rolls out onto the pool that a deployment tolerates", func(t *testing.T) {
		labels := map[string]string{"app": "worker"}
		_, err := client.AppsV1().Deployments("default").Create(ctx, &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: "worker"},
			Spec: appsv1.DeploymentSpec{Replicas: new(int32(3)), Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					Containers: containers, NodeSelector: batchPool.Labels,
					Tolerations: []corev1.Toleration{{Key: "batch", Operator: corev1.TolerationOpExists}},
				},
			}},
		}, metav1.CreateOptions{})
		check(t, err)
		eventually(t, func() error {
			d, err := client.AppsV1().Deployments("default").Get(ctx, "worker", metav1.GetOptions{})
			if err == nil && d.Status.AvailableReplicas != 3 {
				err = fmt.Errorf("%d replicas are available", d.Status.AvailableReplicas)
			}
			return err
		})
		list, err := pods.List(ctx, metav1.ListOptions{})
		check(t, err)
		ips := map[string]bool{}
		for _, pod := range list.Items {
			if !strings.HasPrefix(pod.Spec.NodeName, "batch-") || !strings.HasPrefix(pod.Status.PodIP, "10.244.") || ips[pod.Status.PodIP] {
				t.Errorf("%s is on %s at %s", pod.Name, pod.Spec.NodeName, pod.Status.PodIP)
			}
			ips[pod.Status.PodIP] = true
		}

		name := list.Items[0].Name
		logs, err := pods.GetLogs(name, &corev1.PodLogOptions{}).DoRaw(ctx)
		if err != nil || !strings.Contains(string(logs), "simulated") {
			t.Errorf("logs: %q, %v", logs, err)
		}
		check(t, pods.Delete(ctx, name, metav1.DeleteOptions{}))
		eventually(t, func() error {
			if _, err := pods.Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
				return errors.New("the deleted pod is still there")
			}
			return nil
		})
	})

	t.Run("completes a job", func(t *testing.T) {
		_, err := client.BatchV1().Jobs("default").Create(ctx, &batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{Name: "once"},
			Spec:       batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: containers, RestartPolicy: corev1.RestartPolicyNever}}},
		}, metav1.CreateOptions{})
		check(t, err)
		eventually(t, func() error {
			job, err := client.BatchV1().Jobs("default").Get(ctx, "once", metav1.GetOptions{})
			if err == nil && job.Status.CompletionTime == nil {
				err = errors.New("the job is not complete")
			}
			return err
		})
	})

	t.Run("corrects nodes and keeps what others added", func(t *testing.T) {
		edit := `{"metadata":{"labels":{"rack":"7","davit.dev/pool":null}},"spec":{"taints":[]}}`
		_, err := client.CoreV1().Nodes().Patch(ctx, "batch-1", types.MergePatchType, []byte(edit), metav1.PatchOptions{})
		check(t, err)
		changed := Pool{Name: "batch", Count: 1, CPU: 8, Labels: map[string]string{"tier": "low"}, Taints: batchPool.Taints}
		check(t, SyncPool(ctx, client, changed))
		nodes, err := Nodes(ctx, client)
		check(t, err)
		node := &nodes["batch"][0]
		if len(nodes["batch"]) != 1 || node.Labels["rack"] != "7" || node.Labels["tier"] != "low" || node.Labels["workload"] != "" ||
			node.Labels[PoolLabel] != "batch" || node.Status.Allocatable.Cpu().Value() != 8 ||
			!slices.Equal(TaintsOf(node), changed.Taints) || !changed.Describes(node) {
			t.Errorf("the pool is %+v", nodes["batch"])
		}
	})

	t.Run("comes back with its objects and heartbeats", func(t *testing.T) {
		p.Close()
		if !PortIsFree(p.Port()) {
			t.Fatal("the API server outlived Close")
		}
		closed := time.Now()
		start(t, Config{Dir: dir, Port: p.Port(), APIOnly: true})
		_, err := client.AppsV1().Deployments("default").Get(ctx, "worker", metav1.GetOptions{})
		check(t, err)
		eventually(t, func() error {
			lease, err := client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, "general-1", metav1.GetOptions{})
			if err == nil && lease.Spec.RenewTime.Time.Before(closed) {
				err = errors.New("the node's lease is not renewed")
			}
			return err
		})
	})
}

func TestAFailedStartSaysWhy(t *testing.T) {
	_, err := Start(t.Context(), Config{Dir: t.TempDir(), Programs: installedPrograms(t), APIServerArgs: []string{"--no-such-flag"}})
	if err == nil || !strings.Contains(err.Error(), "no-such-flag") || !strings.Contains(err.Error(), "kube-apiserver.log") {
		t.Fatalf("got %v", err)
	}
}

func TestEtcdServesOnlyTheAPIServersCertificate(t *testing.T) {
	dir := t.TempDir()
	ca, err := Prepare(Config{Dir: dir})
	check(t, err)
	store, err := startEtcd(dir, func(error) {})
	check(t, err)
	defer store.close()
	read := func(credentials rest.TLSClientConfig, patience time.Duration) error {
		credentials.CAFile = certFile(dir, etcdCA)
		settings, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: credentials})
		check(t, err)
		client, err := clientv3.New(clientv3.Config{Endpoints: []string{store.url}, TLS: settings, Logger: zap.NewNop()})
		check(t, err)
		defer func() { _ = client.Close() }()
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		_, err = client.Get(ctx, "key")
		return err
	}
	check(t, read(rest.TLSClientConfig{CertFile: certFile(dir, etcdClient), KeyFile: keyFile(dir, etcdClient)}, time.Minute))
	admin, err := ca.Client("admin", []string{MastersGroup}, time.Hour)
	check(t, err)
	if read(rest.TLSClientConfig{}, time.Second) == nil {
		t.Error("etcd served a client with no certificate")
	}
	if read(rest.TLSClientConfig{CertData: admin.Cert, KeyData: admin.Key}, time.Second) == nil {
		t.Error("etcd served a user of the cluster")
	}
}
