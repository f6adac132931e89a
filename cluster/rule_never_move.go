package cluster

// NeverMove keeps the VMs where they are. As a preference it gives way to repairs;
// where it is hard, files set [VM.Fixed] instead, which policies can see.
const NeverMove RuleKind = "never_move"

func init() {
	ruleKinds[NeverMove] = &ruleKind{
		breach: func(*tally) int { return 0 },
		cost: func(_ *tally, s step) int {
			if s.from == NoHost {
				return 0
			}
			return 1
		},
		independent: true,
	}
}
