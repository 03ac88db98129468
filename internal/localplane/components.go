package localplane

import (
	"fmt"
	"strconv"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
)

// Issuer is the issuer of the cluster's service-account tokens.
const Issuer = "https://kubernetes.default.svc.cluster.local"

var programs = []string{apiServer, controllerManager, scheduler}

func apiServerArgs(cfg Config, etcdURL string) []string {
	// Simulated nodes are Ready at once, so a first not-ready taint would only delay their pods.
	disabled := "TaintNodesByCondition"
	if cfg.APIOnly {
		disabled += ",ServiceAccount" // nothing would make the accounts that it demands
	}
	return append([]string{
		"--bind-address=" + loopback,
		"--advertise-address=" + loopback,
		"--secure-port=" + strconv.Itoa(cfg.Port),
		// Endpoints may not hold a loopback address.
		"--endpoint-reconciler-type=none",
		"--anonymous-auth=false",
		"--authorization-mode=Node,RBAC",
		"--profiling=false",
		"--allow-privileged=true",
		"--enable-admission-plugins=NodeRestriction",
		"--disable-admission-plugins=" + disabled,
		"--service-cluster-ip-range=" + cfg.ServiceCIDR,
		"--client-ca-file=" + certFile(cfg.Dir, clusterCA),
		"--tls-cert-file=" + certFile(cfg.Dir, apiServer),
		"--tls-private-key-file=" + keyFile(cfg.Dir, apiServer),
		"--kubelet-certificate-authority=" + certFile(cfg.Dir, clusterCA),
		"--kubelet-preferred-address-types=InternalIP",
		"--service-account-issuer=" + Issuer,
		"--service-account-key-file=" + keyFile(cfg.Dir, tokenSigner),
		"--service-account-signing-key-file=" + keyFile(cfg.Dir, tokenSigner),
		"--etcd-servers=" + etcdURL,
		"--etcd-cafile=" + certFile(cfg.Dir, etcdCA),
		"--etcd-certfile=" + certFile(cfg.Dir, etcdClient),
		"--etcd-keyfile=" + keyFile(cfg.Dir, etcdClient),
	}, cfg.APIServerArgs...)
}

// controllerArgs are shared by the two controllers, which are alone and so need no election and open no port.
func controllerArgs(cfg Config, program string) []string {
	return []string{
		"--kubeconfig=" + kubeconfigFile(cfg.Dir, program),
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=200",
		"--kube-api-burst=400",
	}
}

func controllerManagerArgs(cfg Config) []string {
	return append(controllerArgs(cfg, controllerManager),
		"--root-ca-file="+certFile(cfg.Dir, clusterCA),
		"--cluster-signing-cert-file="+certFile(cfg.Dir, clusterCA),
		"--cluster-signing-key-file="+keyFile(cfg.Dir, clusterCA),
		"--service-account-private-key-file="+keyFile(cfg.Dir, tokenSigner),
		// The default is under /usr, which it would try to create.
		"--flex-volume-plugin-dir="+pathIn(cfg.Dir, "volume-plugins"),
	)
}

func schedulerArgs(cfg Config) []string { return controllerArgs(cfg, scheduler) }

func kubeconfigFile(dir, program string) string { return pathIn(dir, "pki", program+".kubeconfig") }

func writeComponentKubeconfigs(cfg Config, ca *Authority) error {
	// The controller-manager holds the CA's key, so narrower rights would protect nothing,
	// and an account for each of its controllers would slow the start.
	for program, groups := range map[string][]string{controllerManager: {MastersGroup}, scheduler: nil} {
		pair, err := ca.Client("system:"+program, groups, time.Until(ca.Expiry()))
		if err != nil {
			return err
		}
		text, err := clientcmd.Write(clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: Endpoint(cfg.Port), CertificateAuthorityData: ca.CertPEM()}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{"local": {ClientCertificateData: pair.Cert, ClientKeyData: pair.Key}},
			Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: "local"}},
			CurrentContext: "local",
		})
		if err != nil {
			return fmt.Errorf("kubeconfig of %s: %w", program, err)
		}
		if err := WriteFile(kubeconfigFile(cfg.Dir, program), text); err != nil {
			return err
		}
	}
	return nil
}
