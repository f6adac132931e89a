package scenario

import (
	"context"

	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/internal/plugin/process"
)

// Parse is [Load] for a scenario that is in no file. Errors call it by the name, and its paths start from the working folder.
func Parse(ctx context.Context, name, text string, options Options) (*Scenario, error) {
	doc, err := yamlfile.Parse(name, text)
	if err == nil {
		err = doc.CheckVersion(version)
	}
	l := loader{doc: doc, folder: ".", options: options, consent: process.ConsentOf(ctx)}
	l.consent.All = l.consent.All || options.AllowPrograms
	if err == nil {
		err = doc.Decode(&l.file, options.Set)
	}
	if err == nil {
		err = l.load(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &l.scenario, nil
}
