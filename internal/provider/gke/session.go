package gke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	resourcemanager "google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/container/v1"
	"google.golang.org/api/iam/v1"
	"google.golang.org/api/option"
	"google.golang.org/api/secretmanager/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/provider"
)

// session is a connection to one project and region, with the lists that its clusters share.
type session struct {
	project, region string
	signIn          *signIn

	gke      *container.ProjectsLocationsService
	compute  *compute.Service
	accounts *iam.ProjectsServiceAccountsService
	projects *resourcemanager.ProjectsService
	secrets  *secretmanager.ProjectsSecretsService

	caller cloud.Remembered[string]
	lists  lists
	policy policyWriter
}

// Connect prepares the clients. It makes no call.
func (gkeProvider) Connect(ctx context.Context, scope provider.Scope) (provider.Session, error) {
	s, err := connect(ctx, scope)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func connect(ctx context.Context, scope provider.Scope) (*session, error) {
	signIn, err := newSignIn(scope)
	if err != nil {
		return nil, err
	}
	s := &session{region: scope.Region, signIn: signIn}
	s.project = cmp.Or(scope.Config.Project, os.Getenv("GOOGLE_CLOUD_PROJECT"), os.Getenv("GOOGLE_PROJECT"), os.Getenv("CLOUDSDK_CORE_PROJECT"), signIn.key.Project)
	switch {
	case s.project == "":
		return nil, errors.New("no Google Cloud project is set; set GOOGLE_CLOUD_PROJECT, or name a ProviderConfig that has project")
	case !v1alpha1.IsProjectID(s.project):
		return nil, fmt.Errorf("%q is not the id of a Google Cloud project; use the id, not the name or the number", s.project)
	}
	if err := s.open(ctx, &http.Client{Transport: cloud.Bearer(signIn.accessToken)(signIn.client.Transport)}); err != nil {
		return nil, err
	}
	s.caller.Read = signIn.identity
	s.initLists()
	return s, nil
}

// open makes the clients. The variables that move them are those of Terraform's google provider.
func (s *session) open(ctx context.Context, client *http.Client) error {
	options := func(service, version string) []option.ClientOption {
		options := []option.ClientOption{option.WithHTTPClient(client)}
		if endpoint := os.Getenv("GOOGLE_" + service + "_CUSTOM_ENDPOINT"); endpoint != "" {
			options = append(options, option.WithEndpoint(strings.TrimSuffix(strings.TrimSuffix(endpoint, "/")+"/", version)))
		}
		return options
	}
	// Compute's client alone wants the version in its endpoint.
	computeAPI, computeErr := compute.NewService(ctx, options("COMPUTE", "")...)
	gke, gkeErr := container.NewService(ctx, options("CONTAINER", "v1/")...)
	identities, iamErr := iam.NewService(ctx, options("IAM_BETA", "v1/")...)
	manager, managerErr := resourcemanager.NewService(ctx, options("RESOURCE_MANAGER", "v1/")...)
	secrets, secretsErr := secretmanager.NewService(ctx, options("SECRET_MANAGER", "v1/")...)
	if err := errors.Join(computeErr, gkeErr, iamErr, managerErr, secretsErr); err != nil {
		return err
	}
	s.compute, s.gke, s.accounts, s.projects, s.secrets = computeAPI, gke.Projects.Locations, identities.Projects.ServiceAccounts, manager.Projects, secrets.Projects.Secrets
	return nil
}

func (s *session) Caller(ctx context.Context) (provider.Caller, error) {
	identity, err := s.caller.Get(ctx, time.Now())
	return provider.Caller{Account: s.project, Identity: identity}, explain(err)
}

func (s *session) parent() string { return "projects/" + s.project }
