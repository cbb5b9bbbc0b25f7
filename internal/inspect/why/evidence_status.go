package why

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
)

// statusDetail is not parsed when it is read, since a custom kind may give its status any shape.
type statusDetail struct {
	Status jsontext.Value `json:"status"`
}

var statuses = inventory.NewDetail[statusDetail](inventory.DetailSpec{Name: "status", Only: isTerminating})

func isTerminating(meta *metav1.ObjectMeta) bool { return meta.DeletionTimestamp != nil }

// status is the fields in which controllers commonly say what is wrong.
type status struct {
	Conditions                     []inventory.Condition
	Phase, Message, FailureMessage string
	Error, DetachError             struct{ Message string }

	// How Cluster API and Karpenter name the Node of a machine.
	NodeRef  struct{ Name string }
	NodeName string
	// What holds a ResourceClaim.
	ReservedFor []struct {
		APIGroup, Resource, Name string
		UID                      types.UID
	}
}

// parse leaves out what has another shape.
func (d statusDetail) parse() (s status) {
	_ = json.Unmarshal(d.Status, &s)
	return s
}

func (x *explainer) statusOf(ctx context.Context, id inventory.ID) status {
	if kind := id.GroupKind(); kind == inventory.Secret || kind == inventory.ConfigMap { // which have none
		return status{}
	}
	o, _ := statuses.Get(ctx, x.inv, id)
	return o.Value.parse()
}

// failed is for a Job or a Pod.
func (s status) failed() bool {
	return s.Phase == "Failed" || slices.ContainsFunc(s.Conditions, func(c inventory.Condition) bool {
		return c.Type == "Failed" && c.Status == "True"
	})
}

// trouble matches the types of condition, and the reasons, that are bad news when true.
var trouble = regexp.MustCompile(`(?i:error|fail|degraded|stall|stuck|block|delet(ing|ion)|terminating|remain|pressure|pause|` +
	`suspend|unavailable|invalid|warning)|Not[A-Z]`)

// allIsWell matches the reasons that deny trouble, such as NoErrors.
var allIsWell = regexp.MustCompile(`^No[A-Z]|Succe`)

func failing(c inventory.Condition) bool {
	badReason := trouble.MatchString(c.Reason) && !allIsWell.MatchString(c.Reason)
	switch {
	case c.Reason == "" && c.Message == "":
		return false
	case trouble.MatchString(c.Type):
		return c.Status != "False"
	}
	return c.Status != "True" || badReason
}

// complaints quotes an object's failing conditions and its latest warnings.
func (x *explainer) complaints(ctx context.Context, id inventory.ID) []string {
	return append(x.statusOf(ctx, id).complaints(), x.warnings(ctx, id)...)
}

func (s status) complaints() (quotes []string) {
	for _, c := range s.Conditions {
		if !failing(c) {
			continue
		}
		quote := "condition " + c.Type
		if c.Status != "" {
			quote += " is " + c.Status
		}
		if c.Reason != "" {
			quote += " (" + c.Reason + ")"
		}
		if c.Message != "" {
			quote += ": " + c.Message
		}
		quotes = append(quotes, clip(quote))
	}
	for _, message := range phrase.Unique([]string{s.Message, s.FailureMessage, s.Error.Message, s.DetachError.Message}) {
		quotes = append(quotes, clip("status: "+message))
	}
	return quotes
}
