package helm

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"
)

// ErrNoRecord is a release that was never installed, or that has been uninstalled.
var ErrNoRecord = errors.New("there is no record of an installed release of that name")

// Load reads a release's latest record from a Secret, or from a ConfigMap if
// that is Helm's storage driver.
func Load(ctx context.Context, client dynamic.Interface, namespace, name string) (*Release, error) {
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{"owner": "helm", "name": name})
	if err != nil {
		return nil, fmt.Errorf("%q is not the name of a release", name)
	}
	var failure error
	for _, resource := range []string{"secrets", "configmaps"} {
		list, err := client.Resource(corev1.SchemeGroupVersion.WithResource(resource)).Namespace(namespace).
			List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
		if err != nil {
			failure = errors.Join(failure, err)
			continue
		}
		if record := latest(list.Items); record != nil {
			release, err := read(record)
			if err != nil {
				return nil, fmt.Errorf("cannot read the release record %s/%s: %w", resource, record.GetName(), err)
			}
			release.Namespace = namespace
			if release.Uninstalled {
				return nil, ErrNoRecord
			}
			return release, nil
		}
	}
	if failure != nil {
		return nil, fmt.Errorf("look for the release record: %w", failure)
	}
	return nil, ErrNoRecord
}

func latest(records []unstructured.Unstructured) (found *unstructured.Unstructured) {
	highest := 0
	for i := range records {
		if revision, _ := strconv.Atoi(records[i].GetLabels()["version"]); revision > highest {
			highest, found = revision, &records[i]
		}
	}
	return found
}

func read(record *unstructured.Unstructured) (*Release, error) {
	text, _, err := unstructured.NestedString(record.Object, "data", "release")
	stored := []byte(text)
	if err == nil && record.GetKind() == "Secret" {
		stored, err = base64.StdEncoding.DecodeString(text)
	}
	if err != nil {
		return nil, err
	}
	return decode(stored, largestRecord)
}
