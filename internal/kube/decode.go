package kube

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/objectmeta"
)

// status returns the reply as a Status, if it is one.
func (r reply) status() (status metav1.Status, ok bool) {
	if !r.protobuf {
		err := json.Unmarshal(r.data, &status)
		return status, err == nil && status.Kind == "Status" && status.APIVersion == "v1"
	}
	kind, message, err := unwrap(r.data)
	ok = err == nil && string(kind) == "Status" && status.Unmarshal(message) == nil
	return status, ok
}

func (r reply) object(kind schema.GroupKind) (graph.Object, error) {
	var o metav1.PartialObjectMetadata
	var err error
	if r.protobuf {
		var message []byte
		_, message, err = unwrap(r.data)
		if err == nil {
			err = decodeItem(message, &o.ObjectMeta)
		}
	} else {
		err = json.Unmarshal(r.data, &o)
	}
	if err != nil {
		return graph.Object{}, fmt.Errorf("decode a %s: %w", kind, err)
	}
	return objectmeta.Convert(kind, &o.ObjectMeta), nil
}

func (r reply) page(kind schema.GroupKind) (Page, error) {
	decode := decodeJSONList
	if r.protobuf {
		decode = decodeProtobufList
	}
	listKind, list, objects, err := decode(r.data, kind)
	if err == nil && !strings.HasSuffix(listKind, "List") { // anything else would pass for an empty list
		err = fmt.Errorf("the reply is of kind %q", listKind)
	}
	if err != nil {
		return Page{}, fmt.Errorf("decode a list of %s: %w", kind, err)
	}
	page := Page{Objects: objects, Version: list.ResourceVersion, Continue: list.Continue}
	if list.RemainingItemCount != nil {
		page.Remaining = int(*list.RemainingItemCount)
	}
	return page, nil
}

func decodeJSONList(data []byte, kind schema.GroupKind) (_ string, _ metav1.ListMeta, objects []graph.Object, _ error) {
	var list metav1.PartialObjectMetadataList
	err := json.Unmarshal(data, &list)
	objects = slices.Grow(objects, len(list.Items))
	for i := range list.Items {
		objects = append(objects, objectmeta.Convert(kind, &list.Items[i].ObjectMeta))
	}
	return list.Kind, list.ListMeta, objects, err
}

func decodeProtobufList(data []byte, kind schema.GroupKind) (_ string, list metav1.ListMeta, objects []graph.Object, _ error) {
	listKind, message, err := unwrap(data)
	if err != nil {
		return "", list, nil, err
	}
	// A slice that grew by itself would be most of the garbage of a start-up. The second pass reports any error.
	var count int
	_ = fields(message, func(protowire.Number, []byte, uint64) error { count++; return nil })
	const listMetaFields = 1
	objects = slices.Grow(objects, max(count-listMetaFields, 0))

	var meta metav1.ObjectMeta
	err = fields(message, func(number protowire.Number, value []byte, _ uint64) error {
		switch number {
		case 1:
			return list.Unmarshal(value)
		case 2:
			meta = metav1.ObjectMeta{OwnerReferences: meta.OwnerReferences[:0]}
			if err := decodeItem(value, &meta); err != nil {
				return err
			}
			objects = append(objects, objectmeta.Convert(kind, &meta))
		}
		return nil
	})
	return string(listKind), list, objects, err
}

// unwrap opens the envelope that Kubernetes puts around a protobuf message.
func unwrap(data []byte) (kind, message []byte, err error) {
	data, ok := bytes.CutPrefix(data, []byte("k8s\x00"))
	if !ok {
		return nil, nil, errors.New("not a Kubernetes protobuf message")
	}
	message, err = field(data, 2)
	if err == nil {
		typeMeta, _ := field(data, 1) // sound, or the line above would have failed
		kind, err = field(typeMeta, 2)
	}
	return kind, message, err
}

// decodeItem reads only the fields of a PartialObjectMetadata that ObjectOf
// uses. Labels, managed fields and foreign annotations are most of the bytes.
func decodeItem(message []byte, meta *metav1.ObjectMeta) error {
	message, err := field(message, 1)
	if err != nil {
		return err
	}
	return fields(message, func(number protowire.Number, value []byte, integer uint64) error {
		switch number {
		case 1:
			meta.Name = string(value)
		case 3:
			meta.Namespace = string(value)
		case 5:
			meta.UID = types.UID(value)
		case 6:
			meta.ResourceVersion = string(value)
		case 8: // a suspension's age
			return meta.CreationTimestamp.Unmarshal(value)
		case 9:
			meta.DeletionTimestamp = new(metav1.Time)
			return meta.DeletionTimestamp.Unmarshal(value)
		case 10:
			meta.DeletionGracePeriodSeconds = ptr.To(int64(integer))
		case 11:
			if key, _ := field(value, 1); string(key) == annotations.SuspensionKey { // one that is broken has no key
				metav1.SetMetaDataLabel(meta, annotations.SuspensionKey, "")
			}
		case 12:
			return decodeAnnotation(value, meta)
		case 13:
			meta.OwnerReferences = append(meta.OwnerReferences, metav1.OwnerReference{})
			return meta.OwnerReferences[len(meta.OwnerReferences)-1].Unmarshal(value)
		case 14:
			meta.Finalizers = append(meta.Finalizers, string(value))
		case 17: // after the annotations, and needed only to tell who wrote this one
			if _, annotated := meta.Annotations[annotations.Protect]; annotated {
				meta.ManagedFields = append(meta.ManagedFields, metav1.ManagedFieldsEntry{})
				return meta.ManagedFields[len(meta.ManagedFields)-1].Unmarshal(value)
			}
		}
		return nil
	})
}

func decodeAnnotation(entry []byte, meta *metav1.ObjectMeta) error {
	key, err := field(entry, 1)
	if err != nil || !bytes.HasPrefix(key, []byte(annotations.Prefix)) && string(key) != annotations.ConfigDependsOn {
		return err
	}
	value, err := field(entry, 2)
	metav1.SetMetaDataAnnotation(meta, string(key), string(value))
	return err
}

func field(message []byte, wanted protowire.Number) (found []byte, err error) {
	err = fields(message, func(number protowire.Number, value []byte, _ uint64) error {
		if number == wanted {
			found = value
		}
		return nil
	})
	return found, err
}

// fields calls each with the bytes or the integer of every field of a message.
func fields(message []byte, each func(number protowire.Number, value []byte, integer uint64) error) error {
	for len(message) > 0 {
		number, wireType, n := protowire.ConsumeTag(message)
		if n < 0 {
			return protowire.ParseError(n)
		}
		message = message[n:]
		var value []byte
		var integer uint64
		switch wireType {
		case protowire.BytesType:
			value, n = protowire.ConsumeBytes(message)
		case protowire.VarintType:
			integer, n = protowire.ConsumeVarint(message)
		default:
			n = protowire.ConsumeFieldValue(number, wireType, message)
		}
		if n < 0 {
			return protowire.ParseError(n)
		}
		message = message[n:]
		if err := each(number, value, integer); err != nil {
			return err
		}
	}
	return nil
}
