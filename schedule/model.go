package schedule

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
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
	learner, err := learnerOf(m.Policy)
	if err != nil {
		return nil, err
	}
	return learner.load(m)
}

// TrainOptions limits a training.
type TrainOptions struct {
	// Policy is "best", the default, or "drltc".
	Policy string
	// Effort scales the number of episodes, where 1 is the default. The same effort
	// and seed give the same model on any number of cores.
	Effort float64
	// Time, if set, trains for that long instead.
	Time time.Duration
	Seed uint64
	// Progress, if set, is told now and then how much is done, from 0 to 1, and the
	// latest point of the learning curve.
	Progress func(done float64, latest CurvePoint)
}

// CurvePoint is how the model did on the held-back jobs at one stage of training.
type CurvePoint struct {
	// Phase is "imitation", "policy gradient" or "evolution".
	Phase    string `json:"phase"`
	Episodes int    `json:"episodes"`
	// Loss is the figure that the goal wants low, and Reward the mean reward of a job.
	Loss      float64 `json:"loss"`
	Reward    float64 `json:"reward"`
	Slowdown  float64 `json:"slowdown"`
	Postponed int     `json:"postponed"`
}

// Training is what [Train] found.
type Training struct {
	// Model is the one that did best on the held-back jobs.
	Model *Model
	Curve []CurvePoint
	// HeldBack is the problem with only the jobs that no update has seen.
	HeldBack *Problem
}
