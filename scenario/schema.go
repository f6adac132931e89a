package scenario

import "github.com/tonnage/tonnage/internal/input/yamlfile"

// Schema returns the JSON Schema of a scenario file, ready for [encoding/json.Marshal].
func Schema() map[string]any { return yamlfile.Schema[file]("Tonnage scenario") }
