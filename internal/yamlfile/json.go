package yamlfile

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// escapedPair also matches an escaped backslash, so that what follows one is left alone.
var escapedPair = regexp.MustCompile(`\\\\|\\u(?i:d[89ab][\da-f]{2})\\u(?i:d[c-f][\da-f]{2})`)

// joinSurrogates rewrites JSON's pairs of escapes, as Python writes for an emoji,
// which YAML does not know.
func joinSurrogates(text string) string {
	if !strings.HasPrefix(strings.TrimLeft(text, "- \t\r\n"), "{") {
		return text
	}
	return escapedPair.ReplaceAllStringFunc(text, func(escapes string) string {
		var char string
		if escapes == `\\` || json.Unmarshal([]byte(`"`+escapes+`"`), &char) != nil {
			return escapes
		}
		return fmt.Sprintf(`\U%08x`, []rune(char)[0])
	})
}
