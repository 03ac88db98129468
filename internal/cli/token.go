package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientauth "k8s.io/client-go/pkg/apis/clientauthentication/v1"

	"davit.dev/davit/internal/provider"
	"davit.dev/davit/internal/provider/aks"
	"davit.dev/davit/internal/provider/ec2"
	"davit.dev/davit/internal/provider/eks"
	"davit.dev/davit/internal/provider/gke"
	"davit.dev/davit/internal/ui"
)

func (a *app) tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token PROVIDER NAME --region REGION",
		Short: "Print a short-lived token; kubeconfigs call this",
		Long: `Print a short-lived token as an ExecCredential, for kubectl and other clients.
NAME is the cluster's name in the cloud, which status shows as clusterName.`,
		Example: "  davit token eks prod --region eu-central-1",
		Args:    arguments("PROVIDER", "NAME"),
	}
	var scope provider.Scope
	cmd.Flags().StringVar(&scope.Region, "region", "", "the cluster's `REGION`")
	cmd.Flags().StringVar(&scope.Config.Profile, "profile", "", "the AWS `PROFILE` to use")
	cmd.Flags().StringVar(&scope.Config.AssumeRole, "assume-role", "", "the `ARN` of a role to assume")
	cmd.Flags().StringVar(&scope.Config.ExternalID, "external-id", "", "the external `ID` that the role asks for")
	owner := cmd.Flags().String("owner", "default", "the cluster's `OWNER`, on ec2")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "ec2" {
			credential, err := ec2.Credential(cmd.Context(), scope, *owner, args[1])
			if err != nil {
				return err
			}
			return printCredential(a.out, credential)
		}
		mint := map[string]func(context.Context, provider.Scope, string) (string, time.Time, error){
			"eks": eks.Token,
			"aks": aks.Token,
			"gke": gke.Token,
		}[args[0]]
		if mint == nil {
			return fmt.Errorf("provider %q has no tokens; davit kubeconfig gives access to any cluster", args[0])
		}
		if _, err := a.identify(args[0], args[1], scope.Region, ""); err != nil {
			return err
		}
		token, expires, err := mint(cmd.Context(), scope, args[1])
		if err != nil {
			return err
		}
		return ui.JSON(a.out, clientauth.ExecCredential{
			TypeMeta: metav1.TypeMeta{APIVersion: clientauth.SchemeGroupVersion.String(), Kind: "ExecCredential"},
			Status:   &clientauth.ExecCredentialStatus{Token: token, ExpirationTimestamp: &metav1.Time{Time: expires}},
		})
	}
	return cmd
}
