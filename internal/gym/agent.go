package gym

import (
	"slices"
	"strconv"

	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/plugin/process"
	"github.com/tonnage/tonnage/internal/plugin/registry"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/schedule"
)

// The deciders cannot import this package, so it offers them the policy itself.
func init() {
	slots := registry.Setting{Name: "slots", Kind: registry.Integer, Default: strconv.Itoa(UsualSlots), Min: 1, Max: MostSlots, Help: "how many jobs it is shown"}
	offer(schedule.Offer, "Schedule", func(a agent, v registry.Values) schedule.Policy {
		return struct {
			*scheduler
			agent
		}{&scheduler{slots: v.Int("slots"), choose: a.act}, a}
	}, slots)
	offer(place.Offer, "Place", func(a agent, _ registry.Values) place.Policy {
		return struct {
			*placer
			agent
		}{&placer{choose: a.act}, a}
	})
	offer(consolidate.Offer, "Consolidate", func(a agent, _ registry.Values) consolidate.Policy {
		return struct {
			*consolidator
			agent
		}{&consolidator{choose: a.act}, a}
	})
}

func offer[P any](add func(registry.Description, registry.Builder[P]), id string, build func(agent, registry.Values) P, settings ...registry.Setting) {
	file := registry.Setting{Name: "file", Kind: registry.Path, Help: "the Python file that defines act(observation, mask)"}
	add(registry.Description{
		Name: "agent", Summary: "your own agent for the Gymnasium environment tonnage/" + id + "-v0", Source: registry.Original,
		Settings: append([]registry.Setting{file}, settings...),
	}, func(v registry.Values, seed uint64) (none P, _ error) {
		if v.Text("file") == "" {
			return none, fault.Inputf("name its file, as in agent:file=mine.py")
		}
		program, err := process.Python(v.Text("file"), process.Hello{
			Function: "act", Parameters: []string{"observation", "mask"}, Arrays: []string{"float32", "bool"}, Seed: seed,
		})
		if err != nil {
			return none, err
		}
		return build(agent{program}, v), nil
	})
}

// agent is a user's act(observation, mask).
type agent struct{ *process.Program }

func (a agent) act(v *view) (action int, err error) {
	if err = a.Call(&action, slices.Collect(slices.Chunk(v.values, v.columns)), v.mask); err == nil && (action < 0 || action >= len(v.mask)) {
		err = a.Errorf("act returned %d; it must return an action from 0 to %d", action, len(v.mask)-1)
	}
	return action, err
}
