package triton

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"davit.dev/davit/api/v1alpha1"
)

const (
	// conditionBalanced says on a Service why it has no address.
	conditionBalanced = v1alpha1.Group + "/Balanced"
	balanceInterval   = 5 * time.Second
	relayAddress      = ":5514"
)

// ServeBalancers gives each Service of type LoadBalancer its ports on the Moirai machines, until ctx ends.
// backends is the workers' CNS name, and receivers the syslog servers to relay the balancers' logs to.
func ServeBalancers(ctx context.Context, backends string, receivers []string) error {
	inside, err := FromInside()
	if err != nil {
		return err
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return err
	}
	if len(receivers) > 0 {
		logs, err := net.ListenPacket("udp", relayAddress)
		if err != nil {
			return err
		}
		defer func() { _ = logs.Close() }()
		go relayLogs(logs, receivers)
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := inside.own.balance(ctx, core, backends); err != nil {
			slog.Error("balancing Services", "error", err)
		}
	}, balanceInterval)
	return nil
}

func (ms *machines) balance(ctx context.Context, core coreclient.CoreV1Interface, backends string) error {
	list, err := core.Services("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	all, err := ms.read(ctx, time.Now())
	if err != nil {
		return err
	}
	services := slices.DeleteFunc(list.Items, func(s corev1.Service) bool {
		return s.Spec.Type != corev1.ServiceTypeLoadBalancer || s.Spec.LoadBalancerClass != nil
	})
	portMap, refusals := assignPorts(services, backends)
	name := ""
	for _, m := range all {
		if !isBalancer(m) || m.State != "running" {
			continue
		}
		name, _, _ = strings.Cut(describe(m).Notes[noteNames], " ")
		if m.Metadata[moiraiPortMap] != portMap {
			err = errors.Join(err, ms.setMetadata(ctx, m.ID, map[string]string{moiraiPortMap: portMap}))
		}
	}
	if err != nil || name == "" {
		return err
	}
	for i, service := range services {
		next := service.DeepCopy()
		condition := metav1.Condition{Type: conditionBalanced, Status: metav1.ConditionTrue, Reason: "PortsAssigned"}
		next.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: name}}
		if refusals[i] != "" {
			next.Status.LoadBalancer.Ingress, condition.Status, condition.Reason, condition.Message = nil, metav1.ConditionFalse, "Refused", refusals[i]
		}
		if meta.SetStatusCondition(&next.Status.Conditions, condition); !equality.Semantic.DeepEqual(next.Status, service.Status) {
			_, failed := core.Services(next.Namespace).UpdateStatus(ctx, next, metav1.UpdateOptions{})
			err = errors.Join(err, failed)
		}
	}
	return err
}

// assignPorts sorts the Services by their claim: those that are served, then the oldest. It returns Moirai's
// port map, and for each Service why it is left out.
func assignPorts(services []corev1.Service, backends string) (portMap string, refusals []string) {
	slices.SortFunc(services, func(a, b corev1.Service) int {
		return cmp.Or(len(b.Status.LoadBalancer.Ingress)-len(a.Status.LoadBalancer.Ingress), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
	})
	taken := map[int32]string{sshPort: "the balancers' SSH", metricsPort: "the balancers' metrics"}
	var entries []string
	for _, service := range services {
		refusal := ""
		if len(service.Spec.LoadBalancerSourceRanges) > 0 {
			refusal = "the balancers are shared, so loadBalancerSourceRanges cannot apply; use the cluster's triton.loadBalancer.allowedCIDRs"
		}
		for _, port := range service.Spec.Ports {
			switch {
			case port.Protocol != corev1.ProtocolTCP || port.NodePort == 0:
				refusal = fmt.Sprintf("port %d is not TCP or has no node port, and Moirai carries nothing else", port.Port)
			case taken[port.Port] != "":
				refusal = fmt.Sprintf("port %d is taken by %s; choose another", port.Port, taken[port.Port])
			}
		}
		if refusals = append(refusals, refusal); refusal != "" {
			continue
		}
		for _, port := range service.Spec.Ports {
			taken[port.Port] = "another Service"
			entry := fmt.Sprintf("tcp://%d:%s:%d", port.Port, backends, port.NodePort)
			if check := service.Spec.HealthCheckNodePort; check != 0 {
				entry += fmt.Sprintf("{check:/healthz,port:%d}", check)
			}
			entries = append(entries, entry)
		}
	}
	slices.Sort(entries)
	return strings.Join(entries, ","), refusals
}

// relayLogs copies each datagram to every receiver, until logs is closed. Syslog over UDP may lose lines anyway.
func relayLogs(logs net.PacketConn, receivers []string) {
	addresses := make([]net.Addr, len(receivers))
	var resolved time.Time
	for buffer := make([]byte, 64<<10); ; {
		n, _, err := logs.ReadFrom(buffer)
		if err != nil {
			return
		}
		if time.Since(resolved) > time.Minute {
			for i, receiver := range receivers {
				if address, err := net.ResolveUDPAddr("udp", receiver); err == nil {
					addresses[i] = address
				} else {
					slog.Error("relaying logs", "error", err)
				}
			}
			resolved = time.Now()
		}
		for _, address := range addresses {
			if address != nil {
				_, _ = logs.WriteTo(buffer[:n], address)
			}
		}
	}
}
