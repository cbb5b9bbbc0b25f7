// Package helm finds the objects of a Helm release. Helm sets no owner
// references, so only its own record says which those are.
package helm

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// largestRecord bounds a record once it is unpacked. Packed, it is at most 1 MiB.
const largestRecord = 64 << 20

// Release is the latest revision of a release.
type Release struct {
	Name, Namespace string
	// Uninstalled is a release of which Helm has kept nothing, or only the history.
	Uninstalled bool
	// Uninstalling means that an uninstall has begun, and not ended.
	Uninstalling bool

	resources, hooks, crds []manifest
	storedHooks            []storedHook
}

// manifest is the little of a rendered object that says what an uninstall does to it.
type manifest struct {
	metav1.TypeMeta
	Metadata    struct{ Name, Namespace string }
	Spec, Items json.RawMessage // a custom kind may give them any shape

	// policy keeps the object, whatever its value. Helm looks for it only at
	// the top of a document, so an item has that of its List and not its own.
	policy *string
}

const resourcePolicy = "helm.sh/resource-policy"

// pvcPrefixes gives the names of a StatefulSet's PVCs, but for their ordinals.
func (m manifest) pvcPrefixes() (prefixes []string) {
	var spec struct{ VolumeClaimTemplates []manifest }
	if m.APIVersion != "apps/v1" || m.Kind != "StatefulSet" || json.Unmarshal(m.Spec, &spec) != nil {
		return nil
	}
	for _, template := range spec.VolumeClaimTemplates {
		prefixes = append(prefixes, template.Metadata.Name+"-"+m.Metadata.Name+"-")
	}
	return prefixes
}

// decode reads what Helm 3 and 4 store: JSON, gzipped, in base64.
func decode(stored []byte, limit int64) (*Release, error) {
	packed := bufio.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored)))
	var text io.Reader = packed
	if magic, _ := packed.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unpacked, err := gzip.NewReader(packed)
		if err != nil {
			return nil, err
		}
		text = unpacked
	}
	var record struct {
		Name, Manifest string
		Info           struct{ Status string }
		Hooks          []storedHook
		Chart          struct {
			Files []struct {
				Name string
				Data []byte
			}
		}
	}
	limited := &io.LimitedReader{R: text, N: limit}
	if err := json.NewDecoder(limited).Decode(&record); limited.N == 0 {
		return nil, fmt.Errorf("it unpacks to more than %d MiB", limit>>20)
	} else if err != nil {
		return nil, err
	}
	if record.Name == "" {
		return nil, errors.New("it names no release")
	}

	status := record.Info.Status
	r := &Release{Name: record.Name, Uninstalled: status == "uninstalled", Uninstalling: status == "uninstalling"}
	var err error
	r.resources, err = parse(record.Manifest)
	if err != nil {
		return nil, fmt.Errorf("its manifest: %w", err)
	}
	// Helm accepts a release with a hook or a CRD that it never parsed,
	// and these only add to what is left behind, so a broken one is passed over.
	for _, hook := range record.Hooks {
		hook.objects, _ = parse(hook.Manifest)
		r.hooks = append(r.hooks, hook.objects...)
		r.storedHooks = append(r.storedHooks, hook)
	}
	for _, file := range record.Chart.Files {
		ext := strings.ToLower(path.Ext(file.Name))
		if strings.HasPrefix(file.Name, "crds/") && (ext == ".yaml" || ext == ".yml" || ext == ".json") {
			found, _ := parse(string(file.Data))
			r.crds = append(r.crds, found...)
		}
	}
	return r, nil
}

func parse(documents string) (found []manifest, err error) {
	reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(documents)))
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		if err != nil {
			return found, err
		}
		objects, err := parseDocument(document)
		if err != nil {
			return found, err
		}
		found = append(found, objects...)
	}
}

func parseDocument(document []byte) ([]manifest, error) {
	var m manifest
	var head struct {
		Metadata struct{ Annotations map[string]string }
	}
	if err := cmp.Or(yaml.Unmarshal(document, &m), yaml.Unmarshal(document, &head)); err != nil {
		return nil, err
	}
	if policy, ok := head.Metadata.Annotations[resourcePolicy]; ok {
		m.policy = &policy
	}
	return m.flatten()
}

// flatten takes whatever has an array of items for a List, as Helm does.
func (m manifest) flatten() (items []manifest, err error) {
	if !bytes.HasPrefix(m.Items, []byte("[")) {
		if m.Metadata.Name == "" {
			return nil, nil
		}
		return []manifest{m}, nil
	}
	if err := json.Unmarshal(m.Items, &items); err != nil {
		return nil, err
	}
	for i := range items {
		item := &items[i]
		item.policy = m.policy
		if item.TypeMeta == (metav1.TypeMeta{}) { // as in a ConfigMapList
			item.APIVersion, item.Kind = m.APIVersion, strings.TrimSuffix(m.Kind, "List")
		}
	}
	return items, nil
}
