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
	"k8s.io/apimachinery/pkg/runtime/schema"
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
			allowed, err = v.authorize(r.Context(), user, authorizationv1.SubjectAccessReviewSpec{
				NonResourceAttributes: &authorizationv1.NonResourceAttributes{Path: r.URL.Path, Verb: "get"},
			})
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
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller{v, user})))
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

func (v *reviewer) authorize(
	ctx context.Context, user *authenticationv1.UserInfo, question authorizationv1.SubjectAccessReviewSpec,
) (bool, error) {
	question.User, question.UID, question.Groups = user.Username, user.UID, user.Groups
	question.Extra = map[string]authorizationv1.ExtraValue{}
	for key, values := range user.Extra {
		question.Extra[key] = authorizationv1.ExtraValue(values)
	}
	review, err := v.access.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: question}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

type callerKey struct{}

// A caller has passed the guard.
type caller struct {
	*reviewer
	user *authenticationv1.UserInfo
}

// MayList asks the cluster about the caller of a private route, given the request's
// context. Without TLS nobody knows who that is, and the answer is no.
func MayList(ctx context.Context, resource schema.GroupResource, namespace string) (bool, error) {
	c, known := ctx.Value(callerKey{}).(caller)
	if !known {
		return false, nil
	}
	return c.authorize(ctx, c.user, authorizationv1.SubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
		Verb: "list", Group: resource.Group, Resource: resource.Resource, Namespace: namespace,
	}})
}
