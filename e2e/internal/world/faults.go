package world

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Refuse answers with a Status, as the API server would, that names no object.
func Refuse(code int, reason metav1.StatusReason) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(metav1.Status{ // the client may have left
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
			Status:   metav1.StatusFailure, Code: int32(code), Reason: reason, Message: "injected: " + http.StatusText(code),
		})
	}
}

// BareNotFound answers as a server that has not routed the group yet.
func BareNotFound(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) }

// LoseReply lets the server carry the request out, and breaks off before the reply.
func LoseReply(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}
