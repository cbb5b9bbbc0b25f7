package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authentication "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
)

// onlyLocalNames turns away a web page that has pointed its own host name at loopback.
func onlyLocalNames(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if host := (&url.URL{Host: r.Host}).Hostname(); !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
			http.Error(w, "ask for this route as localhost or by a loopback address", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// reviewer asks the API server who a caller is, and whether it may get a path.
type reviewer struct {
	tokens authentication.TokenReviewInterface
	access authorization.SubjectAccessReviewInterface
	log    *slog.Logger
}

func newReviewer(config *rest.Config, log *slog.Logger) (*reviewer, error) {
	config = rest.CopyConfig(config)
	// Anyone can cause a review, so they are limited.
	config.QPS, config.Burst, config.Timeout = 10, 20, 10*time.Second
	authn, authnErr := authentication.NewForConfig(config)
	authz, authzErr := authorization.NewForConfig(config)
	if err := errors.Join(authnErr, authzErr); err != nil {
		return nil, err
	}
	return &reviewer{authn.TokenReviews(), authz.SubjectAccessReviews(), log}, nil
}

func (v *reviewer) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, err := v.authenticate(r)
		allowed := false
		if user != nil {
			allowed, err = v.authorize(r.Context(), user, r.URL.Path)
		}
		switch {
		case err != nil:
			v.log.Warn("cannot check a caller", "error", err)
			http.Error(w, "the caller cannot be checked: see the collector's log", http.StatusServiceUnavailable)
		case user == nil:
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "this route needs a bearer token that the cluster accepts", http.StatusUnauthorized)
		case !allowed:
			http.Error(w, fmt.Sprintf("%q may not get the non-resource URL %q", user.Username, r.URL.Path), http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// authenticate returns nil for a caller that the cluster does not know.
func (v *reviewer) authenticate(r *http.Request) (*authenticationv1.UserInfo, error) {
	credentials := strings.Fields(r.Header.Get("Authorization"))
	if len(credentials) != 2 || !strings.EqualFold(credentials[0], "Bearer") {
		return nil, nil
	}
	review, err := v.tokens.Create(r.Context(), &authenticationv1.TokenReview{
		Spec: authenticationv1.TokenReviewSpec{Token: credentials[1]},
	}, metav1.CreateOptions{})
	if err != nil || !review.Status.Authenticated {
		return nil, err
	}
	return &review.Status.User, nil
}

func (v *reviewer) authorize(ctx context.Context, user *authenticationv1.UserInfo, path string) (bool, error) {
	extra := map[string]authorizationv1.ExtraValue{}
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	review, err := v.access.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra,
		NonResourceAttributes: &authorizationv1.NonResourceAttributes{Path: path, Verb: "get"},
	}}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}
