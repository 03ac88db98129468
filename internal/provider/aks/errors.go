package aks

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

// signInError is a failure to get a token.
type signInError struct{ cause error }

func (e *signInError) Error() string {
	refused, ok := errors.AsType[*azidentity.AuthenticationFailedError](e.cause)
	if ok && refused.RawResponse != nil {
		var answer struct {
			Description string `json:"error_description"`
		}
		body, _ := runtime.Payload(refused.RawResponse)
		_ = json.Unmarshal(body, &answer) // Any other answer leaves the status to speak.
		reason, _, _ := strings.Cut(answer.Description, "Trace ID")
		return fmt.Sprintf("Entra refused the Azure credentials (%s) %s; sign in again, or check the tenant, client and secret", refused.RawResponse.Status, strings.TrimSpace(reason))
	}
	if strings.Contains(e.cause.Error(), "Attempted credentials") {
		return "no Azure credentials were found; sign in with az login, set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or name a ProviderConfig"
	}
	return "getting an Azure token: " + e.cause.Error()
}

// NonRetriable tells the SDK that the request for the token has had its own retries.
func (*signInError) NonRetriable() {}

// apiError is Azure's refusal of a call, or the failure of an operation.
type apiError struct {
	action        string
	status        int
	Code, Message string
	Details       []struct{ Message string }
}

func (e *apiError) Error() string {
	message := strings.TrimRight(e.Message, ". ")
	for _, detail := range e.Details {
		message += ": " + strings.TrimRight(detail.Message, ". ")
	}
	if e.Code == "AuthorizationFailed" {
		return fmt.Sprintf("Azure denied %s: %s; give the caller a role that allows it", e.action, message)
	}
	return fmt.Sprintf("%s: %s (%d %s)", e.action, message, e.status, e.Code)
}

// explain words an SDK error for users. Azure wraps most errors in a key, and AKS sends some bare.
func explain(action string, err error) error {
	if signIn, ok := errors.AsType[*signInError](err); ok {
		return signIn
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return &unreachableError{action, request}
	}
	answered, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return err
	}
	var answer struct {
		apiError
		Wrapped *apiError `json:"error"`
	}
	body, _ := runtime.Payload(answered.RawResponse)
	_ = json.Unmarshal(body, &answer) // A gateway may answer with a page, which leaves the status to speak.
	refusal := &answer.apiError
	if answer.Wrapped != nil {
		refusal = answer.Wrapped
	}
	refusal.action, refusal.status = action, answered.StatusCode
	return refusal
}

type unreachableError struct {
	action string
	cause  *url.Error
}

func (e *unreachableError) Error() string {
	return fmt.Sprintf("%s: cannot reach Azure: %v; check the network and AZURE_RESOURCE_MANAGER_ENDPOINT", e.action, e.cause.Err)
}

func (e *unreachableError) Unwrap() error { return e.cause }

// is reports whether err is an Azure error with one of the codes.
func is(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*apiError](err)
	return ok && slices.Contains(codes, refusal.Code)
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*apiError](err); ok {
		return refusal.status
	}
	return 0
}

// notFound leaves out a wrong subscription, which says nothing of what the right one holds.
func notFound(err error) bool {
	return statusOf(err) == http.StatusNotFound && !is(err, "SubscriptionNotFound")
}

func transient(err error) bool {
	_, unreachable := errors.AsType[*unreachableError](err)
	status := statusOf(err)
	return unreachable || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= http.StatusInternalServerError
}

func busy(err error) bool {
	return statusOf(err) == http.StatusConflict && is(err, "OperationNotAllowed", "AnotherOperationInProgress", "Conflict", "EtagMismatch", "ResourceGroupBeingDeleted")
}

// guard sorts the errors of tasks into those that pass by themselves and those that do not.
func guard(tasks ...engine.Task) []engine.Task { return cloud.Guard(classify, tasks) }

func classify(err error) error {
	switch {
	case err == nil || engine.IsWait(err):
		return err
	case is(err, "PrincipalNotFound"):
		// A mistyped principal gives the same answer for ever, so the wait is bounded.
		return engine.RetryFor(2*time.Minute, "Entra to show the identity", fmt.Errorf("%w; check that the principal is an object id in this tenant", err))
	case is(err, "MissingSubscriptionRegistration"):
		return fmt.Errorf("%w; register it with az provider register", err)
	case is(err, "InUseSubnetCannotBeDeleted"):
		return engine.RetryFor(10*time.Minute, "what still uses it to go", fmt.Errorf("%w; something that Davit did not make still uses it, so remove that and run again", err))
	case busy(err):
		return engine.RetryFor(2*time.Hour, "another operation to end", err)
	case notFound(err), statusOf(err) == http.StatusPreconditionFailed:
		return engine.RetryFor(time.Minute, "Azure to show the last change", err)
	case transient(err):
		return engine.RetryFor(5*time.Minute, "Azure to answer", err)
	}
	return err
}
