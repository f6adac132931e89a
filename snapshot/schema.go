package snapshot

import "github.com/tonnage/tonnage/internal/input/yamlfile"

// Schema returns the JSON Schema of a snapshot file, ready for [encoding/json.Marshal].
func Schema() map[string]any { return yamlfile.Schema[file]("Tonnage snapshot") }
