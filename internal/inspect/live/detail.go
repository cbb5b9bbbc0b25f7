package live

import (
	"context"
	"path"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

const detailPageSize = 500 // whole objects are many times their metadata

// page is a list whose objects are still JSON.
type page struct {
	Metadata struct {
		Continue string `json:"continue"`
	} `json:"metadata"`
	Items []jsontext.Value `json:"items"`
}

// fetch is the cluster's [inventory.Fetch].
func (c *Cluster) fetch(ctx context.Context, q inventory.DetailQuery, each func(*metav1.ObjectMeta, []byte)) *inventory.Gap {
	kind := c.Catalog.ByKind(q.Kind)
	for token := ""; ; {
		found, err := kube.Retry(ctx, kube.WhileBusy, func() (page, error) { return c.fetchPage(ctx, kind, q, token) })
		resource := kube.Resource{GroupVersionResource: preferred(kind), Kind: kind.Kind}
		if q.Name != "" && kube.AbsentOnGet(err, resource, q.Namespace, q.Name) {
			return nil
		}
		if err != nil {
			return ptr.To(gapFor(kind, err))
		}
		for _, object := range found.Items {
			meta, err := identify(object)
			if err != nil {
				return ptr.To(gapFor(kind, err))
			}
			each(meta, object)
		}
		token = found.Metadata.Continue
		if token == "" {
			return nil
		}
	}
}

func (c *Cluster) fetchPage(ctx context.Context, kind *inventory.Kind, q inventory.DetailQuery, token string) (page, error) {
	prefix, as := path.Join("/apis", kind.Group), "PartialObjectMetadataList"
	if kind.Group == "" {
		prefix = "/api"
	}
	request := c.client.REST.Get().AbsPath(prefix, kind.Versions[0]).NamespaceIfScoped(q.Namespace, q.Namespace != "").
		Resource(kind.Plural)
	if q.Name != "" {
		request, as = request.Name(q.Name), "PartialObjectMetadata"
	} else {
		request.Param("limit", strconv.Itoa(detailPageSize))
	}
	for name, value := range map[string]string{"continue": token, "fieldSelector": q.Fields} {
		if value != "" {
			request.Param(name, value)
		}
	}
	accept := "application/json"
	if q.Detail.MetadataSuffices(q.Kind) {
		accept += ";as=" + as + ";g=meta.k8s.io;v=v1"
	}
	result := request.SetHeader("Accept", accept).Do(ctx)
	if err := result.Error(); err != nil {
		return page{}, err
	}
	body, _ := result.Raw() // its error is the one above
	if q.Name != "" {
		return page{Items: []jsontext.Value{body}}, nil
	}
	var found page
	err := json.Unmarshal(body, &found, lenient)
	return found, err
}

var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// identify decodes the little of an object's metadata that an [inventory.Header] has.
func identify(object []byte) (*metav1.ObjectMeta, error) {
	var o struct {
		Metadata struct {
			Name      string                  `json:"name"`
			Namespace string                  `json:"namespace"`
			UID       types.UID               `json:"uid"`
			Deadline  *metav1.Time            `json:"deletionTimestamp"`
			Owners    []metav1.OwnerReference `json:"ownerReferences"`
		} `json:"metadata"`
	}
	err := json.Unmarshal(object, &o, lenient)
	m := o.Metadata
	return &metav1.ObjectMeta{
		Name: m.Name, Namespace: m.Namespace, UID: m.UID, DeletionTimestamp: m.Deadline, OwnerReferences: m.Owners,
	}, err
}
