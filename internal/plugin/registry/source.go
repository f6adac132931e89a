package registry

// The sources of policies that come from no paper.
const (
	Original = "Tonnage's own"
	Textbook = "a textbook method"
)
