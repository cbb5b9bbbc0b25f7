package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// ErrUnreachable marks a request that got no answer at all.
var ErrUnreachable = errors.New("no answer from the API server")

// Absent reports whether err proves that the named object does not exist. A
// server that has not routed a group yet also says 404, but names no object.
func Absent(err error, r Resource, name string) bool {
	kind := notFoundAs(err, name)
	return kind != "" && (strings.EqualFold(kind, r.Resource) || strings.EqualFold(kind, r.Kind))
}

// AbsentOnGet is [Absent] for the error of a GET, which may also name the resource that backs
// an aggregated API: OpenShift's Projects name namespaces. For a write, that could be admission speaking.
func AbsentOnGet(err error, r Resource, namespace, name string) bool {
	kind := notFoundAs(err, name)
	builtIn, aboutNamespace := !strings.Contains(r.Group, "."), kind == Namespaces.Resource && namespace != ""
	return Absent(err, r, name) || kind != "" && !builtIn && !aboutNamespace
}

// notFoundAs is the resource or kind under which a 404 names the object, if it does.
func notFoundAs(err error, name string) string {
	var refusal *apierrors.StatusError
	if !errors.As(err, &refusal) || apierrors.IsUnexpectedServerError(err) {
		return ""
	}
	status := refusal.ErrStatus
	if status.Code != http.StatusNotFound || status.Details == nil || status.Details.Name != name {
		return ""
	}
	return status.Details.Kind
}

// Stale reports whether a write may have been refused because the object has
// changed: a precondition gives 409, and a failed test in a patch 422.
func Stale(err error) bool { return apierrors.IsConflict(err) || apierrors.IsInvalid(err) }

// ConversionFailed has only the message to go by: the server gives a failed conversion webhook no reason of its own.
func ConversionFailed(err error) bool { return strings.Contains(err.Error(), "conversion webhook") }

// Overloaded reports whether err asks for fewer requests, and for how long to wait.
func Overloaded(err error) (time.Duration, bool) {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return time.Duration(seconds) * time.Second,
		apierrors.IsTooManyRequests(err) || apierrors.IsTimeout(err) || errors.Is(err, context.DeadlineExceeded)
}

// LoginRefused reports whether err is a fault of the credentials or of the
// server's certificate, which waiting does not mend.
// A process that has just started asks [Login] instead.
func LoginRefused(err error) bool {
	untrusted := errors.As(err, new(*tls.CertificateVerificationError))
	if apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) || untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return true
	}
	// Neither client-go's credential plugins nor TLS alerts have a type to test for.
	text := fmt.Sprint(err)
	return strings.Contains(text, "getting credentials") || strings.Contains(text, "remote error: tls")
}
