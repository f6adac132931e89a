package schedule

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"io"
	"sync"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/plugin/registry"
)

const (
	modelKind    = "tonnage-model"
	modelVersion = 1
)

// Model is a trained policy, as a file stores it.
type Model struct {
	// Policy is "best" or "drltc".
	Policy    string    `json:"policy"`
	Goal      Goal      `json:"goal"`
	TrainedOn TrainedOn `json:"trained_on"`
	// Shape holds the sizes that the policy needs to read its Weights.
	Shape   map[string]float64 `json:"shape"`
	Weights []float32          `json:"weights"`
}

// TrainedOn says what a model learned from.
type TrainedOn struct {
	// Source names the input; the caller of [Train] fills it in.
	Source   string `json:"source"`
	Jobs     int    `json:"jobs"`
	HeldBack int    `json:"held_back"`
	// Capacity is the cluster, in words.
	Capacity string `json:"capacity"`
	Bounded  bool   `json:"bounded"`
	// MaxWait is in seconds.
	MaxWait  float64 `json:"max_wait"`
	Seed     uint64  `json:"seed"`
	Episodes int     `json:"episodes"`
	// BuiltIn says that the weights are the built-in ones, as training did no better on the held-back jobs.
	BuiltIn bool `json:"built_in,omitempty"`
}

type modelFile struct {
	Kind    string `json:"kind"`
	Version int    `json:"version"`
	*Model
	// Checksum covers the weights, which look as plausible damaged as whole.
	Checksum string `json:"checksum"`
}

func (m *Model) checksum() string {
	weights, _ := json.Marshal(m.Weights) // Only NaN fails, and then so does writing the model.
	sum := sha256.Sum256(weights)
	return hex.EncodeToString(sum[:8])
}

// Write stores the model as JSON.
func (m *Model) Write(w io.Writer) error {
	return json.NewEncoder(w).Encode(modelFile{modelKind, modelVersion, m, m.checksum()})
}

// ReadModel reads a model that [Model.Write] stored.
func ReadModel(path string) (*Model, error) {
	text, err := source.Bytes(path)
	if err != nil {
		return nil, err
	}
	return parseModel(path, text)
}

func parseModel(name string, text []byte) (*Model, error) {
	file := modelFile{Model: new(Model)}
	err := json.Unmarshal(text, &file)
	switch {
	case !bytes.Contains(text, []byte(modelKind)) || err == nil && file.Kind != modelKind:
		return nil, fault.Inputf("%s is not a model: make one with tonnage train", name)
	case file.Version > modelVersion:
		return nil, fault.Inputf("%s is a model of version %d, and this tonnage reads up to %d: upgrade it", name, file.Version, modelVersion)
	case err != nil:
		return nil, fault.Inputf("%s is damaged (%w): train it again", name, err)
	case file.Version < 1 || file.Checksum != file.checksum():
		return nil, fault.Inputf("%s is damaged (its version is missing, or its weights do not match their checksum): train it again", name)
	}
	if _, err := file.New(); err != nil {
		return nil, fault.Inputf("%s: %w", name, err)
	}
	return file.Model, nil
}

// New returns a new policy that plays the model.
func (m *Model) New() (Policy, error) {
	switch m.Policy {
	case "best":
		return loadBest(m)
	case "drltc":
		return loadDRLTC(m)
	}
	return nil, errNoModel(m.Policy)
}

func errNoModel(policy string) error {
	return fault.Inputf("the policy %q has no model; those that learn are best and drltc", policy)
}

// docs/methods/learning.md and drltc.md have the commands that make these.
//
//go:embed best_slowdown.json best_logs.json best_deadlines.json drltc_model.json
var builtInModels embed.FS

func builtInModel(name string) func() (*Model, error) {
	return sync.OnceValues(func() (*Model, error) {
		text, _ := builtInModels.ReadFile(name) // Without the file, there is no model to parse.
		return parseModel(name, text)
	})
}

// addLearned offers a policy whose setting "model" is a file from a command.
func addLearned(r *registry.Registry[Policy], d Description, command string, builtIn func() (Policy, error)) {
	d.Settings = []registry.Setting{{Name: "model", Kind: registry.Path, Help: "a model from " + command + ", in place of the built-in one"}}
	r.Add(d, func(v registry.Values, _ uint64) (Policy, error) {
		path := v.Text("model")
		if path == "" {
			return builtIn()
		}
		m, err := ReadModel(path)
		if err != nil {
			return nil, err
		}
		if m.Policy != d.Name {
			return nil, fault.Inputf("%s is a model for %s", path, m.Policy)
		}
		return m.New()
	})
}
