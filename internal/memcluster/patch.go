package memcluster

import (
	"encoding/json"
	"net/http"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/kube"
)

// applyPatch uses the API server's own patch library, so that a patch which works here works there.
func applyPatch(meta *metav1.ObjectMeta, patch kube.Patch) error {
	if len(patch) > kube.MostOperations {
		return apierrors.NewRequestEntityTooLargeError("the patch has too many operations")
	}
	operations, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	decoded, err := jsonpatch.DecodePatch(operations)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	document, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: *meta})
	if err != nil {
		return err
	}
	document, err = decoded.Apply(document)
	if err != nil {
		return apierrors.NewGenericServerResponse(
			http.StatusUnprocessableEntity, http.MethodPatch, schema.GroupResource{}, "", err.Error(), 0, false)
	}
	var patched metav1.PartialObjectMetadata
	if err := json.Unmarshal(document, &patched); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	*meta = patched.ObjectMeta
	return nil
}
