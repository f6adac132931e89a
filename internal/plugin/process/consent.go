package process

import (
	"context"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/plugin/spec"
)

// Consent is what a user lets files run.
type Consent struct {
	All bool
	// Typed holds specs that the user gave, and that reach their policy as if from a file.
	Typed []string
}

type consentKey struct{}

// WithConsent returns a context that carries a user's consent.
func WithConsent(ctx context.Context, c Consent) context.Context {
	return context.WithValue(ctx, consentKey{}, c)
}

// ConsentOf returns the consent that a context carries, which by default is to nothing.
func ConsentOf(ctx context.Context) Consent {
	c, _ := ctx.Value(consentKey{}).(Consent)
	return c
}

// Permit refuses a spec from a file if it would run a program that the user has not agreed to.
func (c Consent) Permit(text string) error {
	typed := slices.ContainsFunc(c.Typed, func(t string) bool { return strings.TrimSpace(t) == strings.TrimSpace(text) })
	if c.All || typed || !spec.RunsProgram(text) {
		return nil
	}
	return fault.Inputf("%s is a program, which can do all that you can; if you trust it, add --allow-programs", text)
}
