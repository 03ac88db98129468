package gke

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/googleapi"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

// code is the HTTP status of an error from Google, or 0.
func code(err error) int {
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		return api.Code
	}
	return 0
}

// says reports whether an error from Google holds one of the lower-case phrases.
func says(err error, phrases ...string) bool {
	api, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return false
	}
	text := strings.ToLower(api.Message + api.Body)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func notFound(err error) bool { return code(err) == http.StatusNotFound }

func exists(err error) bool { return says(err, "already exists", "alreadyexists", "already_exists") }

// gone is the result of a delete, for which absence is success.
func gone(err error) error {
	if notFound(err) {
		return nil
	}
	return err
}

func only[T any](_ T, err error) error { return err }

// explained is a client's error in plain words.
type explained struct {
	text  string
	cause error
}

func (e *explained) Error() string { return e.text }
func (e *explained) Unwrap() error { return e.cause }

// explain words an error from Google for users, and returns any other as it is.
func explain(err error) error {
	if done, ok := errors.AsType[*explained](err); ok {
		return done
	}
	api, answered := errors.AsType[*googleapi.Error](err)
	if !answered {
		request, sent := errors.AsType[*url.Error](err)
		if !sent || dialFailure(err) == nil {
			return err
		}
		host := request.URL
		if u, err := url.Parse(request.URL); err == nil {
			host = u.Host
		}
		return &explained{fmt.Sprintf("cannot reach Google Cloud at %s: %v; check the network and the GOOGLE_*_CUSTOM_ENDPOINT variables", host, dialFailure(err).Err), err}
	}
	message := cmp.Or(strings.TrimRight(api.Message, ". \n"), http.StatusText(api.Code))
	switch {
	case api.Code == http.StatusUnauthorized:
		message = "Google Cloud does not accept the credentials, which may be wrong or expired; sign in again"
	case says(err, "service_disabled", "accessnotconfigured"):
		message = "an API that Davit needs is off in the project: " + message
	case api.Code == http.StatusForbidden && !throttled(api.Code, api.Body) && !says(err, "quota"):
		message = "Google Cloud denied a call: " + message + "; give the caller a role that allows it"
	default:
		message = "Google Cloud says: " + message
	}
	return &explained{message, err}
}

// guard sorts the errors of tasks into those that pass by themselves and those that do not.
func guard(tasks ...engine.Task) []engine.Task { return cloud.Guard(classify, tasks) }

func classify(err error) error {
	if err == nil || engine.IsWait(err) {
		return err
	}
	_, unanswered := errors.AsType[*url.Error](err)
	switch err = explain(err); {
	case says(err, "incompatible operation", "is currently", "operationinprogress", "please wait and try again"):
		// GKE answers 400 while it is busy, also with an upgrade of its own.
		return engine.RetryFor(2*time.Hour, "another operation to end", err)
	case says(err, "resourcenotready", "is not ready"):
		return engine.RetryFor(10*time.Minute, "the network to be ready", err)
	case says(err, "is already being used by"):
		return engine.RetryFor(10*time.Minute, "what still uses it to go",
			fmt.Errorf("%w; something that Davit did not make still uses it, so remove that and run again", err))
	case notFound(err), says(err, "does not exist"):
		// A new service account takes a minute or more to reach the other services.
		return engine.RetryFor(3*time.Minute, "Google Cloud to show what was just made", err)
	case says(err, "fingerprint mismatch", `"aborted"`, "etag"):
		return engine.RetryFor(5*time.Minute, "another change to pass", err)
	case code(err) >= http.StatusInternalServerError, code(err) == http.StatusTooManyRequests, says(err, "ratelimitexceeded"), unanswered:
		return engine.RetryFor(5*time.Minute, "Google Cloud to answer", err)
	}
	return err
}
