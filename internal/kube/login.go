package kube

import (
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// authorizerStartup is how long a server may answer 403 because RBAC has not loaded yet.
const authorizerStartup = 30 * time.Second

// Login judges a process's requests until the first one succeeds. The zero
// value is ready. It is not safe for concurrent use.
type Login struct{ forbiddenSince time.Time }

// Refused reports whether err should end the process. That is [LoginRefused],
// but a 403 must last, and log is warned when it begins.
func (l *Login) Refused(err error, log *slog.Logger) bool {
	if !apierrors.IsForbidden(err) {
		l.forbiddenSince = time.Time{}
		return LoginRefused(err)
	}
	if l.forbiddenSince.IsZero() {
		l.forbiddenSince = time.Now()
		log.Warn("access is forbidden, as it is while an API server starts: giving up if that lasts",
			"patience", authorizerStartup, "error", err)
	}
	return time.Since(l.forbiddenSince) >= authorizerStartup
}
