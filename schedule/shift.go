package schedule

// Shifts reports whether the goal is Carbon or Cost.
func (g Goal) Shifts() bool { return g == Carbon || g == Cost }
