package words

import (
	"slices"
	"strings"
)

func Count(text string) int {
	var seen []string
	for _, word := range strings.Fields(text) {
		if !slices.Contains(seen, word) {
			seen = append(seen, word)
		}
	}
	return len(seen)
}
