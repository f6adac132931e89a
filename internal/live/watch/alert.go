package watch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/webhook"
)

// remindEvery is how long plans may wait, one after another, before the webhook is told again.
const remindEvery = 4 * time.Hour

// told is what the webhook has accepted. What it has not is sent again in the next round.
type told struct {
	// findings has each text by what it is about, since its figures change from round to round.
	findings map[string]string
	trouble  bool
	// waiting is when it last heard of a plan, unless none has waited since.
	waiting time.Time
}

// alert tells the webhook what has changed. Trouble is why the round made no plan.
func (w *watcher) alert(ctx context.Context, trouble error) {
	var waiting *Order
	if w.Desk != nil && w.Apply.Act {
		waiting = w.Desk.Board().Proposed
	}
	if w.Monitor.waiting.Set(0); waiting != nil && waiting.needPerson(w.Terms().Approve) > 0 {
		w.Monitor.waiting.Set(float64(waiting.needPerson(w.Terms().Approve)))
	} else {
		waiting, w.told.waiting = nil, time.Time{}
	}
	if trouble != nil {
		w.meter.last = 0
	}
	if w.controller.Memory.Halted(w.now()) && trouble == nil {
		trouble = fmt.Errorf("it has halted after %d steps in a row failed", w.controller.Memory.Streak.Count)
	}
	if w.Terms().Webhook.URL == "" || ctx.Err() != nil {
		return
	}
	if trouble == nil {
		w.told.trouble = false
	} else if !w.told.trouble {
		w.told.trouble = w.send(ctx, webhook.Event{Event: "trouble", Title: "the controller is in trouble", Lines: []string{trouble.Error()}}, "/")
	}
	if w.sight != nil {
		w.alertFindings(ctx)
	}
	if now := w.clock.Now(); waiting != nil && now.Sub(w.told.waiting) >= remindEvery {
		e := webhook.Event{Event: "plan", Title: "a plan waits for approval", Plan: waiting.ID}
		for _, step := range slices.DeleteFunc(waiting.Steps, Step.done) {
			e.Lines = append(e.Lines, fmt.Sprintf("%s: %s", step.Step, step.Reason))
		}
		if w.send(ctx, e, "/plan") {
			w.told.waiting = now
		}
	}
}

func (w *watcher) alertFindings(ctx context.Context) {
	now := map[string]string{}
	for _, f := range w.sight.Faults() {
		key := string(f.Kind)
		for _, host := range f.Hosts {
			key += "\n" + w.sight.Hosts[host].ID
		}
		if f.Kind == cluster.BrokenRule || len(f.Hosts) == 0 {
			key += f.Text
		}
		now[key] = f.Text
	}
	only := func(in, notIn map[string]string) (keys, texts []string) {
		for _, key := range slices.Sorted(maps.Keys(in)) {
			if _, both := notIn[key]; !both {
				keys, texts = append(keys, key), append(texts, in[key])
			}
		}
		return keys, texts
	}
	if keys, texts := only(w.told.findings, now); len(keys) > 0 && w.send(ctx, webhook.Event{Event: "resolved", Title: "findings that have gone", Lines: texts}, "/") {
		maps.DeleteFunc(w.told.findings, func(key, _ string) bool { return now[key] == "" })
	}
	if keys, texts := only(now, w.told.findings); len(keys) > 0 && w.send(ctx, webhook.Event{Event: "findings", Title: "new findings", Lines: texts}, "/") {
		maps.Copy(now, w.told.findings)
		w.told.findings = now
	}
}

func (w *watcher) send(ctx context.Context, e webhook.Event, page string) (accepted bool) {
	if e.Time, e.Source = w.clock.Now().UTC(), w.past.Source; w.Desk != nil {
		e.Link = w.Desk.Link + page
	}
	err := w.Terms().Webhook.Send(ctx, e)
	if err != nil {
		w.Log.Warn("webhook", "event", e.Event, "cause", err.Error())
	}
	return err == nil
}
