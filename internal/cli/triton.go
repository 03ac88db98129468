package cli

import (
	"errors"
	"io"
	"net"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientauth "k8s.io/client-go/pkg/apis/clientauthentication/v1"

	"davit.dev/davit/internal/kubeadm"
	"davit.dev/davit/internal/kubeadm/scaler"
	"davit.dev/davit/internal/provider/triton"
	"davit.dev/davit/internal/ui"
)

// tritonCommands are those that kubectl and a cluster's own pods run.
func (a *app) tritonCommands() []*cobra.Command {
	certificate := &cobra.Command{
		Use:     "triton-certificate CLUSTER-ID",
		Short:   "Print a client certificate for one hour; kubeconfigs call this",
		Example: "  davit triton-certificate CLUSTER-ID --login ACCOUNT --key-id FINGERPRINT",
		Hidden:  true,
		Args:    arguments("CLUSTER-ID"),
	}
	login := certificate.Flags().String("login", "", "the `LOGIN` whose key it is")
	keyID := certificate.Flags().String("key-id", "", "the key's `FINGERPRINT`")
	certificate.RunE = func(_ *cobra.Command, args []string) error {
		credential, err := triton.Credential(args[0], *login, *keyID)
		if err != nil {
			return err
		}
		return printCredential(a.out, credential)
	}

	balancer := &cobra.Command{
		Use:     "triton-balancer",
		Short:   "Serve Services on a cluster's Moirai machines; apply installs this",
		Example: "  davit triton-balancer --backends NAME",
		Hidden:  true,
		Args:    arguments(),
	}
	backends := balancer.Flags().String("backends", "", "the CNS `NAME` of the workers")
	receivers := balancer.Flags().StringSlice("relay-logs", nil, "syslog `SERVERS` to copy the balancers' logs to")
	balancer.RunE = func(cmd *cobra.Command, _ []string) error {
		if *backends == "" {
			return errors.New("--backends is missing; give the workers' CNS name")
		}
		return triton.ServeBalancers(cmd.Context(), *backends, *receivers)
	}

	autoscaler := &cobra.Command{
		Use:     "triton-autoscaler",
		Short:   "Make and remove machines for the cluster autoscaler; apply installs this",
		Example: "  davit triton-autoscaler",
		Hidden:  true,
		Args:    arguments(),
	}
	port := autoscaler.Flags().String("port", "8086", "the `PORT` on loopback")
	autoscaler.RunE = func(cmd *cobra.Command, _ []string) error {
		inside, err := triton.FromInside()
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", *port))
		if err != nil {
			return err
		}
		return scaler.Serve(cmd.Context(), listener, inside)
	}
	return []*cobra.Command{certificate, balancer, autoscaler}
}

func printCredential(out io.Writer, credential kubeadm.Credential) error {
	return ui.JSON(out, clientauth.ExecCredential{
		TypeMeta: metav1.TypeMeta{APIVersion: clientauth.SchemeGroupVersion.String(), Kind: "ExecCredential"},
		Status: &clientauth.ExecCredentialStatus{
			ClientCertificateData: string(credential.Certificate), ClientKeyData: string(credential.Key), ExpirationTimestamp: &metav1.Time{Time: credential.Expires},
		},
	})
}
